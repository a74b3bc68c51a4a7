package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
	"firn/shared/load"
)

func reloadCommand(a *app) *cobra.Command {
	return correctionCommand(a, handler.ActionReload, &cobra.Command{
		Use:   "reload NAME [KEY...]",
		Short: "Replace the rows of some files, or of all, by reading them again",
		Long: `Reads files again under today's settings, as after a TRUNCATE, a changed setting or a new table.
A key is as in _FILE, and one that ends in / is a folder. Naming a retracted file takes it back in.

A file that the bucket no longer has keeps its rows, and the exit status is then 1.
Without --apply, it only shows what it would do.`,
		Example: `  firn reload web
  firn reload web web/3-evening.ndjson --apply --env prod`,
		Args: cobra.MinimumNArgs(1),
	})
}

// correctionCommand completes retract or reload.
func correctionCommand(a *app, action string, command *cobra.Command) *cobra.Command {
	apply := command.Flags().Bool("apply", false, "make the change")
	command.ValidArgsFunction = a.completeLoad
	command.RunE = func(command *cobra.Command, args []string) error {
		_, target, err := a.findLoad(args[0])
		if err != nil {
			return err
		}
		result, failure := correctLoad(command.Context(), a, handler.Request{Action: action, Load: target.Name, Files: args[1:], Apply: *apply})
		if failure != nil && len(result.Files) == 0 {
			return failure
		}
		if err := printCorrected(a.printer, result, *apply); err != nil {
			return err
		}
		switch {
		case failure != nil:
			return fmt.Errorf("%w; it is safe to run the command again", failure)
		case result.Pending > 0:
			return fmt.Errorf("%d files could not be read for now, and keep their rows: run the command again", result.Pending)
		case *apply && result.Kept+result.Quarantined > 0:
			return errFound
		default:
			return nil
		}
	}
	return command
}

// correctLoad invokes the loader as often as the work needs.
func correctLoad(ctx context.Context, a *app, request handler.Request) (load.Result, error) {
	total := load.Result{Load: request.Load, Files: []load.FileResult{}, Tables: []load.TableResult{}}
	for {
		response, err := askLoader(ctx, a, request)
		if err != nil {
			return total, err
		}
		total.Add(response.Result)
		request.After = response.Result.Resume
		switch {
		case response.Error != "":
			return total, errors.New(response.Error)
		case !response.Result.Unfinished:
			return total, nil
		case request.After.File == "":
			return total, errors.New("the loader's time ran out with files left in quarantine, which `firn replay` goes on with")
		}
	}
}

func printCorrected(out *printer, result load.Result, applied bool) error {
	var files table
	for _, f := range result.Files {
		files.header = []string{"File", "Status", "Rows removed", "Records read", "Quarantined"}
		files.rows = append(files.rows, []any{f.File, string(f.Status), f.Removed, f.Records, f.Quarantined})
	}
	if err := out.print([]load.Result{result}, files); err != nil {
		return err
	}
	explainLoaded(out, result)
	if result.Kept > 0 {
		out.warn("Files that cannot be read again, and keep the rows that they have: %d", result.Kept)
	}
	if applied {
		out.say("Rows removed: %d", result.Removed)
	} else {
		out.say("Rows that would be removed: %d. Nothing has changed: run this again with --apply.", result.Removed)
	}
	return nil
}
