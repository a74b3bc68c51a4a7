package quality

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

// Plan is what the checker would change to make Snowflake's DMFs equal the file.
type Plan struct {
	Changes []Change `json:"changes"`
	// Problems are the rules that cannot be attached.
	Problems []Result `json:"problems"`
	// Associations counts those that the file asks for.
	Associations int `json:"associations"`
}

// Change is one statement of a Plan.
type Change struct {
	Table string `json:"table"`
	SQL   string `json:"sql"`
}

// PlanDMFs works out the Plan, and changes nothing.
func PlanDMFs(ctx context.Context, run *job.Run) (Plan, error) {
	p := newPass(Checker{}, run, nil, true)
	var tables []*table
	err := p.pool.With(ctx, func(session *snowflake.Session) error {
		live, retired, err := p.survey(ctx, session)
		tables = slices.DeleteFunc(append(live, retired...), func(t *table) bool { return !t.isNative() })
		return err
	})
	if err != nil {
		return Plan{}, err
	}
	plans, errs := make([]native.Plan, len(tables)), make([]error, len(tables))
	err = p.eachTable(ctx, tables, func(ctx context.Context, session *snowflake.Session, t *table) {
		i := slices.Index(tables, t)
		t.describe(ctx, session)
		plans[i], errs[i] = p.plan(ctx, session, t)
	})
	plan := Plan{Changes: []Change{}, Problems: []Result{}}
	for i, t := range tables {
		if failsRun(errs[i]) {
			return Plan{}, errs[i]
		}
		plan.Associations += len(plans[i].Made)
		for _, step := range plans[i].Steps {
			plan.Changes = append(plan.Changes, Change{Table: t.label, SQL: step.SQL})
		}
		for _, r := range t.nativeRules() {
			if r.err != nil {
				t.fail(r, r.err, p.started)
				plan.Problems = append(plan.Problems, *r.result)
			}
		}
	}
	if plan.Associations > native.MaxAssociations {
		plan.Problems = append(plan.Problems, Result{Status: Error, Message: native.Requirements + ": move some checks to engine: sql"})
	}
	return plan, err
}

func (t *table) nativeRules() []*rule {
	return slices.DeleteFunc(slices.Clone(t.rules), func(r *rule) bool { return r.check.Engine != config.EngineNative })
}

func (t *table) isNative() bool { return len(t.nativeRules()) > 0 || len(t.memory.Attached) > 0 }

// plan notes in each native rule what it is attached as, or why it cannot be.
func (p *pass) plan(ctx context.Context, session *snowflake.Session, t *table) (native.Plan, error) {
	want := native.Table{
		Name: t.name, View: t.view, Hybrid: t.hybrid, Listed: t.listed, Columns: t.columns,
		Made: t.memory.Attached, Role: p.run.Env.Role(config.Checker), Home: p.run.Env.Schema(schemaName),
	}
	rules := t.nativeRules()
	for _, r := range rules {
		want.Rules = append(want.Rules, native.Rule{Rule: r.Rule, ID: r.id, Schedule: r.check.Schedule.Schedule, Broken: r.err})
	}
	plan, err := native.Compare(ctx, session, want)
	for _, r := range rules {
		r.attached = plan.Rules[r.id]
		r.err = cmp.Or(r.err, err, r.attached.Err)
	}
	return plan, err
}

// attach makes the table's DMFs equal its native rules. Its error is one that no rule reports: what could not be
// removed stays in memory, for the next time.
func (p *pass) attach(ctx context.Context, session *snowflake.Session, t *table) error {
	if !t.isNative() || failsRun(t.err) {
		return nil
	}
	plan, err := p.plan(ctx, session, t)
	if err != nil && len(t.nativeRules()) > 0 {
		return nil
	} else if err != nil {
		return err
	}
	t.memory.Attached, err = plan.Apply(ctx, session, func(id string, err error) {
		for _, r := range t.rules {
			if r.id == id {
				r.err = err
			}
		}
	})
	return err
}

// collectSince is the oldest time from which a result of Snowflake's could be news.
func (b *batch) collectSince() time.Time {
	since := b.started.Add(-config.Day)
	for _, t := range b.tables {
		for _, r := range t.nativeRules() {
			if last := t.memory.Rules[r.id].Measured; !last.IsZero() && last.Before(since) {
				since = last
			}
		}
	}
	return since
}

// collect takes a native rule's result from Snowflake. It returns false if firn should measure instead: when a person
// asks, and when the DMF was only just attached, as after a rebuild.
func (b *batch) collect(ctx context.Context, session *snowflake.Session, t *table, r *rule) bool {
	if b.manual || r.attached.ID == "" {
		return false
	}
	remembered, m := t.memory.Rules[r.id], b.collected[r.attached.ID]
	switch fresh := func(at time.Time) bool { return !at.IsZero() && staleAt(r.check, at).After(b.started) }; {
	case remembered.Settings != r.settings() || remembered.Measured.IsZero():
		return false
	case b.collectErr != nil:
		t.fail(r, b.collectErr, b.now())
	case m.At.After(remembered.Measured) && fresh(m.At):
		b.judge(ctx, session, t, r, m)
	case !fresh(remembered.Measured):
		t.fail(r, fmt.Errorf("the DMF has not run for two intervals, and its status is %s: resume it, or mend what the status names",
			r.attached.Status), b.now())
	}
	return true
}
