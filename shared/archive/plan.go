package archive

import (
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// edgeMargin is how long before it expires a bucket may already be partial.
const edgeMargin = 2 * config.Day

// additionsSQL selects the source's rows that need a row in the archive.
func (k *keeper) additionsSQL(d difference) string {
	cs := k.layout.columns
	switch {
	case !d.paired && d.repeats:
		return fmt.Sprintf("SELECT DISTINCT %s, _AT FROM %s WHERE _STORED IS NULL", cs.list("#"), k.diffTable())
	case !d.paired:
		return fmt.Sprintf("SELECT %s, _AT FROM %s WHERE _STORED IS NULL", cs.list("#"), k.diffTable())
	case k.Kind == config.StateView:
		return sqltext.Fill(`
			SELECT {columns}, n._AT
			FROM {pairs} n
			LEFT JOIN {pairs} o ON o._ID = n._MATE
			WHERE n._NEW AND (o._ID IS NULL OR NOT {sameVersion})`,
			sqltext.Parts{"columns": cs.list("n.#"), "pairs": k.pairTable(), "sameVersion": k.sameVersion()})
	default:
		return fmt.Sprintf("SELECT %s, _AT FROM %s WHERE _NEW AND _MATE IS NULL", cs.list("#"), k.pairTable())
	}
}

// changesSQL selects, from a paired difference, the orphans that need an _ACTION:
//
//	revise  give the row these values
//	remove  delete a bucket row that the source has merged into another
//	close   end a version that has a successor
//	miss    note that a state row is absent, or end it if it was before too
func (k *keeper) changesSQL() string {
	cs := k.layout.columns
	// NULL never overwrites a value: names turn NULL after a drop.
	merged := func(c column) string {
		if c.changing {
			return "COALESCE(n.#, o.#)"
		}
		return "COALESCE(o.#, n.#)"
	}
	news := either(cs.each(func(c column) string { return "NOT EQUAL_NULL(o.#, " + merged(c) + ")" })...)

	joined, action := "", "WHEN "+news+" THEN 'revise'"
	switch k.Kind {
	case config.BucketView:
		// As a bucket expires its figures shrink, and that is not news.
		edge := fmt.Sprintf("COALESCE(o._AT < %s, FALSE)", sqltext.Literal(k.horizon().Add(edgeMargin)))
		joined = fmt.Sprintf(" LEFT JOIN (%s) m ON m._ID = o._ID", k.mergedAwaySQL())
		action = sqltext.Fill(`
			WHEN n._ID IS NULL THEN IFF(m._ID IS NULL OR {expiring}, NULL, 'remove')
			WHEN {expiring} AND {shrank} THEN NULL
			{otherwise}`, sqltext.Parts{"expiring": edge, "shrank": k.shrank(), "otherwise": action})
	case config.StateView:
		action = fmt.Sprintf("WHEN n._ID IS NULL THEN 'miss' WHEN NOT %s THEN 'close' WHEN o._COPY = 0 THEN 'revise' %s", k.sameVersion(), action)
	case config.EventView:
	}
	return sqltext.Fill(`
		SELECT * FROM (
		  SELECT {values}, o._AT, o._STORED, CASE {action} END AS _ACTION
		  FROM {pairs} o
		  LEFT JOIN {pairs} n ON n._MATE = o._ID{mergedAway}
		  WHERE NOT o._NEW
		) WHERE _ACTION IS NOT NULL`, sqltext.Parts{
		"pairs": k.pairTable(), "action": action, "mergedAway": joined,
		"values": strings.Join(cs.each(func(c column) string { return merged(c) + " AS #" }), ", "),
	})
}

// shrank says that one of a bucket's figures went down, or may have.
func (k *keeper) shrank() string {
	return either(k.layout.columns.each(func(c column) string {
		switch {
		case !c.changing:
			return ""
		case c.Type.Kind == sqltext.Number || c.Type.Kind == sqltext.Float:
			return "ABS(n.#) < ABS(o.#)"
		case c.Type.IsSemiStructured() || c.retyped:
			return "n.# <> o.#"
		default:
			return ""
		}
	})...)
}

// mergedAwaySQL selects the orphans that the source still has a row for, of the same
// key and under no other name. If such an orphan finds no mate, the source now has
// fewer rows for that bucket, and keeping it would count its figures twice.
func (k *keeper) mergedAwaySQL() string {
	return fmt.Sprintf("SELECT DISTINCT o._ID FROM %s o JOIN %s h ON %s WHERE h._HELD AND NOT o._NEW", k.pairTable(), k.diffTable(),
		all(k.layout.columns.each(func(c column) string {
			switch {
			case c.key:
				return "EQUAL_NULL(h.#, o.#)"
			case c.source.Kind == sqltext.Varchar && !c.retyped:
				return "(h.# IS NULL OR h.# = o.#)"
			default:
				return ""
			}
		})...))
}
