package snowflake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Row is one row of a result, valid until the callback that received it returns.
//
// Its accessors take a column's exact name and give the zero value for NULL.
// Asking for a column that is absent, or of another type, fails the query.
type Row struct{ *cursor }

type cursor struct {
	columns []sqltext.Column
	index   map[string]int
	values  []any
	misread error
}

// Table is a whole result. A cell is nil, string, bool, float64, []byte,
// time.Time in UTC, json.Number for NUMBER or json.RawMessage for VARIANT.
type Table struct {
	Columns []sqltext.Column
	Rows    [][]any
}

// Header names the columns.
func (t Table) Header() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = string(column.Name)
	}
	return names
}

// Query runs one statement and keeps its whole result.
func (s *Session) Query(ctx context.Context, statement string, args ...any) (Table, error) {
	var table Table
	columns, err := s.each(ctx, func(row Row) error {
		table.Rows = append(table.Rows, append([]any(nil), row.values...))
		return nil
	}, statement, args)
	table.Columns = columns
	return table, err
}

// Each runs one statement and hands its rows to visit, one at a time.
func (s *Session) Each(ctx context.Context, visit func(Row) error, statement string, args ...any) error {
	_, err := s.each(ctx, visit, statement, args)
	return err
}

// Collect runs one statement and makes a value of each row.
func Collect[T any](ctx context.Context, s *Session, read func(Row) T, statement string, args ...any) ([]T, error) {
	var items []T
	err := s.Each(ctx, func(row Row) error {
		items = append(items, read(row))
		return nil
	}, statement, args...)
	return items, err
}

// One is Collect for a statement that must give exactly one row.
func One[T any](ctx context.Context, s *Session, read func(Row) T, statement string, args ...any) (item T, err error) {
	items, err := Collect(ctx, s, read, statement, args...)
	if err != nil {
		return item, err
	}
	if len(items) != 1 {
		return item, fmt.Errorf("expected one row from Snowflake, got %d", len(items))
	}
	return items[0], nil
}

// Each visits the rows of a result that has been read.
func (t Table) Each(visit func(Row) error) error {
	c := &cursor{columns: t.Columns, index: map[string]int{}}
	for i, column := range t.Columns {
		c.index[string(column.Name)] = i
	}
	for _, c.values = range t.Rows {
		if err := errors.Join(visit(Row{c}), c.misread); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) each(ctx context.Context, visit func(Row) error, statement string, args []any) ([]sqltext.Column, error) {
	c := &cursor{index: map[string]int{}}
	var stopped error // ours, and so not to be classed as Snowflake's
	err := s.send(ctx, func(ctx context.Context) error {
		rows, err := s.conn.QueryContext(ctx, statement, binds(args)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		c.values = make([]any, len(types))
		targets := make([]any, len(types))
		for i, t := range types {
			c.columns = append(c.columns, sqltext.Column{Name: sqltext.Ident(t.Name()), Type: resultType(t)})
			c.index[t.Name()], targets[i] = i, &c.values[i]
		}
		for stopped == nil && rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			c.normalise()
			stopped = errors.Join(visit(Row{c}), c.misread)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return c.columns, stopped
}

func resultType(column *sql.ColumnType) sqltext.Type {
	name := column.DatabaseTypeName()
	if name == "FIXED" {
		precision, scale, _ := column.DecimalSize()
		return sqltext.Type{Kind: sqltext.Number, Size: int(precision), Scale: int(scale)}
	}
	t, err := sqltext.ParseType(name)
	if err != nil {
		return sqltext.Type{Kind: sqltext.Kind(name)}
	}
	if length, ok := column.Length(); ok && t.Kind == sqltext.Varchar {
		t.Size = int(length)
	}
	return t
}

// normalise evens out Snowflake's two result formats: in JSON results floats
// and booleans arrive as text, in Arrow results they do not.
func (c *cursor) normalise() {
	for i, value := range c.values {
		t := c.columns[i].Type
		switch v := value.(type) {
		case time.Time:
			c.values[i] = v.UTC()
		case int64:
			c.values[i] = json.Number(strconv.FormatInt(v, 10))
		case string:
			switch {
			case t.Kind == sqltext.Number:
				c.values[i] = json.Number(v)
			case t.Kind == sqltext.Boolean:
				c.values[i] = v == "1" || strings.EqualFold(v, "true")
			case t.IsSemiStructured():
				c.values[i] = json.RawMessage(v)
			case t.Kind == sqltext.Float:
				number, err := strconv.ParseFloat(v, 64)
				c.values[i], c.misread = number, errors.Join(c.misread, err)
			}
		}
	}
}

// Has reports whether the result has the column. Those of MERGE and COPY vary.
func (r Row) Has(name string) bool {
	_, ok := r.index[name]
	return ok
}

// Value returns a cell as Table holds it.
func (r Row) Value(name string) any {
	i, ok := r.index[name]
	if !ok {
		r.misread = fmt.Errorf("the result has no column %q", name)
		return nil
	}
	return r.values[i]
}

// Null reports whether a cell is SQL NULL.
func (r Row) Null(name string) bool { return r.Value(name) == nil }

// Text reads any cell as text: a NUMBER digit for digit, a VARIANT as JSON.
func (r Row) Text(name string) string {
	switch v := r.Value(name).(type) {
	case nil:
		return ""
	case json.RawMessage:
		return string(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	default:
		return fmt.Sprint(v)
	}
}

// Int reads a whole number.
func (r Row) Int(name string) int64 {
	return parse(r, name, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

// Float reads a number as its nearest float.
func (r Row) Float(name string) float64 {
	return parse(r, name, func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if math.IsInf(number, 0) {
			err = nil
		}
		return number, err
	})
}

// Bool reads a BOOLEAN, or the text true or false that SHOW prints.
func (r Row) Bool(name string) bool { return parse(r, name, strconv.ParseBool) }

// Time reads a date or timestamp, in UTC.
func (r Row) Time(name string) time.Time {
	if moment, ok := r.Value(name).(time.Time); ok {
		return moment
	}
	return parse(r, name, func(text string) (time.Time, error) { return time.Parse(time.RFC3339Nano, text) })
}

func parse[T any](r Row, name string, convert func(string) (T, error)) (value T) {
	if r.Null(name) {
		return value
	}
	value, err := convert(r.Text(name))
	if err != nil {
		// Not err itself, which would quote the data.
		r.misread = fmt.Errorf("column %q does not hold a %T", name, value)
	}
	return value
}
