package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"firn/functions/checker/handler"
	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality"
)

func checkCommand(a *app) *cobra.Command {
	var suggest, all bool
	command := &cobra.Command{
		Use:   "check [TABLE...]",
		Short: "Run data-quality checks now",
		Long: `Run the rules under checks:, or those of the given tables, store the results and alert on changes.
Prints the rules that fail or could not be checked, and a summary. --json always prints every result.
Exits 1 if a rule of severity error fails, and 2 if a rule could not be checked.`,
		Example: `  firn check
  firn check ORDERS 'SHOP.MARTS.*' --json
  firn check --all
  firn check --suggest SHOP.PUBLIC.ORDERS 'SHOP.MARTS.*'`,
		RunE: func(command *cobra.Command, tables []string) error {
			if suggest {
				return suggestRules(command.Context(), a, tables)
			}
			return runChecks(command.Context(), a, tables, all)
		},
	}
	command.Flags().BoolVar(&suggest, "suggest", false, "profile the tables and print rules to paste under checks:")
	command.Flags().BoolVar(&all, "all", false, "also print the rules that pass or are learning")
	return command
}

func runChecks(ctx context.Context, a *app, tables []string, all bool) error {
	env, err := a.env()
	if err != nil {
		return err
	}
	request := handler.Request{Action: handler.ActionCheck, Tables: make([]config.TablePattern, len(tables))}
	for i, table := range tables {
		if err := request.Tables[i].UnmarshalText([]byte(table)); err != nil {
			return err
		}
	}
	response, err := checkWhenFree(ctx, a, env, request)
	if err != nil {
		return err
	}
	if len(response.Results) == 0 && response.Error == "" {
		a.warn("There are no checks. `firn check --suggest TABLE` writes some.")
	}

	if err := printResults(a.printer, response.Results, all); err != nil {
		return err
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return exitStatusOf(response.Results)
}

// checkWhenFree waits out a scheduled run, so that a dbt job which ends on the hour is not failed by it.
func checkWhenFree(ctx context.Context, a *app, env *config.Env, request handler.Request) (response handler.Response, err error) {
	patience := job.Timeout + job.LeaseMargin
	if env.Name == config.Local {
		patience = 0 // the sandbox runs one command at a time, so there is no run to wait for
	}
	err = awaitLease(ctx, a.printer, patience, func() (string, error) {
		response = handler.Response{}
		if err := a.invoke(ctx, config.Checker, request, &response); err != nil || !response.Busy {
			return "", err
		}
		return response.Error, nil
	})
	return response, err
}

func printResults(out *printer, results []quality.Result, all bool) error {
	var shown table
	for _, r := range results {
		if !all && !r.IsProblem() {
			continue
		}
		var value any
		if r.Value != nil {
			value = *r.Value
		}
		shown.header = []string{"table", "rule", "value", "status"}
		shown.rows = append(shown.rows, []any{r.Table, r.Rule(), value, statusOf(r)})
	}
	if err := out.print(results, shown); err != nil {
		return err
	}
	for _, r := range results {
		if r.IsProblem() {
			explainResult(out, r)
		}
	}
	if len(shown.rows) > 0 {
		out.say("")
	}
	if len(results) > 0 {
		out.say("%s", summarise(results))
	}
	return nil
}

func explainResult(out *printer, r quality.Result) {
	name := r.Table + " " + r.Rule()
	if r.Owner != "" {
		name += " (owner: " + r.Owner + ")"
	}
	out.say("\n%s: %s", name, r.Message)
	if r.Query != "" {
		out.say("  %s", r.Query)
	}
}

func statusOf(r quality.Result) string {
	if r.Status == quality.Fail && r.Severity == string(alert.Warn) {
		return "fail (warn)"
	}
	return string(r.Status)
}

func summarise(results []quality.Result) string {
	counts := map[string]int{}
	tables := map[string]bool{}
	for _, r := range results {
		counts[statusOf(r)]++
		tables[r.Table] = true
	}
	parts := []string{fmt.Sprint(counts["pass"], " pass")}
	for _, status := range []string{"learning", "fail (warn)", "fail", "error"} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return fmt.Sprintf("Tables: %d. Results: %s.", len(tables), strings.Join(parts, ", "))
}

func exitStatusOf(results []quality.Result) error {
	switch {
	case slices.ContainsFunc(results, func(r quality.Result) bool { return r.Status == quality.Error }):
		return errIncomplete
	case slices.ContainsFunc(results, func(r quality.Result) bool { return statusOf(r) == string(quality.Fail) }):
		return errFound
	default:
		return nil
	}
}

func suggestRules(ctx context.Context, a *app, tables []string) error {
	if len(tables) == 0 {
		return errors.New("--suggest needs a table or a pattern, as in: firn check --suggest SHOP.PUBLIC.ORDERS")
	}
	yaml := ""
	for _, table := range tables {
		request := handler.Request{Action: handler.ActionSuggest}
		if err := request.Table.UnmarshalText([]byte(table)); err != nil {
			return err
		}
		var response handler.Response
		if err := a.invoke(ctx, config.Checker, request, &response); err != nil {
			return fmt.Errorf("profile %s: %w", table, err)
		}
		yaml += response.YAML
	}
	a.say("%s", strings.TrimSuffix(yaml, "\n"))
	return a.print(handler.Response{YAML: yaml}, table{})
}
