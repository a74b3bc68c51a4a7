package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/sqltext"
)

func archiveCommand(a *app) *cobra.Command {
	request := handler.Request{Action: handler.ActionArchive}
	command := &cobra.Command{
		Use:   "archive [VIEW…]",
		Short: "Archive ACCOUNT_USAGE now, until caught up",
		Long: `Archive the views that firn.yaml lists, or those named, without waiting for the schedule.
The first run copies all that Snowflake still holds. Running it again doubles nothing.`,
		Example: `  firn archive
  firn archive LOGIN_HISTORY QUERY_HISTORY --env prod
  firn archive --confirm-keep`,
		ValidArgsFunction: a.completeViews,
		RunE: func(command *cobra.Command, views []string) error {
			response, err := runArchiver(command.Context(), a, request, views)
			if err != nil {
				return err
			}
			if err := printViews(a.printer, response.Views); err != nil {
				return err
			}
			return explainViews(a, response)
		},
	}
	command.Flags().BoolVar(&request.ConfirmKeep, "confirm-keep", false, "accept a shorter keep, and delete the rows that are older")
	command.Flags().BoolVar(&request.ConfirmEmpty, "confirm-empty", false, "accept that a state view has no rows left, and close its versions")
	return command
}

// mostListed is the number of views up to which each gets a line, even if there is nothing to say of it.
const mostListed = 20

// printViews lists the views. Of many, it only counts those that are empty or that the account lacks.
func printViews(out *printer, outcomes []archive.Outcome) error {
	result := table{header: []string{"VIEW", "STATUS", "ADDED", "UPDATED", "REMOVED", "READ THROUGH"}}
	var empty, unchanged, skipped int
	for _, o := range outcomes {
		quiet := o.Status == archive.Archived && o.Counts == ledger.Counts{}
		switch {
		case len(outcomes) <= mostListed || !quiet && !o.Optional:
			through := "never"
			if !o.Through.IsZero() {
				through = o.Through.Format(time.RFC3339)
			}
			result.rows = append(result.rows, []any{o.View.Display(), o.Status, o.Added, o.Updated, o.Removed, through})
		case o.Optional:
			skipped++
		case o.Rows == 0:
			empty++
		default:
			unchanged++
		}
	}
	if result.rows == nil {
		result.header = nil
	}
	if err := out.print(outcomes, result); err != nil {
		return err
	}
	if rest := empty + unchanged + skipped; rest > 0 {
		out.say("Not listed, of %d views: %d with nothing new, %d empty, %d skipped. --json lists them all.",
			len(outcomes), unchanged, empty, skipped)
	}
	return nil
}

// runArchiver invokes the archiver until no view is unfinished, and adds up its answers.
func runArchiver(ctx context.Context, a *app, request handler.Request, views []string) (total handler.Response, _ error) {
	env, err := a.env()
	if err != nil {
		return total, err
	}
	for _, text := range views {
		name, err := sqltext.ParseIdent(text)
		if err != nil {
			return total, err
		}
		request.Views = append(request.Views, name)
	}
	if _, err := archive.Select(env, request.Views); err != nil {
		return total, err
	}

	// A slice that was too slow is cut smaller, so a few idle rounds are not yet a standstill.
	for idle := 0; idle < 4; idle++ {
		var response handler.Response
		if err := a.invoke(ctx, config.Archiver, request, &response); err != nil {
			return total, err
		}
		total.FollowUp = response.After(total.FollowUp)
		if total.Join(response.Result, request.Repair) {
			idle = 0
		}
		request.Request = request.For(response.Result)
		if len(request.Views) == 0 {
			break
		}
		a.warn("The function's time ran out; going on with %s.", someViews(request.Views))
	}
	return total, nil
}

func someViews(names []sqltext.Ident) string {
	if len(names) > mostListed {
		return fmt.Sprintf("%d views", len(names))
	}
	return sqltext.List(names, sqltext.Ident.Display)
}

// explainViews tells what needs a person, and returns the command's exit status.
func explainViews(a *app, response handler.Response) error {
	gaps := map[string][]string{}
	for _, o := range response.Views {
		for _, note := range o.Notes {
			a.warn("%s: %s", o.View.Display(), note)
		}
		for _, gap := range o.Gaps {
			gaps[gap.String()] = append(gaps[gap.String()], o.View.Display())
		}
	}
	for _, group := range archive.ByRemedy(response.Views) {
		o := group[0]
		lacking := o.Optional && o.Action == ""
		switch {
		case len(group) > 1:
			a.warn("%d views %s: %s. %s", len(group), o.Status, archive.SharedReason(group), o.Action)
		case o.Reason != "" && (!lacking || len(response.Views) <= mostListed):
			a.warn("%s", strings.TrimSpace(o.View.Display()+" "+string(o.Status)+": "+o.Reason+". "+o.Action))
		}
		for _, statement := range o.SQL {
			a.warn("    %s", statement)
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(gaps)) {
		a.warn("A gap %s (%s)", gap, strings.Join(gaps[gap], ", "))
	}
	for _, note := range slices.Concat(response.Notices, response.Notes()) {
		a.warn("%s", note)
	}
	explainEvidence(a, response.Evidence)
	switch {
	case len(response.Problems) > 0 || slices.ContainsFunc(response.Views, archive.Outcome.Incomplete):
		return errIncomplete
	case slices.ContainsFunc(response.Views, archive.Outcome.Found) || len(response.Evidence.Differences) > 0:
		return errFound
	default:
		return nil
	}
}

// explainEvidence leaves the exit status alone where sealing fails, since the archiving was done.
func explainEvidence(a *app, report evidence.Report) {
	env, _ := a.env() // it has been read by now
	problems := report.Problems(env)
	for _, key := range slices.Sorted(maps.Keys(problems)) {
		a.warn("%s: %s %s", problems[key].Title, problems[key].Detail, problems[key].Action)
	}
	if len(report.Unsealed) > 0 {
		a.warn("Tables with rows that are not sealed yet: %d.", len(report.Unsealed))
	}
}
