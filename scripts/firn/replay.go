package main

import (
	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
)

func replayCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "replay [NAME [FILE...]]",
		Short: "Try quarantined records and files again",
		Long: `Tries again what is in quarantine, with today's settings and tables. A record is read from its RAW
column, which you may mend first; a whole file is read from the landing bucket. What loads leaves
quarantine, what is still bad stays, and nothing that loaded before is loaded twice.`,
		Example: `  firn replay
  firn replay web 3-evening.ndjson`,
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			named := min(1, len(args))
			loads, err := a.chooseLoads(args[:named])
			if err != nil {
				return err
			}
			responses := make([]handler.Response, len(loads))
			for i, l := range loads {
				responses[i], err = askLoader(cmd.Context(), a, handler.Request{Action: handler.ActionReplay, Load: l.Name, Files: args[named:]})
				if err != nil {
					return err
				}
				if len(responses[i].Result.Files) == 0 && responses[i].Error == "" {
					a.say("%s: nothing to replay", l.Name)
				}
			}
			return printLoaded(a.printer, responses...)
		},
	}
}
