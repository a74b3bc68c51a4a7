package quality

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

// inspection is what is known of a table's rules before any is measured.
type inspection struct {
	// faults says why a rule cannot be measured.
	faults map[*rule]error
	// attached says what each native rule is attached as, by its id.
	attached map[string]native.Attachment
	// leftover says why a DMF that no rule wants is still attached.
	leftover error
}

// inspect reads the table's columns, and finds the rules that do not fit them.
func inspect(ctx context.Context, session *snowflake.Session, t *table) inspection {
	t.describe(ctx, session)
	faults := map[*rule]error{}
	for _, r := range t.rules {
		faults[r] = t.misfit(r)
	}
	return inspection{faults: faults}
}

// nativeRules lists the rules that should be attached to the table.
func (v *visit) nativeRules() []*rule {
	return slices.DeleteFunc(slices.Clone(v.rules), func(r *rule) bool { return !r.isNative() || errors.Is(v.faults[r], errSkipped) })
}

func (v *visit) usesDMFs() bool { return len(v.nativeRules()) > 0 || len(v.memory.Attached) > 0 }

// compareDMFs plans the table's DMFs, and notes what each native rule is attached as or why it cannot be.
func (v *visit) compareDMFs(ctx context.Context, session *snowflake.Session, env *config.Env) (native.Plan, error) {
	want := native.Table{
		Name: v.name, View: v.view, Hybrid: v.hybrid, Listed: v.listed, Columns: v.columns,
		Made: v.memory.Attached, Role: env.Role(config.Checker), Home: env.Schema(schemaName),
	}
	rules := v.nativeRules()
	for _, r := range rules {
		wanted := native.Rule{Rule: r.Rule, ID: r.id, Schedule: r.check.Schedule.Schedule, Broken: v.faults[r]}
		if r.References != nil {
			wanted.OtherColumns = v.others[r.other].columns
		}
		want.Rules = append(want.Rules, wanted)
	}
	plan, err := native.Compare(ctx, session, want)
	v.attached = plan.Rules
	for _, r := range rules {
		v.faults[r] = cmp.Or(v.faults[r], err, plan.Rules[r.id].Err)
	}
	return plan, err
}

// attach makes the table's DMFs equal its native rules. It returns only an error that no rule reports. What could
// not be removed stays in the table's memory, for the next time.
func (v *visit) attach(ctx context.Context, session *snowflake.Session, env *config.Env) error {
	if !v.usesDMFs() || failsRun(v.err) {
		return nil
	}
	plan, err := v.compareDMFs(ctx, session, env)
	if err != nil && len(v.nativeRules()) > 0 {
		return nil
	} else if err != nil {
		return err
	}
	v.memory.Attached, err = plan.Apply(ctx, session, func(id string, err error) {
		i := slices.IndexFunc(v.rules, func(r *rule) bool { return r.id == id })
		v.faults[v.rules[i]] = err
	})
	return err
}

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
	pool := &snowflake.Pool{Connect: run.Connect}
	var visits []*visit
	err := pool.With(ctx, func(session *snowflake.Session) error {
		checked, retired, err := survey(ctx, session, run.Env, run.Now())
		for _, t := range slices.Concat(checked, retired) {
			if v := (&visit{table: t}); v.usesDMFs() {
				visits = append(visits, v)
			}
		}
		return err
	})
	if err != nil {
		return Plan{}, err
	}

	plans := make([]native.Plan, len(visits))
	errs := make([]error, len(visits))
	err = eachTable(ctx, pool, visits, func(ctx context.Context, session *snowflake.Session, v *visit) {
		i := slices.Index(visits, v)
		v.inspection = inspect(ctx, session, v.table)
		plans[i], errs[i] = v.compareDMFs(ctx, session, run.Env)
	})
	if err != nil {
		return Plan{}, err
	}

	plan := Plan{Changes: []Change{}, Problems: []Result{}}
	for i, v := range visits {
		if failsRun(errs[i]) {
			return Plan{}, errs[i]
		}
		plan.add(v, plans[i])
	}
	if plan.Associations > native.MaxAssociations {
		plan.Problems = append(plan.Problems, Result{Status: Error, Message: native.Requirements + ": move some checks to engine: sql"})
	}
	return plan, nil
}

func (p *Plan) add(v *visit, planned native.Plan) {
	p.Associations += len(planned.Made)
	for _, step := range planned.Steps {
		p.Changes = append(p.Changes, Change{Table: v.label, SQL: step.SQL})
	}
	for _, r := range v.nativeRules() {
		if err := v.faults[r]; err != nil {
			p.Problems = append(p.Problems, r.errorResult("", err))
		}
	}
}
