package handler

import (
	"context"
	"errors"
	"fmt"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality"
	"firn/shared/sqltext"
)

// Each rule expects the value that it has on the rows of createOrders.
const (
	everyKindOfRule = `
checks:
  - table: ORDERS
    rules:
      - {metric: ROW_COUNT, expect: VALUE = 4}
      - {metric: NULL_COUNT, column: STATUS, expect: VALUE = 1}
      - {metric: NULL_PERCENT, column: STATUS, where: TOTAL > 15, expect: VALUE = 50}
      - {metric: BLANK_COUNT, column: STATUS, expect: VALUE = 1}
      - {metric: DUPLICATE_COUNT, column: ID, expect: VALUE = 1}
      - {metric: UNIQUE_COUNT, column: COUNTRY, expect: VALUE = 2}
      - {metric: ACCEPTED_VALUES, column: COUNTRY, accept: "COUNTRY IN ('DE')", expect: VALUE = 2}
      - {metric: REFERENTIAL_INTEGRITY_COUNT, column: ID, references: {table: ORDERS, column: PARENT}, expect: VALUE = 1}
      - {metric: SUM, column: TOTAL, expect: VALUE = 60.5}
      - {metric: MEDIAN, column: TOTAL, expect: VALUE = 15}
      - {metric: SUM, column: PARENT, group_by: [COUNTRY], expect: VALUE = 3}
      - {metric: FRESHNESS, column: PLACED_AT, expect: VALUE < 1h}
      - {metric: FRESHNESS, expect: VALUE < 1h}`
	nativeRules = `
checks:
  - table: NATIVE_ORDERS
    engine: native
    rules:
      - {metric: NULL_COUNT, column: STATUS, expect: VALUE = 1}
      - {metric: NULL_COUNT, column: ID, where: TOTAL > 15, expect: VALUE = 0}
      - {metric: ACCEPTED_VALUES, column: COUNTRY, accept: "COUNTRY IN ('DE')", expect: VALUE = 2}`
)

func trials(env *config.Env) []job.Trial {
	if len(env.Checks) == 0 {
		return nil
	}
	trials := []job.Trial{{
		Name: "metrics", Jobs: everyKindOfRule, Do: tryRules,
		Assumes: "the checker's statements, with their filters and GROUPING SETS, give each metric its documented value",
	}}
	if env.UsesNativeEngine() {
		trials = append(trials, job.Trial{
			Name: "native DMFs", Jobs: nativeRules, Do: tryDMFs,
			Assumes: "DMFs can be attached and called as firn writes them, and read back unchanged",
		})
	}
	return trials
}

func createOrders(ctx context.Context, s *job.Scratch, table sqltext.Name) error {
	return s.Exec(ctx, sqltext.Fill(`
		CREATE TABLE {table} (ID NUMBER, PARENT NUMBER, COUNTRY VARCHAR, STATUS VARCHAR, TOTAL NUMBER(9,2), PLACED_AT TIMESTAMP_LTZ);
		INSERT INTO {table}
		SELECT COLUMN1, COLUMN2, COLUMN3, COLUMN4, COLUMN5, CURRENT_TIMESTAMP()
		FROM VALUES (1, 1, 'DE', 'new', 0.5), (2, 2, 'DE', '', 10), (2, 1, 'FR', NULL, 20), (3, 2, 'FR', 'paid', 30)`,
		sqltext.Parts{"table": table}))
}

// tryRules wants every rule to pass, both in the checker's answer and in the view that people read.
func tryRules(ctx context.Context, s *job.Scratch) error {
	check := s.Run.Env.Checks[0]
	if err := createOrders(ctx, s, s.Schema.With(check.Table.Object)); err != nil {
		return err
	}
	results, err := quality.Checker{}.Check(ctx, s.Run, nil)
	for _, result := range results {
		if result.Status != quality.Pass {
			err = errors.Join(err, fmt.Errorf("%s: %s", result.Rule(), result.Message))
		}
	}
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT STATUS, COUNT(DISTINCT RULE_ID) FROM {scratch}.LATEST GROUP BY STATUS`, fmt.Sprint("pass|", len(check.Rules)))
}

func tryDMFs(ctx context.Context, s *job.Scratch) error {
	if err := tryRules(ctx, s); err != nil {
		return err
	}
	plan, err := quality.PlanDMFs(ctx, s.Run)
	if err == nil && len(plan.Changes) > 0 {
		return fmt.Errorf("every run would send %s", plan.Changes[0].SQL)
	}
	return err
}
