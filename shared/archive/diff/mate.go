package diff

import (
	"strings"

	"firn/shared/sqltext"
)

// MateSQL returns the statements that decide which new rows are orphans that have changed, in
// order of preference. Each sets the _MATE of the rows that are each other's best match, which
// is nearly always all of them, and is to be repeated until it finds no more.
//
// An orphan mates with at most one row. So rows that the source holds side by side are never
// folded into one, whatever their key, and a row that was renamed, settled or lost a name is
// not archived again. The last statement serves a view with no key, and a key column that
// came, lost its value or was retyped.
func (c Comparison) MateSQL() (statements []string) {
	r := c.rules()
	if keys := c.Columns.keys(); len(keys) > 0 {
		statements = append(statements, c.mateWhere(All(append(keys.With("EQUAL_NULL(n.#, o.#)"), r.sameKey)...)))
	}
	return append(statements, c.mateWhere(r.otherKey))
}

// mateWhere prefers the fewest differences, a name counting for more than any number
// of figures. _RANK breaks ties so that like rows mate in order, in one round.
func (c Comparison) mateWhere(condition string) string {
	distance := c.Columns.each(func(c Column) string {
		if c.Type.Kind == sqltext.Varchar {
			return "IFF(EQUAL_NULL(n.#, o.#), 0, 1000)"
		}
		return "IFF(EQUAL_NULL(n.#, o.#), 0, 1)"
	})
	sortable := c.Columns.Where(func(c Column) bool { return c.Changing && !c.Type.IsSemiStructured() })
	return sqltext.Fill(`
		UPDATE {difference} d SET _MATE = p.ORPHAN
		FROM (
		  SELECT NEWCOMER, ORPHAN
		  FROM (
		    SELECT n._ID AS NEWCOMER, o._ID AS ORPHAN, {distance} AS DISTANCE, ABS(n._RANK - o._RANK) AS APART
		    FROM (SELECT *, {rank} AS _RANK FROM {difference} WHERE _SIDE = 'new' AND _MATE IS NULL) n
		    JOIN (
		      SELECT *, {rank} AS _RANK
		      FROM {difference}
		      WHERE _SIDE = 'orphan' AND _ID NOT IN (SELECT _MATE FROM {difference} WHERE _MATE IS NOT NULL)
		    ) o ON {condition}
		  )
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY NEWCOMER ORDER BY DISTANCE, APART, ORPHAN) = 1
		      AND ROW_NUMBER() OVER (PARTITION BY ORPHAN ORDER BY DISTANCE, APART, NEWCOMER) = 1
		) p
		WHERE d._ID = p.NEWCOMER`, sqltext.Parts{
		"difference": c.Difference, "distance": chain(distance, " + ", "0"), "condition": condition,
		"rank": "ROW_NUMBER() OVER (PARTITION BY _KEY, _AT ORDER BY " + strings.Join(append(sortable.With("#"), "_ID"), ", ") + ")",
	})
}
