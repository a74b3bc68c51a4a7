package diff

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// OwnColumns returns the columns that firn adds to a table. docs/formats.md describes them.
func OwnColumns(kind config.ViewKind) []sqltext.Column {
	own := slices.Concat(sqltext.Columns(sqltext.Number, "_BATCH", "_LAST_BATCH"), sqltext.Columns(sqltext.Varchar, "_ROW_ID"))
	if kind == config.StateView {
		return append(own, sqltext.Columns(sqltext.TimestampLTZ, "_VALID_FROM", "_VALID_TO", "_MISSING_SINCE")...)
	}
	return own
}

// ScratchPrefix starts the name of a column that is being filled for a change of type.
const ScratchPrefix = "_NEXT_"

// IsReserved reports whether an archive table or the difference needs the name.
func IsReserved(name sqltext.Ident) bool {
	return slices.Contains([]sqltext.Ident{
		"_BATCH", "_LAST_BATCH", "_ROW_ID", "_VALID_FROM", "_VALID_TO", "_MISSING_SINCE",
		"_AT", "_HASH", "_KEY", "_COPY", "_COPIES", "_SIDE", "_ID", "_STORED", "_BESIDE", "_RANK", "_MATE", "_ACTION",
	}, name)
}

// Layout is how a view's columns stand in its archive table on this run.
type Layout struct {
	View config.View
	// Columns are the source's, less those that the view excludes.
	Columns Columns
	// Source and Stored are the relations from which the view and the table are read.
	Source, Stored string

	// retired lists the table's other columns, but for firn's own.
	retired []sqltext.Column
	// erasedIDs is that of the source.
	erasedIDs string
}

// LayOut fits a source to the columns that its table has so far. last names the source's columns at the last run.
func LayOut(view config.View, source Source, table []sqltext.Column, last []sqltext.Ident) Layout {
	l := Layout{View: view, Source: source.Relation(), Stored: view.Table.String(), erasedIDs: source.erasedIDs}
	for _, from := range source.Columns {
		if slices.Contains(view.Exclude, from.Name) {
			continue
		}
		c := Column{Column: sqltext.Column{Name: from.Name, Type: roomy(from.Type)}, SourceType: from.Type}
		if have, ok := Find(table, from.Name); ok {
			c.Type = Wider(have.Type, from.Type)
			_, replaced := Find(table, "_FORMER_1_"+from.Name)
			c.retyped = c.Name != view.Time && (replaced || !Alike(have.Type, from.Type))
		}
		c.Key = slices.Contains(view.Key, c.Name) || view.Kind == config.BucketView && c.Name == view.Time
		c.Changing = slices.Contains(view.Changing, c.Name) || view.Kind == config.BucketView && !c.Key
		c.fresh = view.Kind == config.StateView && !slices.Contains(last, c.Name)
		l.Columns = append(l.Columns, c)
	}
	names := l.Columns.Names()
	for _, have := range table {
		if !slices.Contains(names, have.Name) && !IsReserved(have.Name) {
			l.retired = append(l.retired, have)
		}
	}
	return l
}

// TableColumns returns the columns that the table must have.
func (l Layout) TableColumns() (columns []sqltext.Column) {
	for _, c := range l.Columns {
		columns = append(columns, c.Column)
	}
	return append(columns, OwnColumns(l.View.Kind)...)
}

// AsIfAltered reads a table that may not be changed as if it had the layout's columns. nil is a table that does not exist.
func (l Layout) AsIfAltered(table []sqltext.Column) Layout {
	values := sqltext.List(append(l.TableColumns(), l.retired...), func(want sqltext.Column) string {
		if have, ok := Find(table, want.Name); ok {
			return Convert(have, want.Type) + " AS " + want.Name.String()
		}
		return fmt.Sprintf("NULL::%s AS %s", want.Type, want.Name)
	})
	if table == nil {
		l.Stored = "(SELECT 1) WHERE FALSE"
	}
	l.Stored = fmt.Sprintf("(SELECT %s FROM %s)", values, l.Stored)
	return l
}

// Time is a row's time, under a table's alias and dot. A state view's rows have none.
func (l Layout) Time(alias string) string {
	if l.View.Kind == config.StateView {
		return "NULL::TIMESTAMP_LTZ"
	}
	return alias + l.View.Time.String()
}

// InTable is the condition that an archived row is among some rows, under the table's alias and dot.
func (l Layout) InTable(alias string, rows Rows) string {
	if l.View.Kind == config.StateView {
		return rows.byPart(l.partKey(func(c Column) string { return alias + c.Name.String() }))
	}
	return rows.ByTime(l.Time(alias))
}

func (l Layout) inSource(rows Rows) string {
	if l.View.Kind == config.StateView {
		return rows.byPart(l.partKey(Column.converted))
	}
	return rows.ByTime(l.Time(""))
}

// partKey lists values that a row keeps when it changes, so that it stays in its part.
func (l Layout) partKey(value func(Column) string) string {
	key := l.Columns.keys()
	if len(key) == 0 {
		key = l.Columns.Where(func(c Column) bool { return !c.Changing })
	}
	if lasting := key.Where(func(c Column) bool { return !c.fresh && !c.mayNameUser() }); len(lasting) > 0 {
		key = lasting
	}
	if len(key) == 0 {
		return "0"
	}
	return sqltext.List(key, value)
}

// live selects the archived rows that some rows of the source answer for.
func (l Layout) live(alias string, rows Rows) string {
	if l.View.Kind == config.StateView {
		return All(alias+"_VALID_TO IS NULL", l.InTable(alias, rows))
	}
	return l.InTable(alias, rows)
}

// fingerprint finds an archived row again, with its time. Rows that share it are one row
// stored twice, and change together. Only a bucket's identical rows are separate ones.
func (l Layout) fingerprint(alias string) string {
	parts := l.Columns.With(alias + "#")
	switch l.View.Kind {
	case config.BucketView:
		parts = append(parts, alias+"_ROW_ID")
	case config.StateView:
		parts = append(parts, alias+"_MISSING_SINCE")
	case config.EventView:
	}
	return "HASH(" + strings.Join(parts, ", ") + ")"
}
