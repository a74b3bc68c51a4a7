package lineage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Reader answers questions from the archive and its edges. It only reads.
type Reader struct {
	Session *snowflake.Session
	Env     *config.Env
	Now     time.Time
	// Templated holds the tables that each load with a template has made, by the load's name.
	Templated map[string][]sqltext.Name
}

// Coverage says how well the archive of some views covers a period. To the ledger's
// reasons it adds those of lineage itself.
func (r Reader) Coverage(ctx context.Context, period ledger.Period, views ...sqltext.Ident) (ledger.Coverage, error) {
	holdings, err := ledger.Of(r.Env).Holdings(ctx, r.Session, r.Now)
	if err != nil {
		return ledger.Coverage{}, err
	}
	coverage := holdings.Cover(period, views...)
	var sources []config.View
	for _, name := range views {
		view, _ := r.Env.Archive.View(name)
		if hasEdges(view) && !holdings.Summaries[view.Table].Through.IsZero() {
			sources = append(sources, view)
			noteExclusions(&coverage, view)
		}
	}
	if len(sources) == 0 {
		return coverage, nil
	}
	if err := r.noteDerivation(ctx, &coverage, period, sources, holdings); err != nil {
		return coverage, fmt.Errorf("read %s: %w", tablesOf(r.Env).schema.Display(), err)
	}
	return coverage, nil
}

// accessColumns are the columns of ACCESS_HISTORY that edges and readers come from.
var accessColumns = []sqltext.Ident{
	"USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL",
}

// noteExclusions tells of the excluded columns that lineage needs.
func noteExclusions(c *ledger.Coverage, view config.View) {
	needed := slices.DeleteFunc(slices.Clone(view.Exclude), func(column sqltext.Ident) bool {
		return view.Name == accessHistory && !slices.Contains(accessColumns, column)
	})
	if len(needed) > 0 {
		c.Lacks("%s is archived without %s", view.Name.Display(), sqltext.List(needed, sqltext.Ident.Display))
	}
}

// noteDerivation tells of rows that have not been analysed yet, and of those that could not be.
func (r Reader) noteDerivation(
	ctx context.Context, c *ledger.Coverage, period ledger.Period, views []config.View, holdings ledger.Holdings,
) error {
	steps, err := tablesOf(r.Env).readSteps(ctx, r.Session)
	if err != nil && !snowflake.NotFound(err) {
		return err
	}
	for _, view := range views {
		derived := steps[view.Table.Display()].derived()
		if !holdings.Summaries[view.Table].Changes(derived).Done() {
			c.Lacks("lineage is behind: the newest archived rows of %s have not been analysed; run `firn archive`", view.Name.Display())
		}
	}
	if len(steps) == 0 || !slices.ContainsFunc(views, func(view config.View) bool { return view.Name == accessHistory }) {
		return nil
	}
	return r.noteUnknowns(ctx, c, period)
}

// noteUnknowns tells of the period's rows of ACCESS_HISTORY that could not be read whole.
func (r Reader) noteUnknowns(ctx context.Context, c *ledger.Coverage, period ledger.Period) error {
	unknowns := tablesOf(r.Env).unknowns
	query := sqltext.Fill(`
		SELECT REASON, COUNT(*) AS TOTAL, MAX(QUERY_ID) AS EXAMPLE
		FROM {unknowns}
		WHERE {inPeriod}
		GROUP BY 1
		ORDER BY 1`, sqltext.Parts{"unknowns": unknowns, "inPeriod": period.Overlaps("QUERY_START_TIME", "QUERY_START_TIME")})
	return r.Session.Each(ctx, func(row snowflake.Row) error {
		what := "Snowflake truncated"
		if row.Text("REASON") != "truncated" {
			what = "an entry names no object in"
		}
		var example string
		if !row.Null("EXAMPLE") {
			example = ", such as query " + row.Text("EXAMPLE")
		}
		c.Lacks("%s %d of the period's ACCESS_HISTORY rows%s; %s lists them", what, row.Int("TOTAL"), example, unknowns.Display())
		return nil
	}, query)
}
