package main

import (
	"context"
	"errors"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
	"firn/shared/config"
	loaded "firn/shared/load/table"
	"firn/shared/snowflake"
)

func quarantineCommand(a *app) *cobra.Command {
	var limit int
	var discard bool
	cmd := &cobra.Command{
		Use:   "quarantine [NAME [FILE...]]",
		Short: "List the records and files that could not be loaded",
		Long:  "Lists what is in quarantine, newest first. The exit status is 1 if there is anything.",
		Example: `  firn quarantine
  firn quarantine web --json
  firn quarantine web 3-evening.ndjson --discard`,
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case discard && len(args) < 2:
				return errors.New("--discard deletes for good, so name the load and each file")
			case discard:
				return discardQuarantine(cmd.Context(), a, args[0], args[1:])
			case limit < 1:
				return errors.New("--limit must be at least 1")
			default:
				return listQuarantine(cmd.Context(), a, args, limit)
			}
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 1000, "list at most this many")
	cmd.Flags().BoolVar(&discard, "discard", false, "delete from quarantine what came from the files")
	return cmd
}

func listQuarantine(ctx context.Context, a *app, args []string, limit int) error {
	env, err := a.env()
	if err != nil {
		return err
	}
	var only *config.Load
	if len(args) > 0 {
		if only, err = env.Load(args[0]); err != nil {
			return err
		}
		args = args[1:]
	}
	session, err := a.session(ctx, eventsRequired)
	if err != nil {
		return err
	}
	quarantine := loaded.Quarantine{Conn: &loaded.Conn{Env: env, Session: session}, Load: only}
	rows, total, err := quarantine.List(ctx, args, limit)
	if snowflake.NotFound(err) {
		a.warn("there is no quarantine table: nothing has been loaded yet, or your role cannot see %s", env.Schema(config.LoadsSchema).Display())
		if env.Name != config.Local {
			return errIncomplete
		}
	} else if err != nil {
		return err
	}

	var listed table
	if len(rows) > 0 {
		listed.header = []string{"File", "Line", "Reason", "Raw"}
	}
	for _, row := range rows {
		raw := row.Raw
		if row.WholeFile {
			raw = strings.TrimSpace("(the whole file) " + raw)
		}
		listed.rows = append(listed.rows, []any{row.File, row.Line, row.Reason, text.Snip(raw, 60, "…")})
	}
	if err := a.print(rows, listed); err != nil {
		return err
	}
	if total == 0 {
		a.say("Nothing is in quarantine.")
		return nil
	}
	if total > int64(len(rows)) {
		a.warn("these are the newest %d of %d; raise --limit to see more", len(rows), total)
	}
	return errFound
}

func discardQuarantine(ctx context.Context, a *app, name string, files []string) error {
	response, err := askLoader(ctx, a, handler.Request{Action: handler.ActionDiscard, Load: name, Files: files})
	if err != nil {
		return err
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return a.print(map[string]int64{"discarded": response.Discarded}, table{header: []string{"Discarded"}, rows: [][]any{{response.Discarded}}})
}
