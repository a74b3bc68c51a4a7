package quality

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// maxListed keeps a list of names far below the limit on a statement's size.
const maxListed = 1000

// store reads and writes the tables of the QUALITY schema.
type store struct {
	session *snowflake.Session
	schema  sqltext.Name
}

func newStore(session *snowflake.Session, env *config.Env) store {
	return store{session, env.Schema(schemaName)}
}

// memories reads STATE, by table. Before the first run there is none.
func (s store) memories(ctx context.Context) (map[string]*memory, error) {
	memories := map[string]*memory{}
	err := s.session.Each(ctx, func(row snowflake.Row) error {
		m := &memory{}
		memories[row.Text("TABLE_NAME")] = m
		return json.Unmarshal([]byte(row.Text("MEMORY")), m)
	}, fmt.Sprintf("SELECT TABLE_NAME, MEMORY FROM %s", s.schema.With("STATE")))
	if err != nil && !snowflake.NotFound(err) {
		return nil, fmt.Errorf("read the checker's state: %w", err)
	}
	return memories, nil
}

func (s store) prune(ctx context.Context, before time.Time) error {
	statement := fmt.Sprintf("DELETE FROM %s WHERE MEASURED_AT < %s", s.schema.With("SERIES"), sqltext.Literal(before))
	if _, err := s.session.Exec(ctx, statement); err != nil {
		return fmt.Errorf("delete old history: %w", err)
	}
	return nil
}

// save writes the tables' results, history and memory together.
func (s store) save(ctx context.Context, runID string, batch []*visit) error {
	var results, state [][]any
	var labels []string
	for _, v := range batch {
		for i := range v.outcomes {
			results = append(results, resultRows(runID, &v.outcomes[i])...)
		}
		encoded, err := json.Marshal(v.memory)
		if err != nil {
			return err
		}
		labels = append(labels, v.label)
		state = append(state, []any{v.label, string(encoded)})
	}
	err := s.session.Transact(ctx, func() error {
		if _, err := s.session.Insert(ctx, s.schema.With("RESULTS"), resultColumns, results); err != nil {
			return err
		}
		if err := s.savePoints(ctx, batch); err != nil {
			return err
		}
		if err := s.forget(ctx, labels); err != nil {
			return err
		}
		_, err := s.session.Insert(ctx, s.schema.With("STATE"), stateColumns, state)
		return err
	})
	if err != nil {
		return fmt.Errorf("store the results: %w", err)
	}
	return nil
}

// savePoints never holds the rows of all series at once, since those that learnt from their tables' past have many.
func (s store) savePoints(ctx context.Context, batch []*visit) error {
	const enough = 10_000
	var rows [][]any
	for _, v := range batch {
		for id, points := range v.points {
			for _, p := range points {
				rows = append(rows, []any{id, time.Unix(p.at, 0), p.value})
			}
			if len(rows) < enough {
				continue
			}
			if _, err := s.session.Insert(ctx, s.schema.With("SERIES"), seriesColumns, rows); err != nil {
				return err
			}
			rows = nil
		}
	}
	_, err := s.session.Insert(ctx, s.schema.With("SERIES"), seriesColumns, rows)
	return err
}

// The columns that a run writes, in the order of its rows.
var (
	resultColumns = slices.Concat(
		sqltext.Columns(sqltext.Varchar, "RUN_ID", "RULE_ID"),
		sqltext.Columns(sqltext.TimestampLTZ, "MEASURED_AT", "STALE_AT"),
		sqltext.Columns(sqltext.Varchar, "TABLE_NAME", "METRIC", "COLUMN_NAME", "ROW_FILTER", "EXPECTATION", "SEVERITY", "ENGINE"),
		sqltext.Columns(sqltext.Float, "VALUE"),
		sqltext.Columns(sqltext.Varchar, "STATUS", "MESSAGE", "QUERY", "OWNER"),
		sqltext.Columns(sqltext.Variant, "GROUP_VALUES"),
		sqltext.Columns(sqltext.Float, "OBSERVED", "EXPECTED_LOW", "EXPECTED_HIGH"),
	)
	seriesColumns = slices.Concat(
		sqltext.Columns(sqltext.Varchar, "SERIES_ID"),
		sqltext.Columns(sqltext.TimestampLTZ, "MEASURED_AT"),
		sqltext.Columns(sqltext.Float, "VALUE"),
	)
	stateColumns = slices.Concat(sqltext.Columns(sqltext.Varchar, "TABLE_NAME"), sqltext.Columns(sqltext.Variant, "MEMORY"))
)

func resultRows(runID string, o *outcome) [][]any {
	var rows [][]any
	stale := staleAt(o.check, o.at)
	for _, r := range o.allResults() {
		row := []any{
			runID, o.id, o.at, stale, r.Table, r.Metric, pointerOrNull(r.Column),
			orNull(r.Where), orNull(r.Expect), r.Severity, o.check.Engine, pointerOrNull(r.Value),
			string(r.Status), orNull(r.Message), orNull(r.Query), orNull(r.Owner), orNull(string(r.Group)),
		}
		if r.Range != nil {
			row = append(row, r.Range.Observed, r.Range.Low, r.Range.High)
		}
		rows = append(rows, row)
	}
	return rows
}

func pointerOrNull[T ~string](text *T) any {
	if text == nil {
		return nil
	}
	return string(*text)
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s store) forget(ctx context.Context, labels []string) error {
	for some := range slices.Chunk(labels, maxListed) {
		statement := fmt.Sprintf("DELETE FROM %s WHERE TABLE_NAME IN (%s)", s.schema.With("STATE"), sqltext.List(some, sqltext.Literal))
		if _, err := s.session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
