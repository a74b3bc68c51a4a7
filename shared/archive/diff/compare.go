// Package diff writes the SQL that compares a view with its archive table and merges
// the difference. It sends nothing.
//
// A Comparison goes through four steps: CompareSQL, TallySQL, MateSQL if the tally
// calls for it, and WriteSQL. Only the first reads the source.
package diff

import (
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Comparison is one reading of some of a view's rows.
//
// A source row that the archive has exactly is settled. Of the rest, a source row is
// new, and an archived one is an orphan: it has changed, vanished or expired.
type Comparison struct {
	Layout
	Rows Rows
	// Difference is the temporary table that holds the new rows and the orphans.
	Difference sqltext.Name
	// StandIn is set if Stored is a copy of what the table should hold, and not the table.
	StandIn sqltext.Name
	// Now dates a state view's versions, and Horizon is where a history view forgets.
	Now, Horizon time.Time
	// Gone says that a state view's missing rows need no second run to end their versions.
	Gone bool
	// Tally is the result of TallySQL, which the later steps need.
	Tally Tally
}

// rules is the SQL in which the kinds of view differ. In it, s is the source and a the
// archive, n is a new row and o an orphan, and p is a row of the plan.
type rules struct {
	// The nth copy of a row in the source is settled by the nth copy in the archive.
	heldCopy, storedCopy string
	// dates lists those of firn's own columns that the difference needs, each after a comma.
	dates string
	// differing is the clause that drops the settled rows.
	differing string
	// sameKey is what must hold of mates whose keys are equal, and otherKey of any others.
	sameKey, otherKey string
	// needsRow says that n is to be added, given its mate o or none, and rowJoins is what it needs.
	needsRow, rowJoins string
	// actions are the arms of a CASE that decides what becomes of o, and joins what they need.
	actions, joins string
}

func (c Comparison) rules() rules {
	switch c.View.Kind {
	case config.BucketView:
		return c.bucketRules()
	case config.StateView:
		return c.stateRules()
	default:
		return c.eventRules()
	}
}

// CompareSQL reads the source, once. Every later step works from that one reading, so a
// view that changes meanwhile cannot be seen in two states.
//
// The sides are joined on a hash of the whole row. It is never stored, and so may cover
// whatever columns there are today. The table always gets a row, which carries _STORED.
func (c Comparison) CompareSQL() string {
	r := c.rules()
	key := "0"
	if keys := c.Columns.keys(); len(keys) > 0 {
		key = "HASH(" + keys.List("#") + ")"
	}
	return sqltext.Fill(`
		CREATE OR REPLACE TEMPORARY TABLE {difference} AS
		WITH s AS (
		  SELECT *, {time} AS _AT, {hash} AS _HASH, {key} AS _KEY, {heldCopy} AS _COPY
		  FROM (SELECT {values} FROM {source} WHERE {inSource})
		), a AS (
		  SELECT {columns}, {time} AS _AT, {hash} AS _HASH, {key} AS _KEY, {storedCopy} AS _COPY,
		    {fingerprint} AS _ID, _ROW_ID{dates}
		  FROM {stored}
		  WHERE {live}
		), differing AS (
		  SELECT {either},
		    COALESCE(s._AT, a._AT) AS _AT, COALESCE(s._KEY, a._KEY) AS _KEY, a._COPY{dates},
		    COALESCE(a._ID, HASH(s._HASH, s._COPY)) AS _ID,
		    IFF(a._HASH IS NULL, UUID_STRING(), a._ROW_ID) AS _ROW_ID,
		    CASE WHEN a._HASH IS NULL THEN 'new' WHEN s._HASH IS NULL THEN 'orphan' ELSE 'settled' END AS _SIDE
		  FROM s
		  FULL OUTER JOIN a ON s._HASH = a._HASH AND EQUAL_NULL(s._AT, a._AT) AND s._COPY = a._COPY
		  {differing}
		), d AS (
		  SELECT *, COUNT(*) OVER (PARTITION BY _AT, _ID) AS _COPIES
		  FROM differing
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY _AT, _ID ORDER BY _ROW_ID) = 1
		)
		SELECT d.*, total._STORED, keyed._BESIDE, NULL::NUMBER(19,0) AS _MATE
		FROM (SELECT COUNT(*) AS _STORED FROM a) total
		LEFT JOIN d ON TRUE
		LEFT JOIN (SELECT _KEY, COUNT(*) AS _BESIDE FROM a GROUP BY _KEY) keyed ON keyed._KEY = d._KEY`, sqltext.Parts{
		"difference": c.Difference, "source": c.Source, "stored": c.Stored,
		"inSource": c.inSource(c.Rows), "live": c.live("", c.Rows),
		"values":  sqltext.List(c.Columns, func(c Column) string { return c.converted() + " AS " + c.Name.String() }),
		"columns": c.Columns.List("#"), "either": c.Columns.List("COALESCE(s.#, a.#) AS #"),
		"time": c.Time(""), "hash": c.hash(), "key": key, "fingerprint": c.fingerprint(""),
		"heldCopy": r.heldCopy, "storedCopy": r.storedCopy, "differing": r.differing, "dates": r.dates,
	})
}

func (l Layout) hash() string { return "HASH(" + l.Columns.List("#") + ")" }
