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

func (a *app) exportCommand() *cobra.Command {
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
			return a.export(command.Context(), args[0], period)
		},
	}
	command.Flags().StringVar(&since, "since", "", "leave out the history before this date")
	command.Flags().StringVar(&until, "until", "", "leave out what came after this date")
	return command
}

func (a *app) export(ctx context.Context, path string, period ledger.Period) error {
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
	a.describeExport(export)
	return nil
}

// checkExport needs no account and no firn.yaml.
func (a *app) checkExport(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("--export: there is no folder %s", path)
	}
	checked, err := chain.CheckExport(ctx, os.DirFS(path))
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if err := a.print(checked, table{}); err != nil {
		return err
	}
	for _, fault := range checked.Faults {
		a.say("%s", fault)
	}
	if len(checked.Faults) > 0 {
		a.say("%s is not as it was exported.", path)
		return errFound
	}
	a.say("%s is whole.", path)
	a.describeExport(checked.Export)
	a.say("Compare that head with one that was noted elsewhere: whoever holds the folder could have made a whole new chain.")
	return nil
}

func (a *app) describeExport(export chain.Export) {
	a.say("Data files: %d, with %d lines.", export.Files, export.Rows)
	if !export.Since.IsZero() {
		a.say("History before %s may be left out.", export.Since.Format(time.DateOnly))
	}
	if !export.Until.IsZero() {
		a.say("What came after %s may be left out.", export.Until.Add(-time.Millisecond).Format(time.DateOnly))
	}
	if export.Unsealed != nil {
		a.say("Not all rows were sealed yet in %s.", strings.Join(export.Unsealed, ", "))
	}
	a.say("The chain's head: %s.", export.Head)
}
