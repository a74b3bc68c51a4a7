package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

func pauseCommand(a *app) *cobra.Command {
	var reason string
	command := switchCommand(a, "paused", func(ctx context.Context, state *store.Store, function config.Function) error {
		pause, err := job.ReadPause(ctx, state, function)
		if err != nil {
			return err
		}
		// Pausing again must not put off the alarm for a pause that was forgotten.
		pause = cmp.Or(pause, &job.Pause{Version: 1, Since: a.now()})
		pause.Reason = cmp.Or(reason, pause.Reason)
		return state.Write(ctx, job.PauseKey(function), pause)
	})
	command.Use, command.Short = "pause [FUNCTION…]", "Stop scheduled work, with no deploy"
	command.Long = `Stop the scheduled work of the archiver, checker or loader, or of all three. A run that is under
way finishes, dropped files wait, and commands still work. After a day an alarm reminds you.`
	command.Example = "  firn pause --env prod --reason \"account migration\"\n  firn pause loader --env prod"
	command.Flags().StringVar(&reason, "reason", "", "some `text` for firn status to show")
	return command
}

func resumeCommand(a *app) *cobra.Command {
	command := switchCommand(a, "resumed", func(ctx context.Context, state *store.Store, function config.Function) error {
		return state.Delete(ctx, job.PauseKey(function))
	})
	command.Use, command.Short = "resume [FUNCTION…]", "End a pause; the next tick catches up"
	command.Example = "  firn resume --env prod\n  firn resume loader --env prod"
	return command
}

// switchCommand does something to each function that is named, or to all.
func switchCommand(a *app, outcome string, do func(context.Context, *store.Store, config.Function) error) *cobra.Command {
	var names []string
	for _, function := range config.Functions() {
		names = append(names, string(function))
	}
	return &cobra.Command{
		ValidArgs: names,
		RunE: func(command *cobra.Command, chosen []string) error {
			for _, name := range chosen {
				if !slices.Contains(names, name) {
					return fmt.Errorf("%q is not a function: name archiver, checker or loader, or none for all", name)
				}
			}
			if len(chosen) == 0 {
				chosen = names
			}
			_, state, err := a.stateBucket(command.Context())
			if err != nil {
				return err
			}
			for _, name := range chosen {
				if err := do(command.Context(), state, config.Function(name)); err != nil {
					return err
				}
				a.say("The %s is %s.", name, outcome)
			}
			return a.print(map[string][]string{outcome: chosen}, table{})
		},
	}
}
