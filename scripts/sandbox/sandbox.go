// Package sandbox is the environment `local`: a Snowflake account and an AWS
// account on loopback, with the three functions running in process against them.
//
// The functions do not know. They reach it through the real driver and SDK, as
// their own users and roles, in an account that `firn setup`'s own SQL prepared.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	archiver "firn/functions/archiver/handler"
	checker "firn/functions/checker/handler"
	loader "firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/engine"
	"firn/scripts/sandbox/google"
	"firn/scripts/sandbox/wire"
	"firn/scripts/setup"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// Functions returns the three functions.
func Functions() []job.Function {
	return []job.Function{archiver.Function(), checker.Function(), loader.Function()}
}

// Options configures a Sandbox.
type Options struct {
	// Dir is the folder in which the data lasts. If it is empty, nothing is kept.
	Dir string
	Now func() time.Time
	// Output receives the functions' logs. If it is nil they are dropped.
	Output io.Writer
	// Progress is passed on to the functions.
	Progress func(what string, done, total int)
	// Waiting is called if another process is using Dir.
	Waiting func()
	// Threads limits those that work on one statement. Zero means one for each core.
	Threads int
	// Backend, if set, runs the statements in place of the sandbox's own engine.
	Backend func(stages engine.Files) wire.Backend
}

// Sandbox is a running local environment.
type Sandbox struct {
	// Env is the configuration, with its account and sign-in pointing here.
	Env       *config.Env
	Snowflake *wire.Server
	Cloud     *cloud.Cloud
	Google    *google.Cloud

	options Options
	secret  string
	closers []func() error
}

// Open starts a sandbox, and sets it up for the environment.
func Open(ctx context.Context, env *config.Env, options Options) (_ *Sandbox, err error) {
	s := &Sandbox{options: options, secret: "firn-" + rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	addToTrace, err := s.startTrace()
	if err != nil {
		return nil, err
	}
	var database, objects string
	if options.Dir != "" {
		release, err := Claim(ctx, options.Dir, options.Waiting)
		if err != nil {
			return nil, err
		}
		s.closers = append(s.closers, release)
		if err := prepareFolder(options.Dir); err != nil {
			return nil, err
		}
		database, objects = filepath.Join(options.Dir, databaseFile), filepath.Join(options.Dir, "s3")
	}
	if err := s.startCloud(ctx, env, objects); err != nil {
		return nil, err
	}
	backend, err := s.openBackend(ctx, database)
	if err != nil {
		return nil, err
	}
	if s.Snowflake, err = wire.Start(ctx, backend, addToTrace); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.Snowflake.Close)
	return s, s.Configure(ctx, env)
}

func (s *Sandbox) openBackend(ctx context.Context, database string) (wire.Backend, error) {
	stages := anyStage{stageFiles{store.New(s.Cloud.Config("snowflake"), "").Client}, s.Google}
	if s.options.Backend != nil {
		return s.options.Backend(stages), nil
	}
	account, err := engine.Open(ctx, engine.Options{Path: database, Now: s.options.Now, Files: stages, Threads: s.options.Threads})
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, account.Close)
	return func(ctx context.Context, login engine.Login) (wire.Session, error) {
		return account.Connect(ctx, login)
	}, nil
}

func (s *Sandbox) startCloud(ctx context.Context, env *config.Env, dir string) (err error) {
	buckets := []cloud.Bucket{
		{Name: env.LandingBucket(), Versioned: true, Notify: env.Queue()},
		// No run outlives the process, so neither should its lease.
		{Name: env.StateBucket(), Transient: []string{store.LeasePrefix, config.StagePrefix, config.UnloadPrefix}},
		{Name: env.EvidenceBucket(), Versioned: true},
	}
	for _, name := range env.ExistingBuckets() {
		buckets = append(buckets, cloud.Bucket{Name: name, Notify: env.Queue(), Bridged: true})
	}
	s.Cloud, err = cloud.Start(ctx, cloud.Options{
		Buckets: buckets,
		Topics:  []string{env.Topic()},
		Dir:     dir, Now: s.options.Now,
	})
	if err != nil {
		return err
	}
	s.Google = google.Start()
	s.closers = append(s.closers, s.Cloud.Close, s.Google.Close)
	_, err = secretsmanager.NewFromConfig(s.Cloud.Config("sandbox")).CreateSecret(ctx,
		&secretsmanager.CreateSecretInput{Name: &s.secret, SecretString: aws.String("unchecked")})
	return err
}

// Configure does for a changed configuration what `firn setup` and a deployment
// would. The names of the AWS resources must stay the same.
func (s *Sandbox) Configure(ctx context.Context, env *config.Env) error {
	local := *env
	local.Snowflake.Account, local.Snowflake.Host, local.Snowflake.Port = "sandbox", s.Snowflake.Host, s.Snowflake.Port
	local.Snowflake.Auth = config.Auth{Method: config.AuthPassword, Secret: s.secret}
	local.Quality.Role = engine.Reader
	s.Env = &local
	if err := errors.Join(s.Cloud.AddQueues(ctx, env.Queues()), s.redirectGoogle(ctx)); err != nil {
		return err
	}

	statements := setup.Statements(s.Env, Functions())
	return s.unlessApplied(statements, func() error {
		session, err := s.Connect(ctx, "firn:"+env.Name+":setup")
		if err != nil {
			return err
		}
		defer session.Close()
		for _, statement := range statements {
			// A grant may name a view or a reader that is yet to be typed in.
			if _, err := session.Exec(ctx, statement); err != nil && (!snowflake.NotFound(err) || !strings.HasPrefix(statement, "GRANT")) {
				return fmt.Errorf("set up the sandbox: %s: %w", statement, err)
			}
		}
		return nil
	})
}

// Connect opens a person's session, which may do anything. Its statements are
// firn's own if the tag starts with "firn:".
func (s *Sandbox) Connect(ctx context.Context, tag string) (*snowflake.Session, error) {
	settings := s.Env.Snowflake
	return snowflake.Open(ctx, snowflake.Options{
		Account: settings.Account, Host: settings.Host, Port: settings.Port,
		User: engine.Admin, Credential: snowflake.Password("unchecked"),
		Warehouse: settings.Warehouse, DB: settings.DB, Schema: settings.Schema, Tag: tag,
	})
}

// IsOwn reports whether firn, and not a person or a test, wrote a statement.
func IsOwn(statement wire.Statement) bool { return strings.HasPrefix(statement.Tag, "firn:") }

// Close stops the sandbox. What is committed is already in its folder.
func (s *Sandbox) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
