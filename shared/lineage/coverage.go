package lineage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// grace is how long a scheduled run has, before the archive counts as behind.
const grace = time.Hour

// Reader answers questions from the archive and its edges. It only reads.
type Reader struct {
	Session *snowflake.Session
	Env     *config.Env
	Now     time.Time
	// Templated holds the tables that each load with a template has made, by the load's name.
	Templated map[string][]sqltext.Name
}

// Coverage is the period that an answer rests on, and why it may lack something.
type Coverage struct {
	// From and Through are zero if the archive has nothing of the period.
	From    time.Time `json:"from,omitzero"`
	Through time.Time `json:"through,omitzero"`
	// Incomplete is never nil.
	Incomplete []string `json:"-"`
}

func (c Coverage) String() string {
	if c.Through.IsZero() {
		return "The archive covers none of this period."
	}
	return fmt.Sprintf("Covers %s to %s.", stamp(c.From), stamp(c.Through))
}

func (c *Coverage) lacks(format string, args ...any) {
	c.Incomplete = append(c.Incomplete, fmt.Sprintf(format, args...))
}

// Coverage says how well the archive of some views covers a period. An archive
// that does not exist yet is a reason, not an error.
func (r Reader) Coverage(ctx context.Context, period Period, views ...sqltext.Ident) (Coverage, error) {
	c, t := Coverage{Incomplete: []string{}}, tablesOf(r.Env)
	shelves, err := t.readShelves(ctx, r.Session)
	if err != nil && !snowflake.NotFound(err) {
		return c, fmt.Errorf("read %s: %w", t.batches.Display(), err)
	}
	var covered []config.View
	for _, name := range views {
		view, ok := archived(r.Env, name)
		switch shelf := shelves[view.Table.Display()]; {
		case !ok:
			c.lacks("%s is not archived: add it to archive.views", name.Display())
		case shelf.through.IsZero():
			c.lacks("%s has never been archived, or this role cannot read %s: `firn archive` tells more", name.Display(), t.batches.Display())
		default:
			r.judge(&c, period, view, shelf)
			covered = append(covered, view)
		}
	}
	if len(covered) == 0 {
		return c, nil
	}
	if err := r.noteGaps(ctx, &c, period, covered); err != nil {
		return c, fmt.Errorf("read %s: %w", t.gaps.Display(), err)
	}
	if err := r.noteDerivation(ctx, &c, period, covered, shelves); err != nil {
		return c, fmt.Errorf("read %s: %w", t.schema.Display(), err)
	}
	return c, nil
}

// judge widens the coverage to what one view holds of the period, and notes what it lacks.
func (r Reader) judge(c *Coverage, period Period, view config.View, s shelf) {
	name, end := view.Name.Display(), period.end(r.Now)
	switch {
	case s.unavailable:
		c.lacks("%s is empty although the account is in use, as on Standard Edition, so reads and writes are unknown", name)
	case view.Name == accessHistory && !s.filled:
		c.lacks("%s has never had a row, as on Standard Edition, so reads and writes are unknown", name)
	case s.from.After(end) || s.from.Equal(period.Until) || view.Kind != config.StateView && !period.Since.IsZero() && s.from.After(period.Since):
		c.lacks("%s is archived only from %s", name, stamp(s.from))
	}
	if s.through.Before(end) && r.Env.Archive.Schedule.Next(s.through).Add(grace).Before(r.Now) {
		c.lacks("the archive is behind: %s was last read up to %s", name, stamp(s.through))
	}
	if left := slices.DeleteFunc(slices.Clone(view.Exclude), func(column sqltext.Ident) bool { return !essential(view.Name, column) }); len(left) > 0 {
		c.lacks("%s is archived without %s", name, sqltext.List(left, sqltext.Ident.Display))
	}

	from := slices.MaxFunc([]time.Time{s.from, period.Since}, time.Time.Compare)
	through := slices.MinFunc([]time.Time{s.through, end}, time.Time.Compare)
	if from.After(through) {
		return
	}
	if c.Through.IsZero() || from.Before(c.From) {
		c.From = from
	}
	if through.After(c.Through) {
		c.Through = through
	}
}

// essential reports whether edges or readers are lost with a column.
func essential(view, column sqltext.Ident) bool {
	return view == objectDependencies || view == accessHistory && slices.Contains([]sqltext.Ident{
		"USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL",
	}, column)
}

func (r Reader) noteGaps(ctx context.Context, c *Coverage, period Period, views []config.View) error {
	return r.Session.Each(ctx, func(row snowflake.Row) error {
		c.lacks("%s has a gap from %s to %s: %s", row.Text("VIEW_NAME"), stamp(row.Time("GAP_FROM")), stamp(row.Time("GAP_TO")), row.Text("REASON"))
		return nil
	}, fmt.Sprintf("SELECT VIEW_NAME, GAP_FROM, GAP_TO, REASON FROM %s WHERE TABLE_NAME IN (%s) AND %s ORDER BY 1, 2", tablesOf(r.Env).gaps,
		sqltext.List(views, func(view config.View) string { return sqltext.Literal(view.Table.Display()) }), period.overlaps("GAP_FROM", "GAP_TO")))
}

// noteDerivation tells of rows that have not been looked into, and of those that could not be.
func (r Reader) noteDerivation(ctx context.Context, c *Coverage, period Period, views []config.View, shelves map[string]shelf) error {
	views = slices.DeleteFunc(slices.Clone(views), func(view config.View) bool { return view.Name != accessHistory && view.Name != objectDependencies })
	if len(views) == 0 {
		return nil
	}
	t := tablesOf(r.Env)
	steps, err := t.readSteps(ctx, r.Session)
	if err != nil && !snowflake.NotFound(err) {
		return err
	}
	for _, view := range views {
		if table := view.Table.Display(); steps[table].derived() < shelves[table].changed {
			c.lacks("lineage is behind: the newest archived rows of %s have not been analysed; run `firn archive`", view.Name.Display())
		}
	}
	if len(steps) == 0 || !slices.ContainsFunc(views, func(view config.View) bool { return view.Name == accessHistory }) {
		return nil
	}
	return r.Session.Each(ctx, func(row snowflake.Row) error {
		what := "Snowflake truncated"
		if row.Text("REASON") != "truncated" {
			what = "an entry names no object in"
		}
		var example string
		if !row.Null("EXAMPLE") {
			example = ", such as query " + row.Text("EXAMPLE")
		}
		c.lacks("%s %d of the period's ACCESS_HISTORY rows%s; %s lists them", what, row.Int("TOTAL"), example, t.unknowns.Display())
		return nil
	}, fmt.Sprintf("SELECT REASON, COUNT(*) AS TOTAL, MAX(QUERY_ID) AS EXAMPLE FROM %s WHERE %s GROUP BY 1 ORDER BY 1",
		t.unknowns, period.overlaps("QUERY_START_TIME", "QUERY_START_TIME")))
}
