package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Eraser finds some values in what one load has stored, and deletes the rows that hold them.
type Eraser struct {
	Conn *Conn
	// Load is nil for the quarantine of the loads that have been removed.
	Load   *config.Load
	Search erasure.Search
}

// Holder is a table, and the conditions by which its rows t hold a value.
type Holder struct {
	Table sqltext.Name
	// columns has a condition for each column that can hold one, and among narrows the rows to the load's own.
	columns map[sqltext.Ident]string
	among   string
}

// holds is the condition that a row holds a value in any column.
func (h Holder) holds() string {
	conditions := []string{"FALSE"}
	for _, name := range slices.Sorted(maps.Keys(h.columns)) {
		conditions = append(conditions, h.columns[name])
	}
	return h.among + " AND (" + strings.Join(conditions, "\n  OR ") + ")"
}

// Loaded returns the holder that a loaded table is.
func (e Eraser) Loaded(table sqltext.Name, has batch.Columns) Holder {
	values := map[sqltext.Ident]string{}
	for name := range has {
		values[name] = "t." + name.String()
	}
	return e.holderOf(table, has, values)
}

// holderOf takes the types of a row's columns, and the SQL for their values.
func (e Eraser) holderOf(table sqltext.Name, has batch.Columns, values map[sqltext.Ident]string) Holder {
	h := Holder{Table: table, columns: map[sqltext.Ident]string{}, among: "TRUE"}
	for name, t := range has {
		isFields := name == ColumnUnmapped || !IsOwnColumn(name) && !strings.HasPrefix(string(name), scratchPrefix)
		if !isFields || !e.Search.Covers(table, name) {
			continue
		}
		conditions := []string{e.Search.Equals(values[name], t)}
		if !e.Search.Covers(table, ColumnUnmapped) { // where the column has its values that did not fit
			misfit := fmt.Sprintf("GET(%s, %s)", values[ColumnUnmapped], sqltext.Literal(string(name)))
			conditions = append(conditions, e.Search.Equals(misfit, variantType))
		}
		if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) > 0 {
			h.columns[name] = strings.Join(conditions, " OR ")
		}
	}
	return h
}

// quarantineText is the columns of quarantine that can quote a record.
var quarantineText = sqltext.Columns(sqltext.Varchar, "RAW", "REASON")

// LocateQuarantine returns the places of the request that name quarantine.
func (e Eraser) LocateQuarantine() ([]string, error) {
	return e.Search.Locate(tablesOf(e.Conn.Env).quarantine, quarantineText, erasure.Substring)
}

// Quarantine returns the holder that quarantine is. A bad record has no fields, so any part of it may be a value.
func (e Eraser) Quarantine() Holder {
	h := Holder{Table: tablesOf(e.Conn.Env).quarantine, columns: map[sqltext.Ident]string{}, among: "TRUE"}
	switch loads := e.Conn.Env.Loads; {
	case e.Load != nil:
		h.among = "t.LOAD_NAME = " + sqltext.Literal(e.Load.Name)
	case len(loads) > 0:
		h.among = "t.LOAD_NAME NOT IN (" + sqltext.List(loads, func(l config.Load) string { return sqltext.Literal(l.Name) }) + ")"
	}
	for _, c := range quarantineText {
		if e.Search.Covers(h.Table, c.Name) {
			h.columns[c.Name] = e.Search.Contains("t."+c.Name.String(), c.Type)
		}
	}
	return h
}

// Deletions returns the holder that the load's remembered deletes are, by their keys.
func (e Eraser) Deletions() Holder {
	h := Holder{Table: tablesOf(e.Conn.Env).deletions, among: "t.LOAD_TABLE = " + sqltext.Literal(e.Load.Table.Display())}
	var keys []string
	for _, path := range e.Load.Key {
		for _, name := range slices.Compact([]string{path, column.Naming(e.Load.Naming).Column(path)}) {
			if e.Search.Covers(e.Load.Table.Name, sqltext.Ident(name)) {
				keys = append(keys, "GET(t.FIELDS, "+sqltext.Literal(name)+")")
			}
		}
	}
	if len(keys) > 0 && e.Load.Write == config.Merge {
		h.columns = map[sqltext.Ident]string{"FIELDS": e.Search.Equals("ARRAY_CONSTRUCT("+strings.Join(keys, ", ")+")", variantType)}
	}
	return h
}

// Count counts a holder's rows that hold a value, by column.
func (e Eraser) Count(ctx context.Context, h Holder) (found erasure.Findings, _ error) {
	names := slices.Sorted(maps.Keys(h.columns))
	if len(names) == 0 {
		return found, nil
	}
	var counts []string
	for _, name := range names {
		counts = append(counts, fmt.Sprintf("COUNT_IF(%s) AS %s", h.columns[name], name))
	}
	query := sqltext.Fill(`
		SELECT {counts}
		FROM {table} t
		CROSS JOIN {sought}
		WHERE {among}`, sqltext.Parts{"counts": strings.Join(counts, ",\n  "), "table": h.Table, "sought": e.Search.Sought(), "among": h.among})
	err := e.each(ctx, query, func(row snowflake.Row) {
		for _, name := range names {
			found.Count(erasure.Count{Table: h.Table, Column: name, Rows: row.Int(string(name)), Action: erasure.Delete})
		}
	})
	if err != nil {
		return found, fmt.Errorf("search %s: %w", h.Table.Display(), err)
	}
	return found, nil
}

// CountUnreadable counts the load's files that are in quarantine because nothing could be read of them.
func (e Eraser) CountUnreadable(ctx context.Context) (int64, error) {
	q := Quarantine{Conn: e.Conn, Load: e.Load}
	return snowflake.One(ctx, e.Conn.Session, readCount, q.fill(`SELECT COUNT(*) AS N FROM {quarantine} WHERE {chosen}`,
		sqltext.Parts{"chosen": q.chosen(Unreadable())}))
}

// Masked lists the searched columns of a table that have a masking policy.
func (e Eraser) Masked(ctx context.Context, h Holder) (masked []sqltext.Ident, _ error) {
	traits, err := e.Conn.Session.DescribeTraits(ctx, h.Table)
	for _, c := range traits {
		if c.Policy != "" && h.columns[c.Name] != "" {
			masked = append(masked, c.Name)
		}
	}
	return masked, err
}

func (e Eraser) each(ctx context.Context, query string, visit func(snowflake.Row)) error {
	return e.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		visit(row)
		return nil
	}, query, e.Search.Binds(query)...)
}

func (e Eraser) exec(ctx context.Context, statement string) error {
	_, err := e.Conn.Session.Exec(ctx, statement, e.Search.Binds(statement)...)
	return err
}
