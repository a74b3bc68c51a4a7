package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func (a *app) archiveCommand() *cobra.Command {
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
			outcomes, followUp, err := a.runArchiver(command.Context(), request, views)
			if err != nil {
				return err
			}
			result := table{header: []string{"VIEW", "STATUS", "ADDED", "UPDATED", "REMOVED", "READ THROUGH"}}
			for _, o := range outcomes {
				through := "never"
				if !o.Through.IsZero() {
					through = o.Through.Format(time.RFC3339)
				}
				result.rows = append(result.rows, []any{o.View.Display(), o.Status, o.Added, o.Updated, o.Removed, through})
			}
			if err := a.print(outcomes, result); err != nil {
				return err
			}
			return a.explainViews(outcomes, followUp)
		},
	}
	command.Flags().BoolVar(&request.ConfirmKeep, "confirm-keep", false, "accept a shorter keep, and delete the rows that are older")
	command.Flags().BoolVar(&request.ConfirmEmpty, "confirm-empty", false, "accept that a state view has no rows left, and close its versions")
	return command
}

func (a *app) completeViews(_ *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if env, err := a.env(); err == nil {
		for _, view := range env.Archive.Views {
			if !slices.Contains(given, view.Name.Display()) {
				names = append(names, view.Name.Display())
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// runArchiver invokes the archiver until no view is unfinished, and adds up its answers.
func (a *app) runArchiver(ctx context.Context, request handler.Request, views []string) (outcomes []archive.Outcome, followUp handler.FollowUp, _ error) {
	env, err := a.env()
	if err != nil {
		return nil, followUp, err
	}
	for _, text := range views {
		name, err := sqltext.ParseIdent(text)
		if err != nil {
			return nil, followUp, err
		}
		request.Views = append(request.Views, name)
	}
	if _, err := archive.Select(env, request.Views); err != nil {
		return nil, followUp, err
	}

	// A slice that was too slow is cut smaller, so one idle round is not yet a standstill.
	for idle, reached := 0, map[sqltext.Ident]time.Time{}; idle < 3; {
		var response handler.Response
		if err := a.invoke(ctx, config.Archiver, request, &response); err != nil {
			return nil, followUp, err
		}
		followUp = response.After(followUp)
		last := reached
		request.Views, reached = nil, map[sqltext.Ident]time.Time{}
		for _, o := range response.Views {
			if i := slices.IndexFunc(outcomes, func(earlier archive.Outcome) bool { return earlier.View == o.View }); i >= 0 {
				outcomes[i] = o.After(outcomes[i], request.Repair)
			} else {
				outcomes = append(outcomes, o)
			}
			if o.Status == archive.Unfinished {
				request.Views, reached[o.View] = append(request.Views, o.View), o.Resume
			}
		}
		if len(reached) == 0 {
			break
		}
		if idle++; !maps.EqualFunc(last, reached, time.Time.Equal) {
			idle = 0
		}
		request.Resume = reached
		a.warn("The function's time ran out; going on with %s.", sqltext.List(request.Views, sqltext.Ident.Display))
	}
	return outcomes, followUp, nil
}

// explainViews tells what needs a person, and returns the command's exit status.
func (a *app) explainViews(outcomes []archive.Outcome, followUp handler.FollowUp) error {
	gaps := map[string][]string{}
	for _, o := range outcomes {
		view := o.View.Display()
		for _, note := range o.Notes {
			a.warn("%s: %s", view, note)
		}
		if o.Reason != "" {
			a.warn("%s", strings.TrimSpace(view+" "+string(o.Status)+": "+o.Reason+". "+o.Action))
		}
		for _, statement := range o.SQL {
			a.warn("    %s", statement)
		}
		for _, gap := range o.Gaps {
			gaps[gap.String()] = append(gaps[gap.String()], view)
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(gaps)) {
		a.warn("A gap %s (%s)", gap, strings.Join(gaps[gap], ", "))
	}
	for _, note := range followUp.Notes() {
		a.warn("%s", note)
	}
	switch {
	case len(followUp.Problems) > 0 || slices.ContainsFunc(outcomes, archive.Outcome.Incomplete):
		return errIncomplete
	case slices.ContainsFunc(outcomes, archive.Outcome.Found):
		return errFound
	default:
		return nil
	}
}
