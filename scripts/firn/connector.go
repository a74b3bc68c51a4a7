package main

import (
	"context"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"

	"firn/scripts/sandbox"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// connector reaches an environment's functions, Snowflake account and AWS account, whether they are deployed or in
// the sandbox. It opens only what a command asks for.
type connector struct {
	out      *printer
	settings *workspace

	sandbox  *sandbox.Sandbox
	person   *snowflake.Person
	sessions []*snowflake.Session
}

// target returns the environment, and its sandbox if it is local.
func (c *connector) target(ctx context.Context) (*config.Env, *sandbox.Sandbox, error) {
	env, err := c.settings.env()
	if err != nil || env.Name != config.Local || c.sandbox != nil {
		return env, c.sandbox, err
	}
	dir := filepath.Join(filepath.Dir(c.settings.configPath), sandbox.Folder)
	c.sandbox, err = sandbox.Open(ctx, env, sandbox.Options{
		Dir: dir, Now: c.settings.now, Progress: c.out.progress.Show, Waiting: c.waitingFor(dir),
	})
	return env, c.sandbox, err
}

func (c *connector) waitingFor(dir string) func() {
	return func() { c.out.warn("Another firn command is using %s; waiting for it to finish.", dir) }
}

// invoke has a function do the work, so that it runs as its own role and under its lease.
func (c *connector) invoke(ctx context.Context, function config.Function, request, response any) error {
	env, local, err := c.target(ctx)
	switch {
	case err != nil:
		return err
	case local != nil:
		return local.Invoke(ctx, function, request, response)
	default:
		return c.remoteInvoke(ctx, env, function, request, response)
	}
}

// session signs the person in, for statements that firn wrote. It is closed when
// the command ends.
func (c *connector) session(ctx context.Context, need access) (*snowflake.Session, error) {
	return c.taggedSession(ctx, "firn:"+c.settings.envName+":command", need)
}

func (c *connector) taggedSession(ctx context.Context, tag string, need access) (session *snowflake.Session, err error) {
	env, local, err := c.target(ctx)
	switch {
	case err != nil:
	case local != nil:
		session, err = local.Connect(ctx, tag)
	default:
		session, err = c.remoteSession(ctx, env, tag, need.roles(env)...)
	}
	if err == nil {
		c.sessions = append(c.sessions, session)
	}
	return session, err
}

// aws returns the person's access to the environment's AWS account.
func (c *connector) aws(ctx context.Context) (aws.Config, error) {
	env, local, err := c.target(ctx)
	switch {
	case err != nil:
		return aws.Config{}, err
	case local != nil:
		return local.Cloud.Config("person"), nil
	default:
		return c.remoteAWS(ctx, env)
	}
}

func (c *connector) close() error {
	c.out.progress.Clear()
	for _, session := range c.sessions {
		session.Close()
	}
	if c.sandbox == nil {
		return nil
	}
	return c.sandbox.Close()
}

// stateBucket opens the run records with the person's own access.
func (c *connector) stateBucket(ctx context.Context) (*config.Env, *store.Store, error) {
	env, err := c.settings.env()
	if err != nil {
		return nil, nil, err
	}
	cloud, err := c.aws(ctx)
	return env, store.New(cloud, env.StateBucket()), err
}
