package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"firn/functions/checker/handler"
	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality"
	"firn/shared/sqltext"
)

func (a *app) checkCommand() *cobra.Command {
	var suggest bool
	command := &cobra.Command{
		Use:   "check [TABLE...]",
		Short: "Run data-quality checks now",
		Long: `Run the rules under checks:, or those of the given tables, store the results and alert on changes.
Exits 1 if a rule of severity error fails, and 2 if a rule could not be checked.`,
		Example: `  firn check
  firn check ORDERS 'SHOP.MARTS.*' --json
  firn check --suggest SHOP.PUBLIC.ORDERS`,
		RunE: func(command *cobra.Command, tables []string) error {
			if suggest {
				return a.suggestRules(command.Context(), tables)
			}
			return a.check(command.Context(), tables)
		},
	}
	command.Flags().BoolVar(&suggest, "suggest", false, "profile the tables and print rules to paste under checks:")
	return command
}

func (a *app) check(ctx context.Context, tables []string) error {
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
	response, err := a.checkWhenFree(ctx, env, request)
	if err != nil {
		return err
	}
	if len(response.Results) == 0 && response.Error == "" {
		a.warn("There are no checks. `firn check --suggest TABLE` writes some.")
	}

	shown := table{header: []string{"table", "rule", "value", "status"}}
	for _, r := range response.Results {
		status, value := string(r.Status), any(nil)
		if r.Status == quality.Fail && r.Severity == string(alert.Warn) {
			status += " (warn)"
		}
		if r.Value != nil {
			value = *r.Value
		}
		shown.rows = append(shown.rows, []any{r.Table, r.Rule(), value, status})
	}
	if err := a.print(append([]quality.Result{}, response.Results...), shown); err != nil {
		return err
	}
	outcome := a.explainResults(response.Results)
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return outcome
}

// checkWhenFree waits out a scheduled run, so that a dbt job which ends on the hour is not failed by it.
func (a *app) checkWhenFree(ctx context.Context, env *config.Env, request handler.Request) (handler.Response, error) {
	giveUp := time.Now().Add(job.Timeout + job.LeaseMargin)
	for waited := false; ; waited = true {
		var response handler.Response
		err := a.invoke(ctx, config.Checker, request, &response)
		// The sandbox runs one command at a time, so there is no run to wait for.
		if err != nil || !response.Busy || env.Name == config.Local || time.Now().After(giveUp) {
			return response, err
		}
		if !waited {
			a.warn("Waiting: %s", response.Error)
		}
		select {
		case <-ctx.Done():
			return response, ctx.Err()
		case <-time.After(10 * time.Second):
		}
	}
}

// explainResults says why each rule did not pass, and returns the exit status as an error.
func (a *app) explainResults(results []quality.Result) (outcome error) {
	for _, r := range results {
		switch {
		case r.Status == quality.Error:
			outcome = errIncomplete
		case r.Status != quality.Fail:
			continue
		case outcome == nil && r.Severity != string(alert.Warn):
			outcome = errFound
		}
		a.say("\n%s %s: %s", r.Table, r.Rule(), r.Message)
		if r.Query != "" {
			a.say("  %s", r.Query)
		}
	}
	return outcome
}

func (a *app) suggestRules(ctx context.Context, tables []string) error {
	if len(tables) == 0 {
		return errors.New("--suggest needs a table, as in: firn check --suggest SHOP.PUBLIC.ORDERS")
	}
	yaml := "checks:\n"
	for _, table := range tables {
		name, err := sqltext.ParseName(table)
		if err != nil {
			return err
		}
		var response handler.Response
		if err := a.invoke(ctx, config.Checker, handler.Request{Action: handler.ActionSuggest, Table: name}, &response); err != nil {
			return fmt.Errorf("profile %s: %w", table, err)
		}
		yaml += response.YAML
	}
	a.say("%s", yaml[:len(yaml)-1])
	return a.print(handler.Response{YAML: yaml}, table{})
}
