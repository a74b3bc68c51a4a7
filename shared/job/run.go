// Package job is what the three functions share: what a run is handed, its
// deadline, its lease, its record and its alerts.
package job

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

const (
	// Timeout is the functions' Lambda timeout.
	Timeout = 15 * time.Minute
	// Tick is how often Scheduler invokes each function.
	Tick = 5 * time.Minute
	// MaxReply is the most bytes that Lambda lets a function answer with.
	MaxReply = 6 << 20
)

// Host is what differs between the places where a function can run.
type Host struct {
	Env *config.Env
	AWS aws.Config
	// Now is firn's clock. Deadlines follow the real one.
	Now func() time.Time
	// Output receives log lines and metrics, as JSON.
	Output io.Writer
	// Progress, if set, is told how far a long piece of work has come.
	Progress func(what string, done, total int)
}

// Run is what one invocation of a function works with. It is safe for
// concurrent use.
type Run struct {
	Host
	Function config.Function
	// ID is the invocation's request id.
	ID    string
	Store *store.Store
	Log   *slog.Logger
	// Trial is set during the doctor's trials, which must leave the real jobs' records, files and evidence alone.
	Trial bool

	alerts     *alert.Sender
	credential func() (snowflake.Credential, error)
	metrics    *metrics
	sessions   *sessions
}

func newRun(ctx context.Context, host Host, function config.Function, id string) *Run {
	if host.Progress == nil {
		host.Progress = func(string, int, int) {}
	}
	run := &Run{
		Host: host, Function: function, ID: id,
		Store:    store.New(host.AWS, host.Env.StateBucket()),
		Log:      slog.New(slog.NewJSONHandler(host.Output, nil)).With("env", host.Env.Name, "function", function, "run", id),
		alerts:   alert.NewSender(host.Env, host.AWS),
		metrics:  newMetrics(),
		sessions: &sessions{},
	}
	run.credential = sync.OnceValues(func() (snowflake.Credential, error) { return run.readCredential(ctx) })
	return run
}

// Connect opens a Snowflake session as the function's own user and role. A
// writer calls it inside Task.Work, after the lease: an older session may not
// see the last writer's commit. It is closed when that work ends, if not before.
func (r *Run) Connect(ctx context.Context) (*snowflake.Session, error) {
	options, err := r.sessionOptions()
	if err != nil {
		return nil, err
	}
	session, err := snowflake.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	r.sessions.Lock()
	defer r.sessions.Unlock()
	r.sessions.opened = append(r.sessions.opened, session)
	return session, nil
}

type sessions struct {
	sync.Mutex
	opened []*snowflake.Session
}

// close logs all out, and reports whether any has a COMMIT that may yet arrive.
func (s *sessions) close() (commitUnknown bool) {
	var closing sync.WaitGroup
	for _, session := range s.opened {
		closing.Go(session.Close)
		commitUnknown = commitUnknown || session.CommitUnknown()
	}
	closing.Wait()
	return commitUnknown
}

// TimeLeft returns how long the work under ctx may still take.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return Timeout
}
