package native

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const useSQL = "use engine: sql"

// standardKinds are the types, besides timestamps, that Snowflake's own DMFs take.
var standardKinds = []sqltext.Kind{sqltext.Date, sqltext.Float, sqltext.Number, sqltext.Varchar}

// refusal says why Snowflake would not attach a rule that the sql engine can run.
func (t Table) refusal(r Rule) error {
	if r.Schedule.String() != t.Rules[0].Schedule.String() {
		return fmt.Errorf("a table's DMFs share one schedule, and an earlier check gives %s: use the same, or %s", t.Rules[0].Schedule, useSQL)
	}
	metric := r.System()
	if t.View && (metric == "TABLE_SIZE_BYTES" || metric == "FRESHNESS" && len(r.Columns) == 0) {
		return errors.New("a view has no size and no time of last change")
	}
	if !r.Accept.IsPlainCondition() {
		return fmt.Errorf("an attached %s accepts only comparisons, AND, OR, NOT, LIKE, IN and IS NULL, and no function or arithmetic: %s",
			metric, useSQL)
	}
	for _, column := range t.columns(r) {
		kind := column.Type.Kind
		differs := func(other sqltext.Column) bool {
			return other.Name == r.References.Columns[0] && other.Type.Kind != kind
		}
		if metric == "SOURCE_TARGET_LAG" && slices.ContainsFunc(r.OtherColumns, differs) {
			return fmt.Errorf("an attached %s needs the same type in both tables, and the other's column is not %s: %s", metric, kind, useSQL)
		}
		standard := slices.Contains(standardKinds, kind) || column.Type.IsTimestamp()
		needsZone := slices.Contains([]string{"FRESHNESS", "FUTURE_TIMESTAMP_COUNT", "ROWS_IN_PAST_HOUR_COUNT"}, metric)
		if metric != "" && metric != "ROW_COUNT_DIFFERENCE" && !standard || needsZone && kind == sqltext.TimestampNTZ {
			return fmt.Errorf("an attached %s does not take a %s column: %s", metric, kind, useSQL)
		}
	}
	return nil
}

// unsupported says why no DMF can be attached to the table.
func (t Table) unsupported(ctx context.Context, session *snowflake.Session) error {
	switch {
	case !t.Listed:
		return errors.New("DMFs attach to tables and views, not to streams or other objects: " + useSQL)
	case t.Hybrid:
		return errors.New("DMFs cannot be attached to a hybrid table: " + useSQL)
	}
	return session.Each(ctx, func(row snowflake.Row) error {
		if row.Text("name") == string(t.Name.DB) && row.Text("origin") != "" {
			return errors.New("DMFs cannot be attached to an object that is shared with the account or replicated to it: " + useSQL)
		}
		return nil
	}, "SHOW DATABASES LIKE "+sqltext.Literal(string(t.Name.DB)))
}
