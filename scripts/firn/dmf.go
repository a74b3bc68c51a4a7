package main

import (
	"github.com/spf13/cobra"

	"firn/functions/checker/handler"
	"firn/shared/config"
	"firn/shared/quality"
	"firn/shared/quality/native"
)

func dmfCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "dmf", Short: "Work with Snowflake's own data metric functions"}
	command.AddCommand(&cobra.Command{
		Use:   "plan",
		Short: "Show what the checker will change in Snowflake's DMFs",
		Long: `Print the statements that make the attached DMFs equal the checks with engine: native. Nothing is changed:
the checker's next run, or firn check, applies them. Exits 1 if there are any, and 2 if a rule cannot be attached.`,
		Example: "  firn dmf plan --env prod",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var plan quality.Plan
			if err := a.invoke(command.Context(), config.Checker, handler.Request{Action: handler.ActionPlan}, &plan); err != nil {
				return err
			}
			return showDMFPlan(a.printer, plan)
		},
	})
	return command
}

func showDMFPlan(out *printer, plan quality.Plan) error {
	if err := out.print(plan, table{}); err != nil {
		return err
	}
	for _, change := range plan.Changes {
		out.say("%s;", change.SQL)
	}
	for _, r := range plan.Problems {
		out.warn("%s %s: %s", r.Table, r.Rule(), r.Message)
	}
	out.say("-- Changes: %d. Associations afterwards: %d.", len(plan.Changes), plan.Associations)
	if len(plan.Changes) > 0 {
		out.warn("%s.", native.Requirements)
	}
	switch {
	case len(plan.Problems) > 0:
		return errIncomplete
	case len(plan.Changes) > 0:
		return errFound
	default:
		return nil
	}
}
