package archive

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// The columns that firn adds to an archive table.
var (
	// firstBatch brought the row, and lastBatch last changed it. Both are NULL in
	// a row that was adopted and has not changed since.
	firstBatch = own("_BATCH", sqltext.Number)
	lastBatch  = own("_LAST_BATCH", sqltext.Number)
	// rowID tells identical bucket rows apart, so that one of them can settle.
	rowID        = own("_ROW_ID", sqltext.Varchar)
	validFrom    = own("_VALID_FROM", sqltext.TimestampLTZ)
	validTo      = own("_VALID_TO", sqltext.TimestampLTZ)
	missingSince = own("_MISSING_SINCE", sqltext.TimestampLTZ)

	ownColumns = map[config.ViewKind][]sqltext.Column{
		config.EventView:  {firstBatch, lastBatch},
		config.BucketView: {firstBatch, lastBatch, rowID},
		config.StateView:  {firstBatch, lastBatch, validFrom, validTo, missingSince},
	}
)

func own(name sqltext.Ident, kind sqltext.Kind) sqltext.Column {
	return sqltext.Column{Name: name, Type: sqltext.TypeOf(kind)}
}

// isReserved reports whether an archive table or a temporary one may need the name.
func isReserved(name sqltext.Ident) bool {
	const reserved = " _BATCH _LAST_BATCH _ROW_ID _VALID_FROM _VALID_TO _MISSING_SINCE _AT _HASH _COPY _HELD _STORED _NEW _ID _RANK _MATE _ACTION "
	return strings.Contains(reserved, " "+string(name)+" ")
}

// column is one that the source has now, under the type that the archive gives it.
type column struct {
	sqltext.Column
	source sqltext.Type
	// key columns identify a row, and changing ones follow the source.
	key, changing bool
	// retyped ones have had another type, so equal values may no longer compare equal.
	retyped bool
	// fresh ones were not in a state view at its last snapshot.
	fresh bool
}

// converted reads the column from the source, as the archive's type.
func (c column) converted() string {
	return convert(sqltext.Column{Name: c.Name, Type: c.source}, c.Type)
}

// layout is how a view's columns stand in the archive on this run.
type layout struct {
	columns columns
	// retired names the table's other columns, but for firn's own.
	retired []string
	// source is the relation that every read of the view's rows selects from.
	source string
	// redacted lists the users whose bound values are not archived, if the view has any.
	redacted []sqltext.Ident
	// stored is the archive table or, where that may not be altered, a query that
	// shows it as it would be.
	stored string
}

func (k *keeper) layOut(source, table []sqltext.Column) layout {
	l := layout{source: k.From.String(), stored: k.Table.String()}
	if k.Kind != config.StateView && hasBoundValues(source) {
		l.redacted = k.firnUsers()
		l.source = redactedSource(k.From, source, l.redacted)
	}
	source = k.withoutExcluded(source)
	var padded []string
	pad := func(want sqltext.Column) {
		if have, ok := find(table, want.Name); ok {
			padded = append(padded, convert(have, want.Type)+" AS "+want.Name.String())
		} else {
			padded = append(padded, fmt.Sprintf("NULL::%s AS %s", want.Type, want.Name))
		}
	}
	for _, from := range source {
		c := column{Column: sqltext.Column{Name: from.Name, Type: roomy(from.Type)}, source: from.Type}
		if have, ok := find(table, from.Name); ok {
			c.Type = wider(have.Type, from.Type)
			_, replaced := find(table, "_FORMER_1_"+from.Name)
			c.retyped = c.Name != k.Time && (replaced || !alike(have.Type, from.Type))
		}
		c.key = slices.Contains(k.Key, c.Name) || k.Kind == config.BucketView && c.Name == k.Time
		c.changing = slices.Contains(k.Changing, c.Name) || k.Kind == config.BucketView && !c.key
		c.fresh = k.Kind == config.StateView && !slices.Contains(k.at.Columns, c.Name)
		l.columns = append(l.columns, c)
		pad(c.Column)
	}
	for _, have := range table {
		if _, live := find(source, have.Name); !live && !isReserved(have.Name) {
			l.retired = append(l.retired, have.Name.String())
			pad(have)
		}
	}
	if !k.crew.writes {
		for _, c := range ownColumns[k.Kind] {
			pad(c)
		}
		from := l.stored
		if table == nil {
			from = "(SELECT 1) WHERE FALSE"
		}
		l.stored = fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(padded, ", "), from)
	}
	return l
}

func find(columns []sqltext.Column, name sqltext.Ident) (sqltext.Column, bool) {
	if i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return c.Name == name }); i >= 0 {
		return columns[i], true
	}
	return sqltext.Column{}, false
}

// columns writes SQL a column at a time. In a pattern, # stands for its name.
type columns []column

func (cs columns) where(keep func(column) bool) columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c column) bool { return !keep(c) })
}

func (cs columns) each(pattern func(column) string) []string {
	var parts []string
	for _, c := range cs {
		if text := pattern(c); text != "" {
			parts = append(parts, strings.ReplaceAll(text, "#", c.Name.String()))
		}
	}
	return parts
}

func (cs columns) with(pattern string) []string {
	return cs.each(func(column) string { return pattern })
}

func (cs columns) list(pattern string) string { return strings.Join(cs.with(pattern), ", ") }

func (cs columns) names() (names []sqltext.Ident) {
	for _, c := range cs {
		names = append(names, c.Name)
	}
	return names
}

func isKey(c column) bool { return c.key }

// identifying returns the key or, where the source has no column of one, the whole row.
func (cs columns) identifying() columns {
	if keys := cs.where(isKey); len(keys) > 0 {
		return keys
	}
	return cs
}

func (k *keeper) timeIsKey() bool {
	return slices.Contains(k.layout.columns.identifying().names(), k.Time)
}

func all(conditions ...string) string { return chain(conditions, " AND ", "TRUE") }

func either(conditions ...string) string { return chain(conditions, " OR ", "FALSE") }

func chain(terms []string, operator, none string) string {
	if len(terms) == 0 {
		return none
	}
	return "(" + strings.Join(terms, operator) + ")"
}
