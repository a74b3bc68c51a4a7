// Command firn sets up Snowflake, starts any job by hand and reads what the jobs keep.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"firn/shared/config"
)

// A command returns these when its output already says why.
var (
	errFound      = errors.New("found something")           // exit status 1
	errIncomplete = errors.New("could not do all its work") // exit status 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second interrupt ends it at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	a := newApp(stdout, stderr)
	root := rootCommand(a)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetArgs(keepSQLComments(args))

	err := root.ExecuteContext(ctx)
	if closeErr := a.close(); closeErr != nil {
		a.warn("firn: %v", closeErr)
		status = 2
	}
	_, mistakes := errors.AsType[config.Mistakes](err)
	switch {
	case err == nil:
		return status
	case errors.Is(err, errIncomplete):
	case errors.Is(err, errFound):
		return max(status, 1)
	case mistakes:
		a.warn("%v", err) // as a compiler prints them, for editors to follow
	default:
		a.warn("firn: %v", err)
	}
	return 2
}

// keepSQLComments stops SQL that starts with a comment from being read as a flag.
func keepSQLComments(args []string) []string {
	kept := make([]string, len(args))
	for i, arg := range args {
		if kept[i] = arg; strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") {
			kept[i] = " " + arg
		}
	}
	return kept
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "firn",
		Short: "Archive ACCOUNT_USAGE, check data quality and load event files, for Snowflake",
		Long: `firn looks after a Snowflake account with three AWS Lambda functions. This command
sets them up, starts any of them by hand, and reads what they keep.

Without --env it works on "local": a sandbox in .firn/ that needs no account.

Exit status: 0 all is well, 1 it ran and found something, 2 it could not do all its work.`,
		Example:       "  firn demo\n  firn load web events.ndjson\n  firn sql \"SELECT COUNT(*) FROM EVENTS\"\n  firn check --env prod",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return errors.New(err.Error() + "; see " + command.CommandPath() + " --help")
	})
	a.flags = root.PersistentFlags()
	a.flags.StringVar(&a.configPath, "config", "firn.yaml", "the configuration `file`")
	a.flags.StringVar(&a.envName, "env", config.Local, "the `environment` to work on")
	a.flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml")
	_ = root.RegisterFlagCompletionFunc("env", a.completeEnvironments)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Start here", demoCommand(a), initCommand(a), importCommand(a), validateCommand(a),
		schemaCommand(a), sqlCommand(a), versionCommand(a))
	group("Archive", archiveCommand(a), verifyCommand(a), exportCommand(a), eraseCommand(a))
	group("Ask the archive", impactCommand(a), lineageCommand(a), auditCommand(a))
	group("Load", loadCommand(a), sendCommand(a), sweepCommand(a), quarantineCommand(a), replayCommand(a),
		retractCommand(a), reloadCommand(a), retypeCommand(a))
	group("Check", checkCommand(a), backtestCommand(a), dmfCommand(a))
	group("Operate", setupCommand(a), doctorCommand(a), statusCommand(a), reportCommand(a),
		pauseCommand(a), resumeCommand(a), tickCommand(a))
	return root
}
