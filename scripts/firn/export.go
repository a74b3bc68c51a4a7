package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"firn/shared/archive/ledger"
	"firn/shared/evidence/chain"
)

func exportCommand(a *app) *cobra.Command {
	var since, until string
	command := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Copy the evidence to a folder, for an auditor",
		Long: `Copy the sealed data files and every manifest to a new folder. Anybody can then check it,
on any machine, with firn verify --export. It reads only S3, so it costs no credit.

Files are by month, so --since and --until take in the whole of their months.`,
		Example: "  firn export audit-2026 --since 2026-01-01 --until 2026-12-31 --env prod",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			period, err := ledger.ParsePeriod(since, until)
			if err != nil {
				return err
			}
			return exportEvidence(command.Context(), a, args[0], period)
		},
	}
	command.Flags().StringVar(&since, "since", "", "leave out the history before this date")
	command.Flags().StringVar(&until, "until", "", "leave out what came after this date")
	return command
}

func exportEvidence(ctx context.Context, a *app, path string, period ledger.Period) error {
	if entries, err := os.ReadDir(path); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is a file, or a folder that is not empty: name a new folder", path)
	}
	env, err := a.env()
	if err != nil {
		return err
	}
	cloud, err := a.aws(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	export, err := chain.Open(cloud, env).Export(ctx, folder, period.Since, period.Until, func(done, total int) {
		a.progress.Show("files", done, total)
	})
	if err != nil {
		return fmt.Errorf("export to %s: %w", path, err)
	}
	if err := a.print(export, table{}); err != nil {
		return err
	}
	a.say("Exported to %s.", path)
	describeExport(a.printer, export)
	return nil
}

// checkExport needs no account and no firn.yaml.
func checkExport(ctx context.Context, out *printer, path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("--export: there is no folder %s", path)
	}
	checked, err := chain.CheckExport(ctx, os.DirFS(path))
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if err := out.print(checked, table{}); err != nil {
		return err
	}
	for _, fault := range checked.Faults {
		out.say("%s", fault)
	}
	if len(checked.Faults) > 0 {
		out.say("%s is not as it was exported.", path)
		return errFound
	}
	out.say("%s is whole.", path)
	describeExport(out, checked.Export)
	out.say("Compare that head with one that was noted elsewhere: whoever holds the folder could have made a whole new chain.")
	return nil
}

func describeExport(out *printer, export chain.Export) {
	out.say("Data files: %d, with %d lines.", export.Files, export.Rows)
	if !export.Since.IsZero() {
		out.say("History before %s may be left out.", export.Since.Format(time.DateOnly))
	}
	if !export.Until.IsZero() {
		out.say("What came after %s may be left out.", export.Until.Add(-time.Millisecond).Format(time.DateOnly))
	}
	if export.Unsealed != nil {
		out.say("Not all rows were sealed yet in %s.", strings.Join(export.Unsealed, ", "))
	}
	out.say("The chain's head: %s.", export.Head)
}
