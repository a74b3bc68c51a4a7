package main

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// auditFlags are those of every question, and of some.
type auditFlags struct {
	audit.Options
	formatFlags
	since, until, asOf string
	address, session   string
}

// auditQuestion is a subcommand. In use, an argument in brackets is optional.
type auditQuestion struct {
	use, short, example string
	// takes names the flags that only some questions have.
	takes string
	ask   func(argument string) (audit.Question, error)
}

var auditQuestions = []auditQuestion{{
	use: "reads DB[.SCHEMA[.OBJECT[.COLUMN]]]", short: "Who read a database, schema, object or column, directly or through a view",
	example: "reads SHOP.RAW.CUSTOMERS.EMAIL --since 2025-01-01", takes: "each", ask: aboutReads,
}, {
	use: "writes DB.SCHEMA.OBJECT[.COLUMN]", short: "Who changed an object or a column, and from what",
	example: "writes SHOP.MARTS.REVENUE --each", takes: "each", ask: aboutWrites,
}, {
	use: "user NAME", short: "One person's logins, queries and objects",
	example: "user AGENCY_CONTRACTOR --live", takes: "each live origin", ask: aboutUser,
}, {
	use: "logins", short: "Failed logins, new addresses, and passwords with no second factor",
	example: "logins --since 2025-01-01 --format csv", takes: "each live origin", ask: always(audit.Logins),
}, {
	use: "grants NAME", short: "Who could reach an object, and what a user, role or share could reach",
	example: "grants SHOP.RAW.CUSTOMERS --as-of 2025-06-30", takes: "as-of", ask: aboutGrants,
}, {
	use: "review", short: "The access review: users and their flags, roles, privileges and changes",
	example: "review --since 2025-04-01 --as-of 2025-06-30", takes: "as-of", ask: always(audit.Review),
}, {
	use: "tag [TAG]", short: "What has a tag, what masks it, and where its data went unprotected",
	example: "tag SHOP.GOVERNANCE.PII", takes: "as-of", ask: aboutTag,
}, {
	use: "exports", short: "Unloads, downloads, data transfers and shares",
	example: "exports --since 2025-01-01 --until 2025-03-31", takes: "live", ask: always(audit.Exports),
}, {
	use: "spend", short: "Credits by month and service, and firn's own",
	example: "spend --json", ask: always(audit.Spend),
}}

func auditCommand(a *app) *cobra.Command {
	var flags auditFlags
	command := &cobra.Command{
		Use:   "audit",
		Short: "Answer an auditor's questions from the archive",
		Long: `Answer a question from the archive, however long ago Snowflake forgot the rows.

Every answer says what period it covers and why it may be incomplete. A DATE is a UTC day, which
--since, --until and --as-of all include; a time is RFC 3339.`,
		Example: "  firn audit " + auditQuestions[0].example + "\n  firn audit " + auditQuestions[4].example,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			var names []string
			for _, question := range command.Commands() {
				names = append(names, question.Name())
			}
			return fmt.Errorf("%q is not a question: ask one of %s", args[0], strings.Join(names, ", "))
		},
	}
	shared := command.PersistentFlags()
	shared.StringVar(&flags.since, "since", "", "start at this `date` or time")
	shared.StringVar(&flags.until, "until", "", "end with this `date`, or at this time")
	flags.addTo(command, shared)
	shared.BoolVar(&flags.SQLOnly, "sql", false, "print the query instead of its rows")
	shared.IntVar(&flags.Limit, "limit", 0, fmt.Sprintf("show at most this many `rows` of each table, or 0 for all (default %d, or %d as CSV or JSON)", tableRows, fileRows))
	for _, question := range auditQuestions {
		command.AddCommand(questionCommand(a, question, &flags))
	}
	return command
}

