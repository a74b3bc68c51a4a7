package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"firn/scripts/console"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/load"
	"firn/shared/sqltext"
	"firn/shared/store"
)

func impactCommand(a *app) *cobra.Command {
	return walkCommand(a, lineage.Downstream, &cobra.Command{
		Use:   "impact NAME",
		Short: "Show what is downstream of an object or column, and who reads it",
		Example: `  firn impact SHOP.RAW.ORDERS
  firn impact SHOP.RAW.CUSTOMERS.EMAIL --as-of 2025-06-30
  firn impact SHOP.RAW.ORDERS --since 2026-01-01 --format mermaid`,
	})
}

func lineageCommand(a *app) *cobra.Command {
	return walkCommand(a, lineage.Upstream, &cobra.Command{
		Use:   "lineage NAME",
		Short: "Show what is upstream of an object or column",
		Example: `  firn lineage SHOP.MARTS.REVENUE
  firn lineage SHOP.MARTS.REVENUE.AMOUNT --as-of 2025-06-30 --json
  firn lineage SHOP.MARTS.REVENUE --format openlineage --env prod`,
	})
}

func walkCommand(a *app, direction lineage.Direction, command *cobra.Command) *cobra.Command {
	formats := []string{"tree", "json", "mermaid", "openlineage"}
	var asOf, since, format string
	command.Long = command.Short + `.

NAME is DB.SCHEMA.OBJECT, DB.SCHEMA.OBJECT.COLUMN or a location such as s3://bucket/folder/.
The answer comes from the archive, to any depth, through views, stages, renames and tables
since dropped. It says what period it covers, and why it may be incomplete.`
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give one name, as in `%s DB.SCHEMA.OBJECT`", command.CommandPath())
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		format = strings.ToLower(format)
		switch {
		case !slices.Contains(formats, format):
			return fmt.Errorf("--format is one of %s, not %q", strings.Join(formats, ", "), format)
		case a.json && format == "mermaid":
			return fmt.Errorf("--json and --format %s ask for different output: give one", format)
		}
		question := lineage.Question{Direction: direction, Columns: format == "openlineage"}
		if question.Start, err = lineage.ParseRef(args[0]); err != nil {
			return err
		}
		if question.Period, err = ledger.ParsePeriod(since, asOf); err != nil {
			return err
		}
		env, answer, err := askLineage(command.Context(), a, question)
		if err != nil {
			return err
		}
		return printLineage(a, env, answer, format)
	}
	command.Flags().StringVar(&asOf, "as-of", "", "answer as of the end of this UTC `date`, or of a time in RFC 3339")
	command.Flags().StringVar(&since, "since", "", "leave out what was last seen before this `date` or time")
	command.Flags().StringVar(&format, "format", formats[0], "the `output`: "+strings.Join(formats, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

func askLineage(ctx context.Context, a *app, question lineage.Question) (*config.Env, *lineage.Answer, error) {
	env, local, err := a.target(ctx)
	if err != nil {
		return nil, nil, err
	}
	if local != nil {
		env = local.Env // which names the sandbox's buckets
	}
	session, err := a.session(ctx, noEvents)
	if err != nil {
		return nil, nil, err
	}
	templated, unread := templatedTables(ctx, a, env)
	answer, err := lineage.Reader{Session: session, Env: env, Now: a.now(), Templated: templated}.Ask(ctx, question)
	if err == nil && unread != nil {
		answer.Incomplete = append(answer.Incomplete, fmt.Sprintf("the tables of loads with a template could not be listed from S3: %v", unread))
	}
	return env, answer, err
}

// templatedTables reads which tables each template has made. Only the loader's records know.
func templatedTables(ctx context.Context, a *app, env *config.Env) (map[string][]sqltext.Name, error) {
	tables := map[string][]sqltext.Name{}
	for _, l := range env.Loads {
		if l.Table.Template == "" {
			continue
		}
		access, err := a.aws(ctx)
		if err != nil {
			return tables, err
		}
		record, err := job.ReadRecord[load.State](ctx, store.New(access, env.StateBucket()), load.TaskName(&l))
		if err != nil {
			return tables, err
		}
		tables[l.Name] = record.State.Tables
	}
	return tables, nil
}

func printLineage(a *app, env *config.Env, answer *lineage.Answer, format string) error {
	a.progress.Clear()
	var lines []string
	switch {
	case format == "openlineage":
		a.warn("%s", strings.Join(answer.Caveats(), "\n"))
		return printEvents(a.printer, answer.Events(env.Snowflake.Account, a.now()))
	case format == "json" || a.json:
		return console.JSON(a.stdout, answer)
	case format == "mermaid":
		lines = answer.Mermaid()
	default:
		lines = answer.Lines()
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(a.stdout, console.Clean(line)); err != nil {
			return err
		}
	}
	return nil
}

// printEvents writes one event a line, as OpenLineage's file transport does, or a list under --json.
func printEvents(out *printer, events []lineage.Event) error {
	if out.json {
		return out.print(events, table{})
	}
	for _, event := range events {
		var indented, line bytes.Buffer
		if err := console.JSON(&indented, event); err != nil {
			return err
		}
		if err := json.Compact(&line, indented.Bytes()); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out.stdout, line.String()); err != nil {
			return err
		}
	}
	return nil
}
