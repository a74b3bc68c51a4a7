package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
)

func (a *app) verifyCommand() *cobra.Command {
	request := handler.Request{Action: handler.ActionVerify}
	command := &cobra.Command{
		Use:   "verify [VIEW…]",
		Short: "Compare the archive with all that the source still holds",
		Long: `Compare every row of the source with the archive, and list by view and day the rows that are
missing, outdated or doubled. It changes nothing unless --repair is given.

On a live account, rows that arrived since the last run count as missing.`,
		Example: `  firn verify
  firn verify LOGIN_HISTORY --repair --env prod`,
		ValidArgsFunction: a.completeViews,
		RunE: func(command *cobra.Command, views []string) error {
			response, err := a.runArchiver(command.Context(), request, views)
			if err != nil {
				return err
			}
			outcomes := response.Views
			var result table
			var verified, expected int
			var repaired ledger.Counts
			for _, o := range outcomes {
				for _, day := range o.Days {
					result.header = []string{"VIEW", "DAY", "MISSING", "OUTDATED", "DOUBLED", "INHERITED COPIES"}
					result.rows = append(result.rows, []any{o.View.Display(), cmp.Or(day.Day, "undated"), day.Missing, day.Outdated, day.Doubled, day.Inherited})
				}
				repaired.Add(o.Counts)
				if o.Status == archive.Verified {
					verified++
				}
				if !o.Optional {
					expected++
				}
			}
			if err := a.print(outcomes, result); err != nil {
				return err
			}
			if request.Repair {
				a.say("Repaired: %d added, %d updated, %d removed.", repaired.Added, repaired.Updated, repaired.Removed)
			}
			a.say("Views that match the source: %d of %d.", verified, expected)
			return a.explainViews(response)
		},
	}
	command.Flags().BoolVar(&request.Repair, "repair", false, "merge what is missing or outdated")
	return command
}
