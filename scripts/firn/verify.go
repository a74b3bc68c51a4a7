package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"firn/functions/archiver/handler"
	"firn/scripts/console"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
)

func verifyCommand(a *app) *cobra.Command {
	request := handler.Request{Action: handler.ActionVerify}
	var export string
	command := &cobra.Command{
		Use:   "verify [VIEW…]",
		Short: "Compare the archive with its evidence, and with the source",
		Long: `Compare the archive with its sealed evidence, and list the rows that somebody has edited,
deleted or forged. Then compare it with all that the source still holds, and list the rows that
are missing, outdated or doubled. It changes nothing unless --repair is given.

On a live account, rows that arrived since the last run count as missing.`,
		Example: `  firn verify
  firn verify LOGIN_HISTORY --repair --env prod
  firn verify --export audit-2026`,
		ValidArgsFunction: a.completeViews,
		RunE: func(command *cobra.Command, views []string) error {
			if !command.Flags().Changed("export") {
				return verifyArchive(command.Context(), a, request, views)
			}
			if request.Repair || len(views) > 0 {
				return errors.New("--export checks a whole folder, and changes nothing: leave out the views and --repair")
			}
			return checkExport(command.Context(), a.printer, export)
		},
	}
	command.Flags().BoolVar(&request.Repair, "repair", false, "restore the archive from its evidence, and merge what is missing or outdated")
	command.Flags().StringVar(&export, "export", "", "check a `FOLDER` from firn export instead; this needs no account")
	return command
}

func verifyArchive(ctx context.Context, a *app, request handler.Request, views []string) error {
	response, err := runArchiver(ctx, a, request, views)
	if err != nil {
		return err
	}
	if err := a.print(response.Views, sourceDifferences(response.Views)); err != nil {
		return err
	}
	printTampering(a.printer, response.Views, request.Repair)
	var verified, expected int
	var repaired ledger.Counts
	for _, o := range response.Views {
		repaired.Add(o.Counts)
		if o.Kind != "" && o.Status == archive.Verified {
			verified++
		}
		if o.Kind != "" && !o.Optional {
			expected++
		}
	}
	if request.Repair {
		a.say("Repaired: %d added, %d updated, %d removed, from the source.", repaired.Added, repaired.Updated, repaired.Removed)
	}
	a.say("Views that match the source: %d of %d.", verified, expected)
	if head := response.Evidence.Head; head.Number > 0 {
		a.say("The evidence's head: %s.", head)
	}
	// The outcomes tell of what was asked for, which is newer than what stood.
	response.Evidence.Differences = nil
	return explainViews(a, response)
}

func sourceDifferences(outcomes []archive.Outcome) (result table) {
	for _, o := range outcomes {
		for _, day := range o.Days {
			result.header = []string{"VIEW", "DAY", "MISSING", "OUTDATED", "DOUBLED", "INHERITED COPIES"}
			result.rows = append(result.rows,
				[]any{o.View.Display(), cmp.Or(day.Day, "undated"), day.Missing, day.Outdated, day.Doubled, day.Inherited})
		}
	}
	return result
}

func printTampering(out *printer, outcomes []archive.Outcome, repaired bool) {
	var rows [][]any
	var restored, setAside int64
	for _, o := range outcomes {
		for _, d := range o.Tampered {
			rows = append(rows, []any{o.Table.Display(), d.Days(), d.Edited, d.Deleted, d.Forged})
			restored += d.Edited + d.Deleted
			setAside += d.Edited + d.Forged
		}
	}
	if rows == nil || out.json {
		return
	}
	out.say("Rows that differ from the evidence:")
	console.Table(out.stdout, []string{"TABLE", "DAY", "EDITED", "DELETED", "FORGED"}, rows)
	if repaired {
		out.say("Rows restored from the evidence: %d. Rows moved to ARCHIVE.SET_ASIDE: %d.", restored, setAside)
	} else {
		out.say("Run `firn verify --repair` to restore them.")
	}
}
