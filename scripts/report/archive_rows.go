package report

import (
	"context"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// rowCount is a number of rows that is known.
type rowCount struct{ Count int64 }

// countRows fills in each view's PeriodRows. The ledger has the count where the period takes in
// all of a table. The other tables are counted in one statement.
func countRows(ctx context.Context, s Source, views []*view) error {
	var counts []string
	for i, v := range views {
		switch {
		case v.Through.IsZero():
		case s.Since.IsZero() || v.Rows == 0:
			v.PeriodRows = &rowCount{v.Rows}
		default:
			parts := sqltext.Parts{"index": i, "table": v.Table, "time": v.Time, "since": sqltext.Literal(s.Since)}
			parts["inPeriod"] = sqltext.Fill("{time} >= {since}", parts)
			if v.Kind == config.StateView {
				parts["inPeriod"] = sqltext.Fill("COALESCE(_VALID_TO > {since}, TRUE)", parts)
			}
			counts = append(counts, sqltext.Fill("SELECT {index} AS VIEW_INDEX, COUNT(*) AS HELD FROM {table} WHERE {inPeriod}", parts))
		}
	}
	if counts == nil {
		return nil
	}
	return s.Session.Each(ctx, func(row snowflake.Row) error {
		views[row.Int("VIEW_INDEX")].PeriodRows = &rowCount{row.Int("HELD")}
		return nil
	}, strings.Join(counts, "\nUNION ALL "))
}
