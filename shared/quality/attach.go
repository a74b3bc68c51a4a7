package quality

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"firn/shared/config"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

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
		return nil // each rule reports it
	}
	if err != nil {
		return err
	}
	v.memory.Attached, err = plan.Apply(ctx, session, func(id string, err error) {
		i := slices.IndexFunc(v.rules, func(r *rule) bool { return r.id == id })
		v.faults[v.rules[i]] = err
	})
	return err
}
