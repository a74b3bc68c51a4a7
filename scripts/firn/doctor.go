package main

import (
	"context"
	"errors"
	"sync"

	"github.com/spf13/cobra"

	"firn/scripts/health"
	"firn/shared/config"
	"firn/shared/job"
)

// diagnosis is a finding, with whose link it is.
type diagnosis struct {
	Function string `json:"function"`
	job.Finding
}

func doctorCommand(a *app) *cobra.Command {
	request := job.CheckupRequest{Action: job.ActionDoctor}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try every link and a small batch of each job, and print the fix for what fails",
		Long: `Have each function try its own links: the state bucket, sign-in, every grant, the warehouse, the
edition, the checked tables, the queues, and a COPY through the stage. Then look at the schedules,
the triggers and who hears alarms.

Each function then runs trials. A trial takes a few rows through the job's own statements, in a
scratch schema that is emptied afterwards. One that fails names what firn wrongly assumed of Snowflake.

It wakes the warehouse once, and exits 1 if a link or a trial fails.`,
		Example: "  firn doctor --env prod\n  firn doctor --env prod --links-only --send-alert",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			diagnoses, complete, err := examine(command.Context(), a, request)
			if err != nil {
				return err
			}
			return reportDiagnoses(a.printer, diagnoses, complete)
		},
	}
	command.Flags().BoolVar(&request.SendAlert, "send-alert", false, "send a test alert along every route")
	command.Flags().BoolVar(&request.LinksOnly, "links-only", false, "leave out the trials")
	return command
}

// examine asks the functions side by side, so that they share a wake-up of the warehouse.
func examine(ctx context.Context, a *app, request job.CheckupRequest) (diagnoses []diagnosis, complete bool, err error) {
	env, local, err := a.target(ctx)
	if err != nil {
		return nil, false, err
	}
	cloud, err := a.aws(ctx)
	if err != nil {
		return nil, false, err
	}
	settings, err := job.SettingsDigest(env)
	if err != nil {
		return nil, false, err
	}
	functions := config.Functions()
	checkups, failures := make([]job.Checkup, len(functions)), make([]error, len(functions))
	var asking sync.WaitGroup
	for i, function := range functions {
		asking.Go(func() {
			if local != nil {
				failures[i] = local.Invoke(ctx, function, request, &checkups[i])
			} else {
				failures[i] = a.remoteInvoke(ctx, env, function, request, &checkups[i])
			}
		})
	}
	asking.Wait()

	add := func(function string, findings ...job.Finding) {
		for _, finding := range findings {
			diagnoses = append(diagnoses, diagnosis{function, finding})
		}
	}
	for i, function := range functions {
		add(string(function), job.Tried("invoke", failures[i], "sign in to the AWS account %s, and run `%s`", env.AWS.Account, job.Redeploy(env)))
		if failures[i] == nil && checkups[i].Settings != settings {
			add(string(function), job.Finding{Link: "settings", Status: job.LinkWarn, Detail: "it was deployed with other settings than " + a.configPath + " has now", Fix: job.Redeploy(env)})
		}
		add(string(function), checkups[i].Findings...)
	}
	if local == nil {
		add("stack", health.Wiring(ctx, env, cloud)...)
	}
	return diagnoses, errors.Join(failures...) == nil, nil
}

func reportDiagnoses(out *printer, diagnoses []diagnosis, complete bool) error {
	links, counts := table{header: []string{"Function", "Link", "Status"}}, map[string]int{}
	for _, d := range diagnoses {
		links.rows = append(links.rows, []any{d.Function, d.Link, d.Status})
		counts[d.Status]++
	}
	if err := out.print(diagnoses, links); err != nil {
		return err
	}
	for _, d := range diagnoses {
		if d.Status != job.LinkOK {
			out.say("\n%s: %s: %s\n    %s\n    Fix: %s", d.Status, d.Function, d.Link, d.Detail, d.Fix)
		}
	}
	out.say("\n%d ok, %d warn, %d fail", counts[job.LinkOK], counts[job.LinkWarn], counts[job.LinkFail])
	switch {
	case !complete:
		return errIncomplete
	case counts[job.LinkFail] > 0:
		return errFound
	default:
		return nil
	}
}
