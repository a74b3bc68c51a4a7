package quality

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// batchSize is how many tables are stored in one transaction, and so the most work that a crash can waste.
const batchSize = 100

// maxSessions is how many statements a warehouse runs at once by default. Filling it keeps it awake for less long.
const maxSessions = 8

// A pass is one run over the rules that are due.
type pass struct {
	Checker
	run     *job.Run
	record  *job.Record[State]
	manual  bool
	id      string
	started time.Time
	pool    *snowflake.Pool
	// No table is begun after lastStart, by firn's clock, so that each has minutes to itself. None goes on after
	// lastScan, by the real one, so that its results can be stored.
	lastStart, lastScan time.Time
}

func newPass(c Checker, run *job.Run, record *job.Record[State], manual bool) *pass {
	return &pass{
		Checker: c, run: run, record: record, manual: manual,
		id: rand.Text(), started: run.Now(), pool: &snowflake.Pool{Connect: run.Connect},
	}
}

// eachTable works on the tables side by side. It fails only when no session can be had.
func (p *pass) eachTable(ctx context.Context, tables []*table, work func(context.Context, *snowflake.Session, *table)) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(maxSessions)
	for _, t := range tables {
		group.Go(func() error {
			if err := failed.Err(); err != nil { // a refused sign-in, repeated, would lock the user out
				return err
			}
			return p.pool.With(ctx, func(session *snowflake.Session) error {
				work(snowflake.WithItem(ctx, t.label), session, t)
				return nil
			})
		})
	}
	return group.Wait()
}

func (p *pass) now() time.Time { return p.run.Now().Truncate(time.Second) }

func (p *pass) store(session *snowflake.Session) store {
	return store{session, p.run.Env.Schema(schemaName)}
}

func (p *pass) work(ctx context.Context, only []config.TablePattern) ([]Result, error) {
	left := job.TimeLeft(ctx)
	p.lastStart, p.lastScan = p.started.Add(left/2), time.Now().Add(left*9/10)

	var tables, retired []*table
	err := p.pool.With(ctx, func(session *snowflake.Session) (err error) {
		if tables, retired, err = p.survey(ctx, session); err != nil {
			return err
		}
		return session.Migrate(ctx, Migrations(p.run.Env))
	})
	if err != nil {
		return nil, err
	}
	p.forgetAlerts(slices.Concat(tables, retired))

	due := p.choose(tables, only)
	var failure error
	done := 0
	for some := range slices.Chunk(due, batchSize) {
		b := &batch{pass: p, tables: some}
		if err := b.check(ctx); err != nil {
			return p.results(due[:done], nil), err
		}
		done, failure = done+len(some), cmp.Or(failure, b.failure())
		p.run.Progress("tables", done, len(due))
		if snowflake.StopsRun(failure) || p.now().After(p.lastStart) {
			break
		}
	}
	if len(only) == 0 {
		failure = cmp.Or(failure, p.tidy(ctx, retired))
	}
	if failure == nil {
		p.noteProgress(tables, len(only) == 0)
	}
	return p.results(tables, only), failure
}

// survey finds the checked tables and what is remembered of them, and the remembered ones that are checked no more.
func (p *pass) survey(ctx context.Context, session *snowflake.Session) (tables, retired []*table, err error) {
	listing := newCatalog(session)
	if tables, err = listing.tables(ctx, p.run.Env); err != nil {
		return nil, nil, err
	}
	memories, err := p.store(session).memories(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range tables {
		t.memory = cmp.Or(memories[t.label], &memory{})
		delete(memories, t.label)
	}
	for label, m := range memories {
		t := &table{label: label, memory: m}
		if len(m.Attached) > 0 {
			if t.name, err = sqltext.ParseName(label); err == nil {
				t.object, err = listing.lookUp(ctx, t.name)
			}
			if err != nil {
				return nil, nil, err
			}
		}
		retired = append(retired, t)
	}
	slices.SortFunc(retired, func(a, b *table) int { return cmp.Compare(a.label, b.label) })
	return tables, retired, nil
}

// choose marks the rules to run and returns their tables, those that have waited longest first.
func (p *pass) choose(tables []*table, only []config.TablePattern) (due []*table) {
	waiting := map[*table]time.Time{}
	for _, t := range tables {
		if len(only) > 0 && !slices.ContainsFunc(only, func(pattern config.TablePattern) bool { return pattern.Match(t.name) }) {
			continue
		}
		for _, r := range t.rules {
			if r.due = p.manual || p.owes(t, r); r.due {
				waiting[t] = t.memory.Rules[r.id].Checked
			}
		}
		if _, ok := waiting[t]; ok || len(t.memory.Rules) != len(t.rules) {
			due = append(due, t)
		}
	}
	slices.SortStableFunc(due, func(a, b *table) int { return waiting[a].Compare(waiting[b]) })
	return due
}

func (p *pass) owes(t *table, r *rule) bool {
	m := t.memory.Rules[r.id]
	return m.Settings != r.settings() || !nextRun(r.check, m.Checked, p.started).After(p.started)
}

// noteProgress marks the checks that have no rule left to run. The others stay due, for the next tick to go on with.
func (p *pass) noteProgress(tables []*table, retired bool) {
	unfinished := map[*config.Check]bool{}
	for _, t := range tables {
		for _, r := range t.rules {
			unfinished[r.check] = unfinished[r.check] || p.owes(t, r)
		}
	}
	old := p.record.State.Checks
	if retired || old == nil {
		p.record.State.Checks = map[string]time.Time{}
	}
	for check, owed := range unfinished {
		key := digest(check)
		if p.record.State.Checks[key] = old[key]; !owed {
			p.record.State.Checks[key] = p.started
		}
	}
}

// results adds an error for whatever a person asked for and did not get.
func (p *pass) results(tables []*table, only []config.TablePattern) []Result {
	results := []Result{}
	for _, t := range tables {
		for _, r := range t.dueRules() {
			if r.result == nil && p.manual {
				t.fail(r, errors.New("the run ended before this table: check it by name"), p.started)
			}
			if r.result != nil {
				results = append(results, *r.result)
			}
		}
	}
	for _, pattern := range only {
		if !slices.ContainsFunc(tables, func(t *table) bool { return pattern.Match(t.name) }) {
			results = append(results, Result{
				Table: pattern.Display(), Status: Error, Severity: "error",
				Message: fmt.Sprintf("no check covers a table named %s: add one under checks, or try `firn check --suggest`", pattern.Display()),
			})
		}
	}
	return results
}
