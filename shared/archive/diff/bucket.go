package diff

import (
	"firn/shared/config"
	"firn/shared/sqltext"
)

// edgeMargin is how long before it expires a bucket may already be partial.
const edgeMargin = 2 * config.Day

// bucketRules are those of events, but identical rows are all kept, and a row that the source has merged is removed.
func (c Comparison) bucketRules() rules {
	r := c.eventRules()
	parts := sqltext.Parts{"time": c.Time(""), "hash": c.hash()}
	r.heldCopy = sqltext.Fill("ROW_NUMBER() OVER (PARTITION BY {time}, {hash} ORDER BY {time})", parts)
	r.storedCopy = sqltext.Fill("DENSE_RANK() OVER (PARTITION BY {time}, {hash} ORDER BY _BATCH NULLS LAST, _ROW_ID)", parts)
	// mergedAway needs the settled rows beside an orphan.
	r.differing = "QUALIFY a._HASH IS NULL OR MAX(IFF(s._HASH IS NULL, 1, 0)) OVER (PARTITION BY COALESCE(s._AT, a._AT)) = 1"
	r.joins = "\nLEFT JOIN (" + c.mergedAway() + ") m ON m._ID = o._ID"
	// As a bucket expires its figures shrink, and that is not news.
	r.actions = sqltext.Fill(`
		WHEN n._ID IS NULL THEN IFF(m._ID IS NULL OR {expiring}, NULL, 'remove')
		WHEN {expiring} AND {shrank} THEN NULL
		{otherwise}`, sqltext.Parts{
		"expiring":  "COALESCE(o._AT < " + sqltext.Literal(c.Horizon.Add(edgeMargin)) + ", FALSE)",
		"shrank":    Either(c.Columns.each(shrank)...),
		"otherwise": r.actions,
	})
	return r
}

// shrank says that one of a bucket's figures went down, or may have.
func shrank(c Column) string {
	switch {
	case !c.Changing:
		return ""
	case c.Type.Kind == sqltext.Number || c.Type.Kind == sqltext.Float:
		return "ABS(n.#) < ABS(o.#)"
	case c.Type.IsSemiStructured() || c.retyped:
		return "n.# <> o.#"
	default:
		return ""
	}
}

// mergedAway selects the orphans that the source still has a row for, of the same
// key and under no other name. If such an orphan finds no mate, the source now has
// fewer rows for that bucket, and keeping it would count its figures twice.
func (c Comparison) mergedAway() string {
	sameBucket := c.Columns.each(func(c Column) string {
		switch {
		case c.Key:
			return "EQUAL_NULL(h.#, o.#)"
		case c.SourceType.Kind == sqltext.Varchar && !c.retyped:
			return "(" + c.known("h.#") + " IS NULL OR h.# = o.#)"
		default:
			return ""
		}
	})
	return sqltext.Fill(`
		SELECT DISTINCT o._ID
		FROM {difference} o
		JOIN {difference} h ON {sameBucket}
		WHERE o._SIDE = 'orphan' AND h._SIDE <> 'orphan'`, sqltext.Parts{"difference": c.Difference, "sameBucket": All(sameBucket...)})
}
