package diff

import (
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// PlanSQL selects what is to be written: the view's columns, _AT, _ID, _ROW_ID and an _ACTION.
//
//	add     insert this row
//	revise  give the archived row these values
//	remove  delete a bucket row that the source has merged into another
//	miss    note that a state row is absent
//	close   end a state row's version
func (c Comparison) PlanSQL() string {
	parts := sqltext.Parts{"difference": c.Difference, "columns": c.Columns.List("#")}
	if !c.InDoubt() {
		return sqltext.Fill("SELECT {columns}, _AT, _ID, _ROW_ID, 'add' AS _ACTION FROM {difference} WHERE _SIDE = 'new'", parts)
	}
	r := c.rules()
	return sqltext.Fill(`
		SELECT * FROM (
		  SELECT {revised}, o._AT, o._ID, o._ROW_ID, CASE {actions} END AS _ACTION
		  FROM {difference} o
		  LEFT JOIN {difference} n ON n._MATE = o._ID{joins}
		  WHERE o._SIDE = 'orphan'
		) WHERE _ACTION IS NOT NULL
		UNION ALL
		SELECT {added}, n._AT, NULL, n._ROW_ID, 'add'
		FROM {difference} n
		LEFT JOIN {difference} o ON o._ID = n._MATE{rowJoins}
		WHERE n._SIDE = 'new' AND {needsRow}`, parts.With(sqltext.Parts{
		"revised": c.Columns.named(revised), "added": c.Columns.named(added),
		"actions": r.actions, "joins": r.joins, "needsRow": r.needsRow, "rowJoins": r.rowJoins,
	}))
}

// added is a value of the new row n. A version keeps the name that its predecessor o had for a dropped user.
func added(c Column) string {
	if c.Type.Kind != sqltext.Varchar {
		return "n.#"
	}
	return "IFF(" + isDropped("n.#") + ", COALESCE(o.#, n.#), n.#)"
}

// Writes reports whether there can be anything to write.
func (c Comparison) Writes() bool { return c.Tally.New > 0 || c.InDoubt() }

// WriteSQL carries out the plan, as a batch of that number.
//
// A plan that only adds is an INSERT. Unlike MERGE, that can write in order of time,
// which lets later runs skip the micro-partitions outside their slice.
func (c Comparison) WriteSQL(batch int64) string {
	parts := sqltext.Parts{
		"table": c.View.Table, "plan": c.PlanSQL(), "batch": batch,
		"columns": c.Columns.List("#"), "values": c.Columns.List("p.#"), "revision": c.Columns.List("# = p.#"),
		"validFrom": "", "now": "", "unmark": "", "clauses": "",
	}
	switch c.View.Kind {
	case config.BucketView:
		parts["clauses"] = "\nWHEN MATCHED AND p._ACTION = 'remove' THEN DELETE"
	case config.StateView:
		parts["validFrom"] = ", _VALID_FROM"
		parts["now"] = ", " + sqltext.Literal(c.Now)
		parts["unmark"] = ", _MISSING_SINCE = NULL"
		parts["clauses"] = "\n" + c.stateClauses(batch)
	case config.EventView:
	}
	if !c.InDoubt() {
		return sqltext.Fill(`
			INSERT INTO {table} ({columns}, _BATCH, _LAST_BATCH, _ROW_ID{validFrom})
			SELECT {columns}, {batch}, {batch}, _ROW_ID{now}
			FROM ({plan})
			ORDER BY _AT`, parts)
	}
	return sqltext.Fill(`
		MERGE INTO {table} a
		USING ({plan}) p
		ON p._ID = {fingerprint} AND EQUAL_NULL(p._AT, {time}) AND {orphaned}
		WHEN MATCHED AND p._ACTION = 'revise' THEN UPDATE SET {revision}, _LAST_BATCH = {batch}{unmark}{clauses}
		WHEN NOT MATCHED AND p._ACTION = 'add' THEN
		  INSERT ({columns}, _BATCH, _LAST_BATCH, _ROW_ID{validFrom})
		  VALUES ({values}, {batch}, {batch}, p._ROW_ID{now})`,
		parts.With(sqltext.Parts{"fingerprint": c.fingerprint("a."), "time": c.Time("a."), "orphaned": c.orphaned()}))
}

// orphaned narrows the MERGE to the archived rows among which the orphans lie.
func (c Comparison) orphaned() string {
	live := c.live("a.", c.Rows)
	if c.Tally.Undated {
		return live
	}
	times := Span{From: c.Tally.Orphaned.From.Truncate(time.Second), To: c.Tally.Orphaned.To.Truncate(time.Second).Add(time.Second)}
	return All(live, times.Covers(c.Time("a.")))
}

// DeparturesSQL selects the _ROW_ID and former time of each row that the plan deletes, or gives a time. It is empty if there can be none.
func (c Comparison) DeparturesSQL() string {
	mayBeDated := c.View.Kind != config.StateView && c.Tally.Undated
	if !c.InDoubt() || c.View.Kind != config.BucketView && !mayBeDated {
		return ""
	}
	return sqltext.Fill(`
		SELECT _ROW_ID, _AT
		FROM ({plan})
		WHERE _ACTION = 'remove' OR _ACTION = 'revise' AND NOT EQUAL_NULL(_AT, {time})`, sqltext.Parts{"plan": c.PlanSQL(), "time": c.Time("")})
}

// DisplaceSQL deletes the rows with no id that equal one which the plan adds. The task that filled an adopted table writes such rows.
func (c Comparison) DisplaceSQL() string {
	return sqltext.Fill(`
		DELETE FROM {table}
		WHERE _ROW_ID IS NULL AND {hash} IN (SELECT {hash} FROM ({plan}) WHERE _ACTION = 'add')`,
		sqltext.Parts{"table": c.View.Table, "hash": c.hash(), "plan": c.PlanSQL()})
}

// Age names the column by which a row expires. A state row's age counts from its closing, so current rows always stay.
func (l Layout) Age() sqltext.Ident {
	if l.View.Kind == config.StateView {
		return "_VALID_TO"
	}
	return l.View.Time
}

// ExpireSQL deletes what is older than a time.
func (l Layout) ExpireSQL(before time.Time) string {
	return sqltext.Fill("DELETE FROM {table} WHERE {expired}",
		sqltext.Parts{"table": l.View.Table, "expired": Span{From: MinTime, To: before}.Covers(l.Age().String())})
}
