package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/pflag"

	"firn/scripts/console"
	"firn/scripts/sandbox"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
)

// nowVariable sets the clock, in the environment local alone.
const nowVariable = "FIRN_NOW"

// app is what the commands share. It opens only what a command asks for.
type app struct {
	stdout, stderr io.Writer
	progress       *console.Progress

	flags      *pflag.FlagSet
	configPath string
	envName    string
	json       bool

	config   *config.File
	fixedNow time.Time
	sandbox  *sandbox.Sandbox
	person   *snowflake.Person
	sessions []*snowflake.Session
}

// file reads the configuration. local works without one.
func (a *app) file() (file *config.File, err error) {
	if a.config != nil {
		return a.config, nil
	}
	a.config, err = config.Read(a.configPath, catalogue.Views())
	if !errors.Is(err, fs.ErrNotExist) {
		return a.config, err
	}
	if a.flags.Changed("config") || a.envName != config.Local {
		return nil, fmt.Errorf("%s does not exist: name another file with --config, or write one with `firn init`", a.configPath)
	}
	a.config, err = config.Parse(a.configPath, nil, catalogue.Views())
	return a.config, err
}

// env returns the environment that --env names.
func (a *app) env() (*config.Env, error) {
	file, err := a.file()
	if err != nil {
		return nil, err
	}
	if a.envName == config.Local {
		if err := a.readClock(); err != nil {
			return nil, err
		}
	}
	return file.Env(a.envName)
}

func (a *app) readClock() (err error) {
	if text := os.Getenv(nowVariable); text != "" {
		if a.fixedNow, err = time.Parse(time.RFC3339, text); err != nil {
			return fmt.Errorf("%s=%s is not a time in RFC 3339: write it as 2026-01-31T09:00:00Z", nowVariable, text)
		}
	}
	return nil
}

// now is firn's clock, once env has been called.
func (a *app) now() time.Time {
	if a.fixedNow.IsZero() {
		return time.Now().UTC()
	}
	return a.fixedNow.UTC()
}

// target returns the environment, and its sandbox if it is local.
func (a *app) target(ctx context.Context) (*config.Env, *sandbox.Sandbox, error) {
	env, err := a.env()
	if err != nil || env.Name != config.Local || a.sandbox != nil {
		return env, a.sandbox, err
	}
	dir := filepath.Join(filepath.Dir(a.configPath), sandbox.Folder)
	a.sandbox, err = sandbox.Open(ctx, env, sandbox.Options{Dir: dir, Now: a.now, Progress: a.progress.Show, Waiting: a.waitingFor(dir)})
	return env, a.sandbox, err
}

func (a *app) waitingFor(dir string) func() {
	return func() { a.warn("Another firn command is using %s; waiting for it to finish.", dir) }
}

// invoke has a function do the work, so that it runs as its own role and under its lease.
func (a *app) invoke(ctx context.Context, function config.Function, request, response any) error {
	env, local, err := a.target(ctx)
	switch {
	case err != nil:
		return err
	case local != nil:
		return local.Invoke(ctx, function, request, response)
	default:
		return a.remoteInvoke(ctx, env, function, request, response)
	}
}

// session signs the person in, for statements that firn wrote. It is closed when
// the command ends.
func (a *app) session(ctx context.Context, need access) (*snowflake.Session, error) {
	return a.taggedSession(ctx, "firn:"+a.envName+":command", need)
}

func (a *app) taggedSession(ctx context.Context, tag string, need access) (session *snowflake.Session, err error) {
	env, local, err := a.target(ctx)
	switch {
	case err != nil:
	case local != nil:
		session, err = local.Connect(ctx, tag)
	default:
		session, err = a.remoteSession(ctx, env, tag, need.roles(env)...)
	}
	if err == nil {
		a.sessions = append(a.sessions, session)
	}
	return session, err
}

// aws returns the person's access to the environment's AWS account.
func (a *app) aws(ctx context.Context) (aws.Config, error) {
	env, local, err := a.target(ctx)
	switch {
	case err != nil:
		return aws.Config{}, err
	case local != nil:
		return local.Cloud.Config("person"), nil
	default:
		return a.remoteAWS(ctx, env)
	}
}

func (a *app) close() error {
	a.progress.Clear()
	for _, session := range a.sessions {
		session.Close()
	}
	if a.sandbox == nil {
		return nil
	}
	return a.sandbox.Close()
}
