package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"firn/scripts/health"
	"firn/scripts/sandbox"
	"firn/shared/config"
	"firn/shared/store"
)

// ticked is what came of a tick: the alerts that it sent, and how each job stands after it.
type ticked struct {
	Alerts []string     `json:"alerts"`
	Jobs   []health.Job `json:"jobs"`
}

func tickCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "tick",
		Short: "Do the work that is due on local, as AWS would every five minutes",
		Long: `Play Scheduler and the queues' pollers once, in the sandbox. Each function does what is due
at firn's clock, which FIRN_NOW sets, and nothing else. The alerts that they send are shown.

It exits 0 whatever the jobs find, as they report by alerts. firn status exits 1 for those.`,
		Example: "  firn tick\n  FIRN_NOW=2026-03-03T07:00:00Z FIRN_TRACE=night.ndjson firn tick --json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return runTick(command.Context(), a) },
	}
}

func runTick(ctx context.Context, a *app) error {
	if a.envName != config.Local {
		return fmt.Errorf("tick works on local only, since Scheduler ticks %s: to start a job there now, use archive, check or sweep", a.envName)
	}
	_, local, err := a.target(ctx)
	if err != nil {
		return err
	}
	failure := errors.Join(local.Deliver(ctx), local.Tick(ctx))

	state := store.New(local.Cloud.Config("person"), local.Env.StateBucket())
	status, err := health.Read(ctx, local.Env, state, a.now())
	return errors.Join(failure, err, printTicked(a.printer, ticked{Alerts: sentAlerts(local), Jobs: status.Jobs}))
}

func printTicked(out *printer, result ticked) error {
	jobs := table{header: []string{"Job", "State", "Last run (UTC)", "Next run", "Notes"}}
	for _, job := range result.Jobs {
		jobs.rows = append(jobs.rows, []any{job.Name, job.State, minute(job.LastRun), minute(job.NextRun), notesOn(job)})
	}
	if err := out.print(result, jobs); err != nil {
		return err
	}
	sayAlerts(out, result.Alerts)
	return nil
}

// sentAlerts returns the text of each message that the functions have sent during this command.
func sentAlerts(local *sandbox.Sandbox) []string {
	alerts := []string{}
	for _, message := range local.Cloud.Published() {
		alerts = append(alerts, strings.TrimSpace(message.Body))
	}
	return alerts
}

func sayAlerts(out *printer, alerts []string) {
	for _, alert := range alerts {
		out.say("\nAlert:\n%s", alert)
	}
}
