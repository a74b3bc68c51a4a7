package main

import (
	"errors"

	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
)

func retypeCommand(a *app) *cobra.Command {
	request := handler.Request{Action: handler.ActionRetype}
	command := &cobra.Command{
		Use:   "retype TABLE COLUMN TYPE",
		Short: "Change a loaded column's type, and bring back its unmapped values",
		Long: `Gives a column another type and fills it from _UNMAPPED_DATA, reading values as the load's settings
would. A value that does not fit the new type exactly stays in _UNMAPPED_DATA, or moves there: none is
rounded or lost. firn never widens the column after that. It also makes a column that new_columns or
max_columns held back. TABLE may be the name of a load, and COLUMN the path of a field.`,
		Example: `  firn retype EVENTS PROPERTIES_PRICE float
  firn retype web properties.price 'number(12,2)' --env prod`,
		Args:              cobra.ExactArgs(3),
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Table, request.Column, request.Type = args[0], args[1], args[2]
			response, err := askLoader(cmd.Context(), a, request)
			if err != nil {
				return err
			}
			if response.Error != "" {
				return errors.New(response.Error)
			}
			done := response.Retyped
			return a.print(done, table{
				header: []string{"Table", "Column", "From", "To", "Restored", "Still unmapped"},
				rows:   [][]any{{done.Table.Display(), done.Column.Display(), done.From, done.To, done.Restored, done.Unmapped}},
			})
		},
	}
	command.Flags().BoolVar(&request.Force, "force", false, "go on even if most of the column's values do not fit the type")
	command.Flags().BoolVar(&request.Unmasked, "unmasked", false,
		"vouch that no tag of the table, schema or database masks a value from the loader's role")
	return command
}
