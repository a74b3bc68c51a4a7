package evidence

import (
	"fmt"
	"reflect"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// tableState is what a run knows of one table. Its methods send nothing.
type tableState struct {
	name   sqltext.Name
	sealed *chain.Table
	watch  *watch
	// table is as it was last described.
	table stored
	// fresh is set while a table that began empty in this run has had no token read.
	fresh bool
	// unsealedRows is the condition that a row of the ledger is not sealed yet.
	unsealedRows string
}

func (t *tableState) active() bool { return t.sealed.Begun() && !t.watch.Lapsed }

// Protects reports whether the loss of any row would be found and could be undone.
func (t *tableState) Protects() bool { return t.active() && len(t.sealed.Backlog) == 0 }

// Columns returns the columns that the table had when it was last sealed.
func (t *tableState) Columns() []sqltext.Column { return shape{t.sealed.Shape}.columns() }

// Differences returns what stands from the last comparison.
func (t *tableState) Differences() []chain.Difference { return t.sealed.Differences }

// Differs reports whether a comparison has found the table, as it is now, to differ from its evidence.
func (t *tableState) Differs() bool { return !t.watch.Doubted && len(t.sealed.Differences) > 0 }

// InDoubt reports whether the table may be, or is, other than its evidence.
func (t *tableState) InDoubt() bool {
	return t.active() && (t.watch.Doubted || len(t.sealed.Differences) > 0)
}

// Unproven returns since when the table has had rows that a restore will take out though firn wrote them: they were
// committed while sealing failed, and somebody else has written to the table since. It is zero if there are none.
func (t *tableState) Unproven() time.Time {
	if t.InDoubt() && len(t.sealed.Unsealed) > 0 {
		return t.watch.UnsealedSince
	}
	return time.Time{}
}

// Untold reports whether the ledger has yet to hear what the last comparison found.
func (t *tableState) Untold() bool { return t.watch.Untold }

// Told notes that it has heard.
func (t *tableState) Told() { t.watch.Untold = false }

func (t *tableState) doubt() {
	t.watch.Doubted = true
	t.watch.Comparison = Progress{}
}

// Notice takes the table's present change token, and reports whether somebody else has written to it since the last.
func (t *tableState) Notice(token int64) (disturbed bool) {
	disturbed = t.active() && !t.fresh && token != t.watch.Token
	if disturbed {
		t.doubt()
	}
	t.fresh = false
	t.watch.Token = token
	return disturbed
}

func (t *tableState) tokenSQL() string {
	return "SYSTEM$LAST_CHANGE_COMMIT_TIME(" + sqltext.Literal(t.name.String()) + ")"
}

// exempt lists the periods that have no evidence to be held to. Unsealed rows are firn's own only if nobody else has written.
func (t *tableState) exempt() []chain.Period {
	if t.InDoubt() {
		return t.sealed.Backlog
	}
	return chain.Union(t.sealed.Backlog, t.sealed.Unsealed)
}

// periodsBefore lists the periods that have files and begin before an expiry's time.
func (t *tableState) periodsBefore(expiry chain.Expiry) []chain.Period {
	return chain.PeriodsOf(t.sealed.FilesOf(func(p chain.Period) bool {
		undatedCanExpire := expiry.Column != t.sealed.Shape.Time
		return p.Meets(dated.From, expiry.Before) && (p != chain.Undated || undatedCanExpire)
	}))
}

// withExpiredRows lists the periods whose files may have rows that keep has deleted.
func (t *tableState) withExpiredRows() (periods []chain.Period) {
	if !t.watch.HoldsExpired {
		return nil
	}
	for _, expiry := range t.sealed.Expiries {
		periods = append(periods, t.periodsBefore(expiry)...)
	}
	return periods
}

func (t *tableState) withFilesBeyond(most int) (periods []chain.Period) {
	files := map[chain.Period]int{}
	for _, file := range t.sealed.Files {
		files[file.Period]++
		if files[file.Period] == most+1 {
			periods = append(periods, file.Period)
		}
	}
	return periods
}

// shape is the sealed one, with what the table has gained since.
func (t *tableState) shape() shape { return shape{t.sealed.Shape}.absorb(t.table.columns) }

// withShape notes in a change the shape of its files, if that is news.
func (t *tableState) withShape(change chain.Change, s shape) chain.Change {
	if !reflect.DeepEqual(s.Shape, t.sealed.Shape) {
		change.Shape = &s.Shape
	}
	return change
}

// time is a row's time in the table.
func (t *tableState) time(s shape) string {
	if s.Time == "" {
		return timeIn("")
	}
	return t.table.value(s, s.Time)
}

// isExempt is the condition that a row of the table is not to be compared.
func (t *tableState) isExempt(s shape) string {
	if t.unsealedRows != "" && t.table.columns != nil {
		return t.unsealedRows
	}
	return inPeriods(t.time(s), t.exempt())
}

// newest selects, of some lines, the ID and LINE of each row that the table should have.
func (t *tableState) newest(s shape, lines sqltext.Name) string {
	var expired []string
	for _, e := range t.sealed.Expiries {
		old := diff.Span{From: diff.MinTime, To: e.Before}.Covers(timeIn(e.Column))
		expired = append(expired, fmt.Sprintf("%s AND BATCH < %d", old, e.Batch))
	}
	return sqltext.Fill(`
		SELECT ID, LINE
		FROM (
		  SELECT {id} AS ID, LINE, COALESCE({batch}::NUMBER, 0) AS BATCH, {removed} IS NOT NULL AS REMOVED
		  FROM {lines}
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY BATCH DESC, REMOVED) = 1
		)
		WHERE NOT REMOVED AND NOT COALESCE({expired}, FALSE)`, sqltext.Parts{
		"id": s.identity(member), "batch": member("_LAST_BATCH"), "removed": member(removedKey),
		"lines": lines, "expired": diff.Either(expired...),
	})
}
