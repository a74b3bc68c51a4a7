package quality

import (
	"context"
	"slices"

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
