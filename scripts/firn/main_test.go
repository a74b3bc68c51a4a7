package main

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"firn/scripts/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firn": main})
}

// TestScripts runs testdata/*.txtar. There, "status N command…" is exec with an
// exact exit status.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Setenv(sandbox.TraceVariable, os.Getenv(sandbox.TraceVariable))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus},
	})
}

func expectStatus(script *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := script.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec returns it bare
		if !ok {
			script.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		script.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	for commands := (&app{}).rootCommand().Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		if command := commands[0]; command.Short == "" || command.Runnable() && command.Example == "" {
			t.Errorf("%s lacks a summary or an example", command.CommandPath())
		}
	}
}