func questionCommand(a *app, question auditQuestion, flags *auditFlags) *cobra.Command {
	command := &cobra.Command{
		Use: question.use, Short: question.short, Example: "  firn audit " + question.example, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			_, wanted, _ := strings.Cut(question.use, " ")
			if len(args) > min(1, len(wanted)) || len(args) == 0 && wanted != "" && wanted[0] != '[' {
				return fmt.Errorf("write it as: firn audit %s", question.use)
			}
			asked, err := question.ask(strings.Join(args, ""))
			if err != nil {
				return err
			}
			if err := settleAuditFlags(a, flags, command.Flags().Changed); err != nil {
				return err
			}
			session, err := a.session(command.Context(), noEvents)
			if err != nil {
				return err
			}
			env, err := a.env()
			if err != nil {
				return err
			}
			answer, err := audit.Ask(command.Context(), lineage.Reader{Session: session, Env: env, Now: a.now()}, asked, flags.Options)
			if err != nil {
				return err
			}
			return printAnswer(a.printer, answer, flags)
		},
	}
	if strings.Contains(question.takes, "each") {
		command.Flags().BoolVar(&flags.Each, "each", false, "list each statement or login, instead of summing them up")
	}
	if strings.Contains(question.takes, "live") {
		command.Flags().BoolVar(&flags.Live, "live", false, "add the logins and queries that are not archived yet, from INFORMATION_SCHEMA")
	}
	if strings.Contains(question.takes, "origin") {
		command.Flags().StringVar(&flags.address, "address", "", "keep only what came from this IP `address`")
		command.Flags().StringVar(&flags.session, "session", "", "keep only the session with this `id`, and the login that opened it")
	}
	if strings.Contains(question.takes, "as-of") {
		command.Flags().StringVar(&flags.asOf, "as-of", "", "answer for the end of this `date`, or for this time")
	}
	return command
}

const tableRows, fileRows = 200, 100_000

func settleAuditFlags(a *app, flags *auditFlags, given func(flag string) bool) (err error) {
	if err := flags.settle(a, given); err != nil {
		return err
	}
	switch {
	case flags.Limit < 0:
		return errors.New("--limit must be a number of rows, or 0 for all")
	case flags.asOf != "" && flags.until != "":
		return errors.New("--as-of and --until both end the period: give one of them")
	case given("limit"):
	case flags.format == "table":
		flags.Limit = tableRows
	default:
		flags.Limit = fileRows
	}
	if flags.Origin, err = parseOrigin(flags, given); err != nil {
		return err
	}
	flags.Period, err = ledger.ParsePeriod(flags.since, flags.until+flags.asOf)
	return err
}

func parseOrigin(flags *auditFlags, given func(flag string) bool) (origin audit.Origin, err error) {
	if given("address") {
		if origin.Address, err = netip.ParseAddr(flags.address); err != nil {
			return origin, fmt.Errorf("--address %q is not an IP address: write one such as 192.0.2.7", flags.address)
		}
	}
	if given("session") {
		if origin.Session, err = strconv.ParseUint(flags.session, 10, 64); err != nil || origin.Session == 0 {
			return origin, fmt.Errorf("--session %q is not a session's id: take the number from SESSION_ID in `firn audit user`", flags.session)
		}
	}
	return origin, nil
}

func always(question func() audit.Question) func(string) (audit.Question, error) {
	return func(string) (audit.Question, error) { return question(), nil }
}

func aboutReads(name string) (audit.Question, error) {
	var path config.Path
	err := path.UnmarshalText([]byte(name))
	return audit.Reads(path), err
}

func aboutWrites(name string) (audit.Question, error) {
	var path config.Path
	err := path.UnmarshalText([]byte(name))
	if err == nil && path.Name.Object == "" {
		err = fmt.Errorf("%s is not a full name: write DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN", name)
	}
	return audit.Writes(path), err
}

func aboutGrants(name string) (audit.Question, error) {
	var path config.Path
	err := path.UnmarshalText([]byte(name))
	if err == nil && path.Column != "" {
		err = fmt.Errorf("privileges are not granted on columns: ask about %s", path.Name.Display())
	}
	return audit.Grants(path), err
}

func aboutUser(name string) (audit.Question, error) {
	if strings.TrimSpace(name) == "" {
		return audit.Question{}, errors.New("the user's name is empty")
	}
	return audit.User(name), nil
}

func aboutTag(name string) (audit.Question, error) {
	var tag sqltext.Name
	err := tag.UnmarshalText([]byte(name))
	return audit.Tag(tag), err
}
