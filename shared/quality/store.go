package quality

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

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
func (s store) save(ctx context.Context, runID string, tables []*table) error {
	var results, series, state [][]any
	var labels []string
	for _, t := range tables {
		for _, r := range t.rules {
			if r.result != nil {
				results = append(results, resultRow(runID, r))
			}
		}
		for key, value := range t.learnt {
			series = append(series, []any{key.series, time.Unix(key.at, 0), value})
		}
		encoded, err := json.Marshal(t.memory)
		if err != nil {
			return err
		}
		labels, state = append(labels, t.label), append(state, []any{t.label, string(encoded)})
	}
	err := s.session.Transact(ctx, func() error {
		if _, err := s.session.Insert(ctx, s.schema.With("RESULTS"), resultColumns, results); err != nil {
			return err
		}
		if _, err := s.session.Insert(ctx, s.schema.With("SERIES"), seriesColumns, series); err != nil {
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

// The columns that a run writes, in the order of its rows.
var (
	resultColumns = slices.Concat(
		sqltext.Columns(sqltext.Varchar, "RUN_ID", "RULE_ID"),
		sqltext.Columns(sqltext.TimestampLTZ, "MEASURED_AT", "STALE_AT"),
		sqltext.Columns(sqltext.Varchar, "TABLE_NAME", "METRIC", "COLUMN_NAME", "ROW_FILTER", "EXPECTATION", "SEVERITY", "ENGINE"),
		sqltext.Columns(sqltext.Float, "VALUE"),
		sqltext.Columns(sqltext.Varchar, "STATUS", "MESSAGE", "QUERY"),
		sqltext.Columns(sqltext.Float, "OBSERVED", "EXPECTED_LOW", "EXPECTED_HIGH"),
	)
	seriesColumns = slices.Concat(
		sqltext.Columns(sqltext.Varchar, "SERIES_ID"),
		sqltext.Columns(sqltext.TimestampLTZ, "MEASURED_AT"),
		sqltext.Columns(sqltext.Float, "VALUE"),
	)
	stateColumns = slices.Concat(sqltext.Columns(sqltext.Varchar, "TABLE_NAME"), sqltext.Columns(sqltext.Variant, "MEMORY"))
)

func resultRow(runID string, r *rule) []any {
	result := r.result
	row := []any{
		runID, r.id, r.measuredAt, staleAt(r.check, r.measuredAt), result.Table, result.Metric, pointed(result.Column),
		orNull(result.Where), orNull(result.Expect), result.Severity, r.check.Engine, pointed(result.Value),
		string(result.Status), orNull(result.Message), orNull(result.Query),
	}
	if result.Range == nil {
		return append(row, nil, nil, nil)
	}
	return append(row, result.Range.Observed, result.Range.Low, result.Range.High)
}

func pointed[T ~string](text *T) any {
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
