package flatten

import (
	"fmt"
	"maps"
	"slices"

	"firn/shared/column"
	"firn/shared/load/decode"
)

// maxUnmappedNames bounds the counts, as events may bring any number of names.
const maxUnmappedNames = 100

// tally is one worker's counts.
type tally struct {
	byFile       map[int]*fileTally
	byTable      []tableTally // by number
	current      *fileTally
	misfitKeys   []ColumnName
	misfitOrders map[ColumnName]column.Profile
}

type fileTally struct {
	Outcome
	firstBadAt int64
}

type tableTally struct {
	rows     int64
	unmapped map[string]int64
	censuses []column.Census // by slot
}

func newTally() tally {
	return tally{byFile: map[int]*fileTally{}, misfitOrders: map[ColumnName]column.Profile{}}
}

// enterFile is called once for a file, as a worker's chunks come in order.
func (t *tally) enterFile(file int) {
	t.current = &fileTally{}
	t.byFile[file] = t.current
}

func (t *tally) countBad(rec *decode.Record, reason error) {
	t.current.Bad++
	if t.current.Bad == 1 {
		t.current.FirstBad = fmt.Sprintf("line %d: %v", rec.Line, reason)
		t.current.firstBadAt = rec.Offset
	}
}

func addColumnName(names []ColumnName, name ColumnName) []ColumnName {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// tallyOf returns a table's counts, with room for so many slots.
func (t *tally) tallyOf(table *table, slots int) *tableTally {
	t.byTable = extend(t.byTable, table.number)
	counts := &t.byTable[table.number]
	counts.censuses = extend(counts.censuses, slots-1)
	return counts
}

func (t *tally) countRow(table *table, unmapped []misfit) {
	t.current.Rows++
	counts := &t.byTable[table.number]
	counts.rows++
	for _, m := range unmapped {
		if !m.waiting {
			t.current.Unmapped++
			counts.addUnmapped(m.name, 1)
		}
	}
}

func (t *tableTally) addUnmapped(name string, n int64) {
	if t.unmapped == nil {
		t.unmapped = map[string]int64{}
	}
	if len(t.unmapped) >= maxUnmappedNames && t.unmapped[name] == 0 {
		name = ""
	}
	t.unmapped[name] += n
}

func (p *pass) outcome(file int) Outcome {
	sum := fileTally{Outcome: Outcome{Notes: p.notes[file], Err: p.known.failed[file]}}
	for _, w := range p.workers {
		if t := w.byFile[file]; t != nil {
			if t.Bad > 0 && (sum.Bad == 0 || t.firstBadAt < sum.firstBadAt) {
				sum.FirstBad, sum.firstBadAt = t.FirstBad, t.firstBadAt
			}
			sum.Rows += t.Rows
			sum.Bad += t.Bad
			sum.Unmapped += t.Unmapped
			sum.Cut = sum.Cut || t.Cut
		}
	}
	return sum.Outcome
}

func (p *pass) tableTotal(t *table) tableTally {
	sum := tableTally{censuses: make([]column.Census, len(t.staged))}
	for _, w := range p.workers {
		if t.number < len(w.byTable) {
			counts := w.byTable[t.number]
			sum.rows += counts.rows
			for slot, census := range counts.censuses {
				sum.censuses[slot].Merge(census)
			}
			for _, name := range slices.Sorted(maps.Keys(counts.unmapped)) {
				sum.addUnmapped(name, counts.unmapped[name])
			}
		}
	}
	return sum
}
