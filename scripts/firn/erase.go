package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/user"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/spf13/cobra"

	"firn/scripts/erase"
	"firn/shared/config"
	"firn/shared/erasure"
)

func eraseCommand(a *app) *cobra.Command {
	var request erasure.Request
	var reason string
	command := &cobra.Command{
		Use:   "erase VALUE... --reason TEXT",
		Short: "Find, and erase, a person's data",
		Long: `Finds the values as parts of the archive's free text and of quarantine, and as whole values in loaded
tables, at any depth. Letter case is ignored. A value is text, never a pattern, and firn stores it nowhere.

Without --apply, it only counts, by table and column. With it, those archive cells become NULL and those
rows are deleted, for good. Who did what, when and to which object is never erased.`,
		Example: `  firn erase ada@example.com "Ada Lovelace" --reason "request 2031"
  firn erase 42 --in EVENTS.USER_ID --reason "request 2031" --apply --env prod`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, values []string) error {
			request.Values = values
			return runErasure(command.Context(), a, request, reason)
		},
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the receipt: `text` that does not name the person")
	command.Flags().StringArrayVar(&request.In, "in", nil, "search only this `TABLE[.COLUMN]`; may be repeated")
	command.Flags().BoolVar(&request.Apply, "apply", false, "erase what is found")
	return command
}

func runErasure(ctx context.Context, a *app, request erasure.Request, reason string) error {
	env, err := a.env()
	if err != nil {
		return err
	}
	request.ID = a.now().Format("20060102T150405-") + rand.Text()[:6]
	asked := erase.Erasure{Env: env, Request: request, Reason: reason, Invoke: a.invoke, Patience: 3 * time.Minute, Waiting: a.warn}
	if err := asked.Check(ctx); err != nil {
		return err
	}
	if !request.Apply {
		return printFound(a.printer, env, asked.Find(ctx))
	}
	asked.AskedBy, err = whoAsks(ctx, a, env)
	if err != nil {
		return err
	}
	receipt, err := asked.Apply(ctx)
	if err != nil {
		return err
	}
	return printReceipt(a.printer, receipt)
}

// whoAsks names the identity with which the functions are invoked, as CloudTrail does.
func whoAsks(ctx context.Context, a *app, env *config.Env) (string, error) {
	if env.Name == config.Local {
		person, err := user.Current()
		if err != nil {
			return "an unknown user", nil //nolint:nilerr // a container's user may have no name
		}
		return person.Username, nil
	}
	cloud, err := a.aws(ctx)
	if err != nil {
		return "", err
	}
	identity, err := sts.NewFromConfig(cloud).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("ask AWS who you are: %w", err)
	}
	return aws.ToString(identity.Arn), nil
}

func printFound(out *printer, env *config.Env, found erasure.Findings) error {
	words := map[erasure.Action]string{erasure.Blank: "to blank", erasure.Delete: "to delete", erasure.Keep: "kept: not free text"}
	if err := printCounts(out, found, found, words); err != nil {
		return err
	}
	if err := erasure.CheckHold(env); err != nil {
		out.warn("Nothing has changed, and %v.", err)
	} else if len(found.Counts) > 0 {
		out.say("Nothing has changed: run this again with --apply.")
	}
	return explainFailures(found)
}

func printReceipt(out *printer, receipt erasure.Receipt) error {
	words := map[erasure.Action]string{erasure.Blank: "blanked", erasure.Delete: "deleted"}
	if err := printCounts(out, receipt, receipt.Findings, words); err != nil {
		return err
	}
	out.say("Receipt %s, of %s\nAsked by: %s\nReason: %s", receipt.ID, receipt.At.Format(time.RFC3339), receipt.AskedBy, receipt.Reason)
	out.say("What remains:")
	for _, remnant := range receipt.Remains {
		if remnant.Until.IsZero() {
			out.say("- %s.", remnant.What)
		} else {
			out.say("- %s: until %s at the latest.", remnant.What, remnant.Until.Format(time.DateOnly))
		}
	}
	return explainFailures(receipt.Findings)
}

func printCounts(out *printer, result any, found erasure.Findings, words map[erasure.Action]string) error {
	var counts table
	for _, c := range found.Counts {
		counts.header = []string{"Table", "Column", "Rows", "Action"}
		counts.rows = append(counts.rows, []any{c.Table.Display(), c.Column.Display(), c.Rows, words[c.Action]})
	}
	if err := out.print(result, counts); err != nil {
		return err
	}
	if len(found.Counts) == 0 && len(found.Failures) == 0 {
		out.say("Nothing was found.")
	}
	for _, place := range found.Unsearched {
		out.say("Not searched: %s.", place)
	}
	return nil
}

func explainFailures(found erasure.Findings) error {
	if len(found.Failures) == 0 {
		return nil
	}
	return errors.New("the search is not complete, so mend the following and run the command again:\n" + strings.Join(found.Failures, "\n"))
}
