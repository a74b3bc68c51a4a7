package main

import (
	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
)

func retractCommand(a *app) *cobra.Command {
	return correctionCommand(a, handler.ActionRetract, &cobra.Command{
		Use:   "retract NAME KEY...",
		Short: "Take the rows of some files out, for good",
		Long: `Takes the files' rows and their quarantine out. No sweep, replay or redelivery brings them back,
but firn reload does if it names them. A key is as in _FILE, and one that ends in / is a folder.

If the load has a key, a record of another file that was left out as a duplicate takes the place of its
retracted twin. Without --apply, it only shows what it would do.`,
		Example: `  firn retract web web/3-evening.ndjson
  firn retract web web/2026-03-02/ --apply --env prod`,
		Args: cobra.MinimumNArgs(2),
	})
}
