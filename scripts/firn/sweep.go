package main

import (
	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
)

func sweepCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "sweep [NAME...]",
		Short: "Load the files that were never announced",
		Long: `Looks through every version of every file of the loads, from their "since", and loads those
that have not been. It starts the warehouse only if it finds one.`,
		Example: `  firn sweep
  firn sweep web --env prod`,
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			loads, err := a.chooseLoads(args)
			if err != nil {
				return err
			}
			responses := make([]handler.Response, len(loads))
			for i, l := range loads {
				if responses[i], err = askLoader(cmd.Context(), a, handler.Request{Action: handler.ActionSweep, Load: l.Name}); err != nil {
					return err
				}
				a.say("%s: files found: %d", l.Name, responses[i].Result.Found)
			}
			return printLoaded(a.printer, responses...)
		},
	}
}
