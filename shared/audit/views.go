package audit

import (
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/sqltext"
)

// viewReader writes the common table expressions through which a query reads the archived views.
type viewReader struct {
	archive *inventory
	period  *timeframe
	answer  *draft
	// live is nil unless the rows that are not archived yet are wanted too.
	live *liveReader
	// batches, if set, narrows views to the rows that are new.
	batches map[sqltext.Ident]ledger.Cursor
}

// need is like read, for a view without which the answer is incomplete.
func (v *viewReader) need(s source, where ...string) string {
	if !slices.Contains(v.answer.needed, s.view) {
		v.answer.needed = append(v.answer.needed, s.view)
	}
	for name := range s.each {
		unused := s.optional(name) && !slices.Contains(v.archive.view(s.view).Exclude, name)
		if v.archive.archived(s.view) && !v.archive.keeps(s.view, name) && !unused {
			v.answer.Lacks("%s is archived without %s", s.view.Display(), name.Display())
		}
	}
	return v.read(s, where...)
}

// read writes a common table expression that has the view's name and all the columns,
// whatever the archive lacks: a missing column is NULL, and a missing table has no rows.
func (v *viewReader) read(s source, where ...string) string {
	query := "SELECT " + s.list(func(name sqltext.Ident) bool { return v.archive.has(s.view, name) })
	if v.archive.archived(s.view) {
		query += "\nFROM " + v.archive.view(s.view).Table.String()
	} else {
		query += " FROM (SELECT 1) WHERE FALSE -- not in the archive"
	}
	if batches, narrowed := v.batches[s.view]; narrowed && v.archive.archived(s.view) {
		query += " WHERE " + batches.Added()
	}
	if recent, has := liveSources[s.view]; has && v.live != nil {
		query = v.live.extend(s, recent, query)
	}
	where = slices.DeleteFunc(where, func(condition string) bool { return condition == "TRUE" })
	if len(where) > 0 {
		query = "SELECT * FROM (\n" + indent(query) + "\n) WHERE " + strings.Join(where, "\n  AND ")
	}
	return named(s.view.Display(), query)
}

// validAtInstant keeps the versions of a state view that held at the instant. Before the
// view was first archived, those are the ones that it had then.
func (v *viewReader) validAtInstant(name sqltext.Ident) string {
	if v.period.Until.IsZero() {
		return vanished + " IS NULL"
	}
	moment := slices.MaxFunc([]time.Time{v.period.instant(), v.archive.summary(name).FirstThrough}, time.Time.Compare)
	return sqltext.Fill("COALESCE(_VALID_FROM <= {moment}, TRUE) AND COALESCE({vanished} > {moment}, TRUE)",
		sqltext.Parts{"moment": sqltext.Literal(moment), "vanished": vanished})
}
