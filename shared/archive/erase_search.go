package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// viewSearch looks for some values in one view. It does not open the table, which must be searched even if its source has gone.
type viewSearch struct {
	*viewRun
	search erasure.Search
	found  erasure.Findings
}

func (s *viewSearch) do(ctx context.Context) error {
	if err := s.describeTable(ctx); err != nil {
		return err
	}
	located, err := s.search.Locate(s.View.Table, s.Columns, erasure.Substring)
	if err != nil {
		return &stop{status: Failed, reason: err.Error()}
	}
	s.found.Located = located
	for _, c := range searchedColumns(s.search, s.View, s.Columns) {
		if !c.erasable && s.search.Names(s.View.Table, c.name) && (s.search.Check || s.search.Apply) {
			return &stop{status: Failed, reason: c.name.Display() + " says who did what, when or to which object, and is never erased"}
		}
	}
	switch {
	case s.search.Check:
		return nil
	case s.search.Apply:
		return s.remember(ctx)
	default:
		return s.count(ctx)
	}
}

// describeTable sets Columns, which is nil if there is no table.
func (t *Table) describeTable(ctx context.Context) (err error) {
	if t.Position.AsState {
		t.View.Kind = config.StateView
		t.View.Time = ""
	}
	t.Columns, err = t.inventory.describe(ctx, t.Session, t.View.Table)
	if err != nil && !snowflake.NotFound(err) {
		return fmt.Errorf("describe %s: %w", t.View.Table.Display(), err)
	}
	return nil
}

// inSlices visits a history view's rows by time, from where the last invocation stopped, and a state view's all at once.
// visit is given their condition, and whether the source can still have any of them.
func (s *viewSearch) inSlices(ctx context.Context, visit func(inSlice string, inSource bool) error) error {
	if s.View.Kind == config.StateView {
		return s.pacer.probe(ctx, s.Table, func() error { return visit("TRUE", true) })
	}
	oldest := config.Earlier(s.horizon(), s.Position.Oldest)
	left := diff.Rows{Spans: []diff.Span{{From: s.outcome.Resume}}}
	if s.outcome.Resume.IsZero() {
		start := config.Earlier(oldest, s.Position.Since)
		left = diff.Rows{Spans: []diff.Span{{To: start}, {From: start}}, Undated: true}
	}
	return s.pacer.inSlices(ctx, s.Table, left, func(rows diff.Rows) (int64, error) {
		end := rows.Spans[len(rows.Spans)-1].To
		err := visit(diff.Layout{View: s.View}.InTable("", rows), end.IsZero() || end.After(oldest))
		if err == nil {
			s.outcome.Resume = end
		}
		return fewRows, err // their number is unknown
	})
}

func (s *viewSearch) count(ctx context.Context) error {
	columns := searchedColumns(s.search, s.View, s.Columns)
	if rows, listed := s.inventory.rows[s.View.Table]; len(columns) == 0 || listed && rows == 0 {
		return nil
	}
	var counts []string
	for _, c := range columns {
		counts = append(counts, fmt.Sprintf("COUNT_IF(%s) AS %s", c.holds(s.search), c.name))
	}
	return s.inSlices(ctx, func(inSlice string, _ bool) error {
		query := sqltext.Fill(`
			SELECT {counts}
			FROM {table}
			CROSS JOIN {sought}
			WHERE {inSlice}`, sqltext.Parts{
			"counts": strings.Join(counts, ",\n  "), "table": s.View.Table, "sought": s.search.Sought(), "inSlice": inSlice,
		})
		return s.Session.Each(ctx, func(row snowflake.Row) error {
			for _, c := range columns {
				count := erasure.Count{Table: s.View.Table, Column: c.name, Rows: row.Int(string(c.name)), Action: erasure.Keep}
				if c.erasable {
					count.Action = erasure.Blank
				}
				s.found.Count(count)
			}
			return nil
		}, query, s.search.Binds(query)...)
	})
}

// remember notes each cell that holds a value: by _ROW_ID if it is archived, and by its row's key if the source has it.
func (s *viewSearch) remember(ctx context.Context) error {
	// A row that somebody has deleted or edited may still hold the value in the evidence.
	if s.guard.InDoubt() {
		if err := s.guard.Vouch(ctx, s.Session); err != nil {
			return err
		}
	}
	inTable := onlyErasable(searchedColumns(s.search, s.View, s.Columns))
	if len(inTable) > 0 && !s.Position.Identified {
		if err := s.identify(ctx); err != nil {
			return err
		}
	}
	// A source that firn cannot read brings nothing in.
	if err := describeSource(ctx, s.Table); err != nil {
		if stopped, ok := errors.AsType[*stop](err); !ok || stopped.status != Skipped {
			return err
		}
	}
	inSource := onlyErasable(searchedColumns(s.search, s.View, s.source.Columns))
	if len(inTable)+len(inSource) == 0 {
		return nil
	}
	return s.inSlices(ctx, func(inSlice string, sourceHasAny bool) error {
		var sides []string
		if len(inTable) > 0 {
			sides = append(sides, s.archivedRows(inTable, inSlice))
		}
		if len(inSource) > 0 && sourceHasAny {
			sides = append(sides, s.sourceRows(inSource, inSlice))
		}
		if sides == nil {
			return nil
		}
		statement := s.rememberSQL(strings.Join(sides, "\n    UNION ALL\n    "))
		noted, err := s.Session.Exec(ctx, statement, s.search.Binds(statement)...)
		if noted > 0 && len(inSource) > 0 && len(s.key(s.source.Columns)) == 0 {
			s.found.Failures = append(s.found.Failures, fmt.Sprintf(
				"%s has no column by which to know a row, so the value would come back: give the view a key", s.View.Name.Display()))
		}
		return err
	})
}

