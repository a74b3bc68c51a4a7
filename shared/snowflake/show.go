package snowflake

import (
	"context"
	"encoding/json"
	"strings"

	"firn/shared/sqltext"
)

// mostShown is where SHOW stops, without a word.
const mostShown = 10_000

// DescribeSchema lists the columns of all the tables and views that the role can see in a schema, in one
// statement that needs no warehouse. It leaves out what it cannot list exactly, which Describe still can.
func (s *Session) DescribeSchema(ctx context.Context, schema sqltext.Name) (map[sqltext.Ident][]sqltext.Column, error) {
	tables := map[sqltext.Ident][]sqltext.Column{}
	var inexact []sqltext.Ident
	shown := 0
	err := s.Each(ctx, func(row Row) error {
		table := sqltext.Ident(row.Text("table_name"))
		t, exact := shownType(row.Text("data_type"))
		if !exact {
			inexact = append(inexact, table)
		}
		tables[table] = append(tables[table], sqltext.Column{Name: sqltext.Ident(row.Text("column_name")), Type: t})
		shown++
		return nil
	}, "SHOW COLUMNS IN SCHEMA "+schema.String())
	if err != nil || shown >= mostShown {
		return nil, err
	}
	for _, table := range inexact {
		delete(tables, table)
	}
	return tables, nil
}

// shownType reads the JSON in which SHOW COLUMNS gives a type. A structured type has more than it reads.
func shownType(text string) (t sqltext.Type, exact bool) {
	var shown struct {
		Type                     string
		Precision, Scale, Length int
		ElementType, Fields      any
	}
	if json.Unmarshal([]byte(text), &shown) != nil || shown.ElementType != nil || shown.Fields != nil {
		return t, false
	}
	t, err := sqltext.ParseType(strings.Replace(shown.Type, "FIXED", "NUMBER", 1))
	switch {
	case t.Kind == sqltext.Number:
		t.Size = shown.Precision
		t.Scale = shown.Scale
	case t.Kind == sqltext.Varchar || t.Kind == sqltext.Binary:
		t.Size = shown.Length
	case t.Kind == sqltext.Time || t.IsTimestamp():
		t.Size = shown.Scale
	}
	return t, err == nil
}

// CountRows returns how many rows each table of a schema has, from metadata, without a warehouse.
func (s *Session) CountRows(ctx context.Context, schema sqltext.Name) (map[sqltext.Ident]int64, error) {
	counts := map[sqltext.Ident]int64{}
	err := s.Each(ctx, func(row Row) error {
		if !row.Null("rows") {
			counts[sqltext.Ident(row.Text("name"))] = row.Int("rows")
		}
		return nil
	}, "SHOW TABLES IN SCHEMA "+schema.String())
	return counts, err
}
