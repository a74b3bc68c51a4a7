package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// trialTime is the most that a function's trials may keep the warehouse running.
const trialTime = 8 * time.Minute

// Trial takes a few rows through a job's own code, in a scratch schema, to test on a real account what firn assumes of Snowflake.
type Trial struct {
	Name string
	// Assumes completes the sentence "firn assumes that".
	Assumes string
	// Jobs is the piece of firn.yaml that the trial runs under.
	Jobs string
	Do   func(ctx context.Context, s *Scratch) error
}

// A trial returns these when its assumption is not to blame.
var (
	ErrNothingToTry = errors.New("there is nothing to try yet")
	ErrNotSetUp     = errors.New("a stage or a bucket cannot be used")
)

// Scratch is what a trial works with.
type Scratch struct {
	// Run has the trial's settings. Its tasks take no lease, keep no record and send no alert.
	Run     *Run
	Session *snowflake.Session
	Schema  sqltext.Name
}

// Exec runs statements that are separated by semicolons. In them, {scratch} stands for the schema.
func (s *Scratch) Exec(ctx context.Context, script string) error {
	for _, statement := range sqltext.SplitScript(s.Fill(script)) {
		if _, err := s.Session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Fill puts the schema in place of {scratch}.
func (s *Scratch) Fill(statement string) string {
	return strings.ReplaceAll(statement, "{scratch}", s.Schema.String())
}

// Expect compares a query's rows, each written with | between its cells.
func (s *Scratch) Expect(ctx context.Context, query string, want ...string) error {
	table, err := s.Session.Query(ctx, s.Fill(query))
	if err != nil {
		return err
	}
	var got []string
	for _, row := range table.Rows {
		got = append(got, strings.Join(cellTexts(row), "|"))
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s gave %q, and not %q", strings.Join(strings.Fields(s.Fill(query)), " "), got, want)
	}
	return nil
}

func cellTexts(row []any) (texts []string) {
	for _, value := range row {
		switch v := value.(type) {
		case nil:
			texts = append(texts, "NULL")
		case time.Time:
			texts = append(texts, v.Format(time.RFC3339Nano))
		default:
			texts = append(texts, fmt.Sprint(v))
		}
	}
	return texts
}

// scratchGrants lists what a function needs in its scratch schema: what it may create anywhere else.
func scratchGrants(scratch sqltext.Name, grants []snowflake.Grant) (same []snowflake.Grant) {
	for _, grant := range grants {
		if grant.On == "SCHEMA" && strings.HasPrefix(grant.Privilege, "CREATE ") {
			same = append(same, snowflake.Grant{Privilege: grant.Privilege, On: grant.On, Name: scratch})
		}
	}
	return same
}

// runTrials holds a lease, since two doctors would drop each other's tables.
func runTrials(ctx context.Context, run *Run, trials []Trial) (findings []Finding) {
	budget := min(trialTime, TimeLeft(ctx)-2*windDown)
	lease, err := run.Store.Acquire(ctx, string(run.Function)+".trials", run.ID, run.Now(), run.Now().Add(budget+LeaseMargin))
	if _, busy := errors.AsType[*store.BusyError](err); busy {
		return []Finding{{Link: "trials", Status: LinkWarn, Detail: "another doctor is running them", Fix: "try again later"}}
	} else if err != nil {
		return []Finding{Tried("trials", err, "try again")}
	}

	scratch := run.Env.ScratchSchema(run.Function)
	err = emptySchema(ctx, run, scratch) // of what a doctor that was killed left behind
	if err == nil {
		working, cancel := context.WithTimeout(ctx, budget)
		defer cancel()
		for _, trial := range trials {
			if err := trial.run(working, run); !errors.Is(err, ErrNothingToTry) {
				findings = append(findings, trial.judge(run.Env, err))
			}
		}
		err = emptySchema(ctx, run, scratch)
	}
	if err := errors.Join(err, run.Store.Release(ctx, lease)); err != nil {
		findings = append(findings, Tried("empty "+scratch.Display(), err, "run the doctor again, or drop that schema's tables yourself"))
	}
	return findings
}

func (t Trial) run(ctx context.Context, run *Run) error {
	env, err := run.Env.ForTrial(run.Function, t.Jobs)
	if err != nil {
		return err
	}
	trial := *run
	trial.Env = env
	trial.Trial = true
	trial.Progress = func(string, int, int) {}
	trial.sessions = &sessions{}
	defer trial.sessions.close()
	session, err := trial.Connect(ctx)
	if err == nil {
		err = t.Do(ctx, &Scratch{Run: &trial, Session: session, Schema: env.ScratchSchema(run.Function)})
	}
	if err != nil {
		return errors.Join(err, ctx.Err())
	}
	return nil
}

// judge blames the assumption only for a failure that would come again.
func (t Trial) judge(env *config.Env, err error) Finding {
	finding := Finding{Link: "trial: " + t.Name, Status: LinkOK, Assumption: t.Assumes}
	switch {
	case err == nil:
	case passing(err) || snowflake.StopsRun(err):
		finding.Status = LinkWarn
		finding.Detail = "the trial did not finish: " + err.Error()
		finding.Fix = "try again later"
	case errors.Is(err, ErrNotSetUp):
		finding.Status = LinkFail
		finding.Detail = err.Error()
		finding.Fix = fmt.Sprintf("run `firn setup --env %s --apply`, then `%s`", env.Name, Redeploy(env))
	default:
		finding.Status = LinkFail
		finding.Detail = fmt.Sprintf("firn assumes that %s. On this account: %v", t.Assumes, err)
		finding.Fix = "no setting mends this. Report it to firn's maintainers with this output, and do not rely on that feature meanwhile"
	}
	return finding
}

func emptySchema(ctx context.Context, run *Run, schema sqltext.Name) error {
	session, err := run.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	drops, err := snowflake.Collect(ctx, session, func(row snowflake.Row) string {
		name := schema.With(sqltext.Ident(row.Text("name")))
		if row.Text("kind") == "VIEW" {
			return "DROP VIEW IF EXISTS " + name.String()
		}
		return "DROP TABLE IF EXISTS " + name.String()
	}, "SHOW OBJECTS IN SCHEMA "+schema.String())
	for _, drop := range drops {
		if err == nil {
			_, err = session.Exec(ctx, drop)
		}
	}
	return err
}
