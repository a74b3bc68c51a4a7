package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"firn/scripts/sandbox"
)

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"firn": main})
}

// suite cleans up after the tests, since testscript.Main exits and does not return.
type suite struct{ *testing.M }

func (s suite) Run() int {
	defer func() { _ = os.RemoveAll(demoHome) }()
	return s.M.Run()
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams("testdata"))
}

// scriptParams runs a folder's txtar files. In them $TESTDATA is that folder,
// "status N command…" is exec with an exact exit status, and "demo" gives the result of the tests' one run of firn demo.
func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Setenv(sandbox.TraceVariable, os.Getenv(sandbox.TraceVariable))
			testdata, err := filepath.Abs(dir)
			env.Setenv("TESTDATA", testdata)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "demo": playDemo},
	}
}

func expectStatus(script *testscript.TestScript, _ bool, args []string) {
	if status := exitStatus(script, args[1], args[2:]...); strconv.Itoa(status) != args[0] {
		script.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func exitStatus(script *testscript.TestScript, command string, args ...string) int {
	err := script.Exec(command, args...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	}
	script.Check(err)
	return 0
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	for commands := rootCommand(newApp(io.Discard, io.Discard)).Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		if command := commands[0]; command.Short == "" || command.Runnable() && command.Example == "" {
			t.Errorf("%s lacks a summary or an example", command.CommandPath())
		}
	}
}