// identify gives their ids to the rows of a table that was adopted, or that only an earlier release has written.
func (s *viewSearch) identify(ctx context.Context) error {
	err := s.Open(ctx)
	if err == nil {
		err = identifyRows(ctx, s.viewRun)
	}
	if err == nil || passing(err) || errors.Is(err, errOutOfTime) {
		return err
	}
	return &stop{status: Failed, reason: fmt.Sprintf("its rows have no ids yet, and `firn archive %s` must give them some: %v", s.View.Name.Display(), err)}
}

// key picks from some columns those that identify a row, and that both the view and its table have.
func (s *viewSearch) key(columns []sqltext.Column) []sqltext.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c sqltext.Column) bool {
		lacks := func(side []sqltext.Column) bool {
			_, found := diff.Find(side, c.Name)
			return side != nil && !found
		}
		return !identifies(s.search, s.View, c) || lacks(s.Columns) || lacks(s.source.Columns)
	})
}

// rememberSQL leaves out an archived row's key if the row is a closed version, or if the source has the row.
// The source's own cell then decides, so a comment that has been corrected since is still archived.
func (s *viewSearch) rememberSQL(rows string) string {
	return sqltext.Fill(`
		INSERT INTO {erased} (ID, RUN_ID, ERASURE_ID, VIEW_NAME, COLUMN_NAME, ROW_ID, ROW_KEY)
		SELECT UUID_STRING(), {run}, {id}, {view}, c.VALUE::VARCHAR, r.ROW_ID, r.SOURCE_KEY
		FROM (
		  SELECT ROW_ID, HOLDERS,
		    IFF(IN_SOURCE = 1 OR IS_LIVE AND MAX(IN_SOURCE) OVER (PARTITION BY TO_JSON(ROW_KEY)) = 0, TO_VARIANT(ROW_KEY), NULL) AS SOURCE_KEY
		  FROM (
		    {rows})) r,
		  LATERAL FLATTEN(INPUT => r.HOLDERS) c`, sqltext.Parts{
		"erased": ledger.Of(s.run.Env).Erased(), "run": sqltext.Literal(s.run.ID), "id": sqltext.Literal(s.search.ID),
		"view": sqltext.Literal(string(s.View.Name)), "rows": rows,
	})
}

func (s *viewSearch) archivedRows(columns []searchedColumn, inSlice string) string {
	live := "TRUE"
	if s.View.Kind == config.StateView {
		live = "_VALID_TO IS NULL"
	}
	return sqltext.Fill(`
		SELECT _ROW_ID AS ROW_ID, 0 AS IN_SOURCE, {live} AS IS_LIVE, {rowKey} AS ROW_KEY,
		      {holders} AS HOLDERS
		    FROM {table}
		    CROSS JOIN {sought}
		    WHERE {inSlice} AND {holds}`,
		s.parts(columns, s.Columns).With(sqltext.Parts{"table": s.View.Table, "live": live, "inSlice": inSlice}))
}

// sourceRows gives all the rows of a state view, since one that no longer holds a value counts too.
func (s *viewSearch) sourceRows(columns []searchedColumn, inSlice string) string {
	parts := s.parts(columns, s.source.Columns).With(sqltext.Parts{"source": s.source.Relation(), "inSlice": inSlice})
	if s.View.Kind == config.StateView {
		parts["holds"] = "TRUE"
	}
	return sqltext.Fill(`
		SELECT NULL::VARCHAR AS ROW_ID, 1 AS IN_SOURCE, TRUE AS IS_LIVE, {rowKey} AS ROW_KEY,
		      {holders} AS HOLDERS
		    FROM {source}
		    CROSS JOIN {sought}
		    WHERE {inSlice} AND {holds}`, parts)
}

// parts gives, for one side's rows, their key, the names of the columns that hold a value, and the condition that any does.
func (s *viewSearch) parts(searched []searchedColumn, all []sqltext.Column) sqltext.Parts {
	var holds, holders []string
	for _, c := range searched {
		holds = append(holds, c.holds(s.search))
		holders = append(holders, fmt.Sprintf("IFF(%s, %s, NULL)", c.holds(s.search), sqltext.Literal(string(c.name))))
	}
	return sqltext.Parts{
		"sought": s.search.Sought(), "rowKey": diff.RowKey(s.key(all), s.View.Time),
		"holds": diff.Either(holds...), "holders": "ARRAY_CONSTRUCT_COMPACT(" + strings.Join(holders, ",\n        ") + ")",
	}
}
