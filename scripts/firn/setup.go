package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"firn/scripts/sandbox"
	"firn/scripts/setup"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
)

func setupCommand(a *app) *cobra.Command {
	var apply, remove bool
	command := &cobra.Command{
		Use:   "setup",
		Short: "Print or run the SQL that installs firn in Snowflake",
		Long: `Print the SQL that makes firn's database, warehouse, roles, users, storage integration and
stage, in parts by the role that each needs. It can be run again at any time,
and should be after a change to the loads, checks or views.

With --apply it signs in as you, runs the SQL, and writes snowflake.iam_user into the
configuration, which is all that the deployment needs from Snowflake.`,
		Example: `  firn setup --env prod > setup.sql     # for an administrator to read and run
  firn setup --env prod --apply
  firn setup --env prod --remove --apply`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if apply {
				return applySetup(command.Context(), a, remove)
			}
			return printSetup(a, remove)
		},
	}
	command.Flags().BoolVar(&apply, "apply", false, "run the SQL")
	command.Flags().BoolVar(&remove, "remove", false, "uninstall firn, and keep its tables")
	return command
}

func setupScript(a *app, env *config.Env, remove bool) setup.Script {
	if remove {
		return setup.Remove(env, sandbox.Functions(), a.config.Envs)
	}
	return setup.Install(env, sandbox.Functions())
}

func printSetup(a *app, remove bool) error {
	env, err := a.env()
	if err != nil {
		return err
	}
	script := setupScript(a, env, remove)
	if !remove && env.Name != config.Local && env.Snowflake.IAMUser == "" {
		last := &script[len(script)-1]
		last.Statements = append(last.Statements, setup.DescribeIntegration(env))
		last.Notes = append(last.Notes, fmt.Sprintf("Before you deploy, copy STORAGE_AWS_IAM_USER_ARN from that result to environments.%s.snowflake.iam_user.", env.Name))
	}
	a.say("%s", strings.TrimSpace(script.String()))
	return a.print(script, table{})
}

func applySetup(ctx context.Context, a *app, remove bool) error {
	env, session, err := adminSession(ctx, a)
	if err != nil {
		return err
	}
	defer session.Close()
	outcomes, err := setupScript(a, env, remove).Apply(ctx, session)
	summary := table{header: []string{"Role", "Part", "Ran", "Of"}}
	failed := false
	for _, outcome := range outcomes {
		summary.rows = append(summary.rows, []any{outcome.Role, outcome.Purpose, outcome.Ran, len(outcome.Statements)})
		for _, failure := range outcome.Failures {
			a.warn("%s;\n  %s", failure.Statement, failure.Error)
			failed = true
		}
	}
	if err := errors.Join(a.print(outcomes, summary), err); err != nil {
		return err
	}
	if failed {
		return errors.New("not every statement ran: mend the cause and run this again, or leave out --apply and hand the SQL to somebody who has the roles")
	}
	if env.Name == config.Local {
		return nil
	}
	for _, outcome := range outcomes {
		for _, note := range outcome.Notes {
			a.say("%s", note)
		}
	}
	if remove {
		return nil
	}
	if err := recordIAMUser(ctx, a, session, env); err != nil {
		return err
	}
	if env.Google != nil {
		account, err := setup.GoogleAccount(ctx, session, env)
		if err != nil {
			return err
		}
		a.say("Snowflake's service account is %s.", account)
	}
	a.say("Next: %s", job.Redeploy(env))
	return nil
}

// adminSession also returns the environment, since the sandbox has its own account and sign-in.
func adminSession(ctx context.Context, a *app) (*config.Env, *snowflake.Session, error) {
	env, local, err := a.target(ctx)
	if err != nil {
		return nil, nil, err
	}
	tag := "firn:" + env.Name + ":setup"
	if local != nil {
		session, err := local.Connect(ctx, tag)
		return local.Env, session, err
	}
	session, err := a.remoteSession(ctx, env, tag)
	return env, session, err
}

func recordIAMUser(ctx context.Context, a *app, session *snowflake.Session, env *config.Env) error {
	arn, err := setup.IAMUser(ctx, session, env)
	if err != nil || arn == env.Snowflake.IAMUser {
		return err
	}
	text, err := os.ReadFile(a.configPath)
	if err == nil {
		text, err = setup.WithIAMUser(text, env.Name, arn)
	}
	if err == nil {
		err = os.WriteFile(a.configPath, text, 0o600) // which keeps the mode that it has
	}
	if err != nil {
		return fmt.Errorf("set environments.%s.snowflake.iam_user to %s in %s before you deploy: %w", env.Name, arn, a.configPath, err)
	}
	a.say("Wrote snowflake.iam_user to %s.", a.configPath)
	return nil
}
