package diff

import (
	"firn/shared/config"
	"firn/shared/sqltext"
)

// Tally sums up a difference.
type Tally struct {
	// Held counts the rows that the source has.
	Held, New, Orphans int64
	// SharedKeys counts the keys under which a new row will stand beside another.
	SharedKeys int64
	// Source bounds the times of the source's rows that are in the difference, and Orphaned those of the orphans.
	Source, Orphaned Span
	// Undated is set if a row of the difference has no time.
	Undated bool
}

// TallySQL gives one row. Until mated is set, it expects each orphan to mate with a new row of its key.
// token is an expression to be given as TOKEN, which spares a statement.
func (c Comparison) TallySQL(token string, mated bool) string {
	mates := "SUM(IS_ORPHAN)"
	switch {
	case len(c.Columns.keys()) == 0:
		mates = "SUM(IS_NEW)" // with no key, none is shared
	case mated:
		mates = "COUNT(_MATE)"
	}
	return sqltext.Fill(`
		SELECT MAX(STORED) + SUM(NEW_ROWS) - SUM(COPIES) AS HELD, SUM(NEW_ROWS) AS NEW_ROWS, SUM(ORPHANS) AS ORPHANS,
		  {token} AS TOKEN, SUM(UNDATED) AS UNDATED, SUM(IFF(ADDED > 0 AND BESIDE + ADDED > 1, 1, 0)) AS SHARED_KEYS,
		  MIN(OLDEST) AS OLDEST, MAX(NEWEST) AS NEWEST, MIN(OLDEST_ORPHAN) AS OLDEST_ORPHAN, MAX(NEWEST_ORPHAN) AS NEWEST_ORPHAN
		FROM (
		  SELECT MAX(_STORED) AS STORED, COALESCE(MAX(_BESIDE), 0) AS BESIDE,
		    SUM(IS_NEW) AS NEW_ROWS, SUM(IS_ORPHAN) AS ORPHANS, SUM(IS_NEW) - {mates} AS ADDED,
		    SUM(IFF(IS_ORPHAN = 1, _COPIES, 0)) AS COPIES,
		    COUNT(_SIDE) - COUNT(DATED) AS UNDATED,
		    MIN(IFF(IS_ORPHAN = 0, DATED, NULL)) AS OLDEST, MIN(IFF(IS_ORPHAN = 1, DATED, NULL)) AS OLDEST_ORPHAN,
		    MAX(IFF(IS_ORPHAN = 0, DATED, NULL)) AS NEWEST, MAX(IFF(IS_ORPHAN = 1, DATED, NULL)) AS NEWEST_ORPHAN
		  FROM (
		    SELECT _KEY, _SIDE, _COPIES, _STORED, _BESIDE, _MATE, IFF({undated}, NULL, _AT) AS DATED,
		      IFF(_SIDE = 'new', 1, 0) AS IS_NEW, IFF(_SIDE = 'orphan', 1, 0) AS IS_ORPHAN
		    FROM {difference}
		  )
		  GROUP BY _KEY
		)`, sqltext.Parts{
		"difference": c.Difference, "undated": isUndated("_AT"), "token": token, "mates": mates,
	})
}

// InDoubt reports whether an orphan may have changed, and so whether to look for mates.
// In a history view, orphans that are older than all the source's rows have simply expired.
func (c Comparison) InDoubt() bool {
	t := c.Tally
	switch {
	case t.Orphans == 0:
		return false
	case c.View.Kind == config.StateView:
		return true
	case t.Undated && t.New > 0:
		return true
	default:
		return !t.Source.From.IsZero() && !t.Orphaned.To.Before(t.Source.From)
	}
}
