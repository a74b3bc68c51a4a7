package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"firn/scripts/health"
	"firn/scripts/report"
	"firn/shared/archive/ledger"
	"firn/shared/lineage"
)

func reportCommand(a *app) *cobra.Command {
	var output, since string
	command := &cobra.Command{
		Use:   "report",
		Short: "Write one HTML file on the archive, checks, loads and lineage",
		Long: `Write one self-contained HTML file: health at a glance, what the archive covers, each check's
history, loads with their quarantine and unmapped values, and a lineage graph to search.
It holds names and counts, and no event data.

The file is written whatever it finds. The exit status is 1 if something needs attention,
and 2 if a part could not be read.`,
		Example: "  firn report\n  firn report --env prod --since 2026-01-01 --output audit-2026.html",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return writeReport(command.Context(), a, output, since)
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "firn-report.html", "the `file` to write")
	command.Flags().StringVar(&since, "since", "", "start at this `date` or time, and not with the oldest that firn holds")
	return command
}

func writeReport(ctx context.Context, a *app, output, since string) error {
	source, err := reportSource(ctx, a, output, since)
	if err != nil {
		return err
	}
	written, err := report.Gather(ctx, source)
	if err != nil {
		return err
	}
	if err := written.Save(output); err != nil {
		return err
	}
	header, rows := written.Table()
	if err := a.print(struct {
		File string `json:"file"`
		*report.Report
	}{output, written}, table{header, rows}); err != nil {
		return err
	}
	for _, part := range written.Parts {
		for _, finding := range part.Findings {
			a.say("%s: %s", part.Name, finding.Text)
		}
		for _, reason := range part.Incomplete {
			a.say("%s: incomplete: %s", part.Name, reason)
		}
	}
	if written.Head.Number > 0 {
		a.say("evidence: %s", written.Head)
	}
	a.say("Wrote %s", output)
	switch {
	case written.Unread() != nil:
		return errIncomplete
	case written.State == report.Attention:
		return errFound
	default:
		return nil
	}
}

// reportSource signs in only once the flags are known to be good, since reading wakes the warehouse.
func reportSource(ctx context.Context, a *app, output, since string) (source report.Source, _ error) {
	if folder, err := os.Stat(filepath.Dir(output)); err != nil || !folder.IsDir() {
		return source, fmt.Errorf("--output: there is no folder %s", filepath.Dir(output))
	}
	if existing, err := os.Stat(filepath.Clean(output)); err == nil && existing.IsDir() {
		return source, fmt.Errorf("--output names a file, such as %s", filepath.Join(output, "firn-report.html"))
	}
	period, err := ledger.ParsePeriod(since, "")
	if err != nil {
		return source, fmt.Errorf("--since: %w", err)
	}
	env, local, err := a.target(ctx)
	if err != nil {
		return source, err
	}
	if period.Since.After(a.now()) || since != "" && period.Since.Year() < 2000 {
		return source, fmt.Errorf("--since %s is not between the year 2000 and now", since)
	}
	if local != nil {
		env = local.Env // which names the sandbox's buckets
	}
	session, err := a.session(ctx, eventsIfGranted)
	if err != nil {
		return source, err
	}
	templated, _ := templatedTables(ctx, a, env) // the report tells of each load that this lacks
	return report.Source{
		Reader: lineage.Reader{Session: session, Env: env, Now: a.now(), Templated: templated},
		Since:  period.Since, Progress: a.progress.Show,
		Status: func(ctx context.Context) (health.Status, error) {
			env, state, err := a.stateBucket(ctx)
			if err != nil {
				return health.Status{}, err
			}
			return health.Read(ctx, env, state, a.now())
		},
	}, nil
}
