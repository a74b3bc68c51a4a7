package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"firn/scripts/demo"
	"firn/shared/config"
)

func demoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch all three functions work on a simulated account",
		Long: `Simulate two years of a Snowflake account, and run the archiver, the loader and the checker on it.

It needs no account and no configuration. It makes the folder ` + demo.Folder + `/ anew, and leaves
its data there for other commands to explore, with a report on it.`,
		Example: "  firn demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if a.envName != config.Local {
				return errors.New("the demo runs only in its own sandbox: leave out --env")
			}
			if err := a.readClock(); err != nil {
				return err
			}
			options := demo.Options{Present: a.now(), Output: a.stdout, Progress: a.progress, Waiting: a.waitingFor(demo.Folder)}
			if a.json {
				options.Output = io.Discard
			}
			story, err := demo.Run(command.Context(), options)
			if err != nil {
				return err
			}
			return a.print(story, table{})
		},
	}
}
