package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"firn/scripts/demo"
	"firn/shared/config"
)

var (
	codeBlock      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	promptedLine   = regexp.MustCompile(`(?m)^ *\$ ((?:.*\\\n)*.*)`)
	expectedStatus = regexp.MustCompile(`\bexits (\d)`)
)

// TestDocumentedCommandsRun follows each page's sh and console blocks from top to bottom, in a copy of the demo's
// folder that also has events/. The sections of the page's latest yaml block replace those of the demo's firn.yaml.
//
// A firn command must exit 0, or as its comment says: "# exits 1". One with another --env than local is only parsed,
// and no other program is started.
func TestDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	if _, err := runDemo(); err != nil {
		t.Fatal(err)
	}
	var ran atomic.Int32
	t.Cleanup(func() {
		if ran.Load() == 0 {
			t.Error("no command was run")
		}
	})
	for path, text := range manual(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := &reader{t: t, demo: demoFolder(), ran: &ran}
			for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
				r.read(block[1], block[2])
			}
		})
	}
}

// reader follows one page.
type reader struct {
	t    *testing.T
	demo string
	ran  *atomic.Int32

	shell    *interp.Runner
	dir      string
	settings string // the page's latest
	want     string // the exit status of the line in hand
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) read(language, text string) {
	switch language {
	case "yaml":
		r.settings = text
	case "console":
		for _, line := range promptedLine.FindAllStringSubmatch(text, -1) {
			r.read("sh", line[1])
		}
	case "sh", "bash", "shell":
		script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
		r.must(err)
		r.prepare()
		for _, line := range script.Stmts {
			r.want = "0"
			for _, comment := range line.Comments {
				if match := expectedStatus.FindStringSubmatch(comment.Text); match != nil {
					r.want = match[1]
				}
			}
			r.must(r.shell.Run(r.t.Context(), line))
		}
	}
}

// prepare makes the page's folder if need be, and writes its firn.yaml.
func (r *reader) prepare() {
	if r.shell == nil {
		r.dir = r.t.TempDir()
		r.must(os.CopyFS(r.dir, os.DirFS(r.demo)))
		r.must(os.CopyFS(filepath.Join(r.dir, "events"), os.DirFS("../../events")))
		r.must(os.CopyFS(filepath.Join(r.dir, "target"), os.DirFS("../importer/dbt/testdata")))
		r.must(os.WriteFile(filepath.Join(r.dir, "orders-per-hour.csv"), []byte("2026-03-01 00:00,40\n2026-03-01 01:00,42\n"), 0o600))
		r.must(os.Symlink(".", filepath.Join(r.dir, demo.Folder)))
		var err error
		r.shell, err = interp.New(interp.Dir(r.dir), interp.Env(expand.ListEnviron(append(os.Environ(), "HOME="+r.dir)...)),
			interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.exec }))
		r.must(err)
	}
	var sections, own map[string]yaml.Node
	text, err := os.ReadFile(filepath.Join(r.demo, "firn.yaml"))
	r.must(errors.Join(err, yaml.Unmarshal(text, &sections), yaml.Unmarshal([]byte(r.settings), &own)))
	maps.Copy(sections, own)
	text, err = yaml.Marshal(sections)
	r.must(errors.Join(err, os.WriteFile(filepath.Join(r.dir, "firn.yaml"), text, 0o600)))
}

// exec stands in for every program that a line starts.
func (r *reader) exec(ctx context.Context, args []string) error {
	shell := interp.HandlerCtx(ctx)
	if len(args) == 2 && args[0] == "mkdir" {
		return os.Mkdir(filepath.Join(shell.Dir, args[1]), 0o700)
	}
	if path.Base(args[0]) != "firn" {
		if shell.Stdin != nil { // as cat would, which serves here-documents and pipes
			_, _ = io.Copy(shell.Stdout, shell.Stdin)
		}
		return nil
	}
	local, err := parseCommand(args[1:])
	if err != nil {
		r.t.Errorf("%s: %v", strings.Join(args, " "), err)
	}
	if !local || slices.Equal(args[1:], []string{"demo"}) { // which has just run
		return nil
	}
	var output bytes.Buffer
	command := exec.CommandContext(ctx, "firn", args[1:]...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = shell.Dir, shell.Stdin, shell.Stdout, &output
	for name, variable := range shell.Env.Each {
		if variable.Exported {
			command.Env = append(command.Env, name+"="+variable.String())
		}
	}
	err = command.Run()
	if r.ran.Add(1); fmt.Sprint(command.ProcessState.ExitCode()) != r.want {
		r.t.Errorf("%s: %v, want %s (or a comment such as \"# exits 1\")\n%s", strings.Join(args, " "), command.ProcessState, r.want, &output)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil
	}
	return err
}

func findCommand(args []string) (*app, *cobra.Command, []string, error) {
	a := newApp(io.Discard, io.Discard)
	root := rootCommand(a)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	command, rest, err := root.Find(args)
	command.InitDefaultHelpFlag()
	return a, command, rest, err
}

// parseCommand does all that comes before a command's work, and reports whether that needs no account.
func parseCommand(args []string) (local bool, err error) {
	a, command, rest, err := findCommand(args)
	if err == nil {
		err = command.ParseFlags(rest)
	}
	if err == nil && !command.Flags().Changed("help") {
		err = errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
	}
	return err == nil && a.envName == config.Local, err
}

// Commands in running text stand with placeholders, or with no arguments or subcommand.
func TestMentionedCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	mention, flag := regexp.MustCompile("`(?:bin/)?firn ([a-z][^`]*)`"), regexp.MustCompile(`[ \[]--([a-z-]+)`)
	for path, text := range manual(t) {
		for _, match := range mention.FindAllStringSubmatch(text, -1) {
			_, command, _, err := findCommand(strings.Fields(match[1]))
			if err != nil {
				t.Errorf("%s has %s: %v", path, match[0], err)
			}
			for _, name := range flag.FindAllStringSubmatch(match[1], -1) {
				takes := func(c *cobra.Command) bool { return c.Flag(name[1]) != nil }
				if !takes(command) && !slices.ContainsFunc(command.Commands(), takes) {
					t.Errorf("%s has %s, which takes no --%s", path, match[0], name[1])
				}
			}
		}
	}
}
