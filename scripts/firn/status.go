package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"firn/scripts/health"
	"firn/shared/config"
)

func statusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show how each job is doing",
		Long: `Show each job's last and next run, lease holder, lag, gaps, failing checks and quarantine.
It reads only S3, so it costs no credit and works while Snowflake is down.

It exits 1 if a job is failing, late or paused, or has an error or quarantined records standing.`,
		Example: "  firn status --env prod\n  firn status --env prod --json | jq '.jobs[] | select(.state != \"ok\")'",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return showStatus(command.Context(), a) },
	}
}

func showStatus(ctx context.Context, a *app) error {
	env, state, err := a.stateBucket(ctx)
	if err != nil {
		return err
	}
	status, err := health.Read(ctx, env, state, a.now())
	if err != nil {
		return fmt.Errorf("%w; is %s deployed, and are you signed in to the AWS account %s?", err, env.Name, env.AWS.Account)
	}
	jobs := table{header: []string{"Job", "State", "Last run (UTC)", "Next run", "Lag", "Notes"}}
	for _, job := range status.Jobs {
		jobs.rows = append(jobs.rows, []any{job.Name, job.State, minute(job.LastRun), minute(job.NextRun), lagOf(job), notesOn(job)})
	}
	if err := a.print(status, jobs); err != nil {
		return err
	}
	for _, job := range status.Jobs {
		explainStatus(a.printer, job)
	}
	if sealed := status.Evidence; sealed != nil {
		a.say("evidence: %s", sealed.Head)
		if sealed.UnsealedTables > 0 {
			a.say("evidence: tables with rows that are not sealed yet: %d", sealed.UnsealedTables)
		}
	}
	if status.Hold != "" {
		a.say("legal hold: %s", status.Hold)
	}
	if !status.Healthy {
		return errFound
	}
	return nil
}

func minute(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return at.UTC().Format("2006-01-02 15:04")
}

func lagOf(job health.Job) string {
	if job.LagSeconds < 60 {
		return "-"
	}
	return config.Duration{Duration: (time.Duration(job.LagSeconds) * time.Second).Truncate(time.Minute)}.String()
}

func notesOn(job health.Job) string {
	var notes []string
	note := func(label string, count int) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", label, count))
		}
	}
	note("views with gaps", len(job.Gaps))
	note("failing checks", job.FailingChecks)
	note("pending files", job.PendingFiles)
	note("quarantined", int(job.Quarantined))
	note("columns with strays", job.StrayColumns)
	return strings.Join(notes, ", ")
}

func explainStatus(out *printer, job health.Job) {
	if job.Pause != nil {
		out.say("%s: paused since %s. %s", job.Name, minute(job.Pause.Since), job.Pause.Reason)
	}
	if job.LeaseHolder != "" {
		out.say("%s: run %s holds the lease, until %s at the latest", job.Name, job.LeaseHolder, minute(job.LeaseExpires))
	}
	if job.Error != "" && !slices.ContainsFunc(job.Problems, func(p health.Problem) bool { return p.Detail == job.Error }) {
		out.say("%s: the last run failed: %s", job.Name, job.Error)
	}
	if job.State != health.OK && lagOf(job) != "-" {
		out.say("%s: %s is %s behind", job.Name, job.LagOf, lagOf(job))
	}
	for _, view := range slices.Sorted(maps.Keys(job.Gaps)) {
		for _, gap := range job.Gaps[view] {
			out.say("%s: gap in %s: %s", job.Name, view, gap)
		}
	}
	for _, problem := range job.Problems {
		out.say("%s: %s, since %s: %s", job.Name, problem.Severity, minute(problem.Since), problem.Title)
		for line := range strings.Lines(problem.Detail + "\n" + problem.Action) {
			if line = strings.TrimSpace(line); line != "" {
				out.say("    %s", line)
			}
		}
	}
}
