package flatten

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/load/decode"
)

// maxUnmappedNames bounds the counts, as events may bring any number of names.
const maxUnmappedNames = 100

// tally is one worker's counts.
type tally struct {
	byFile  map[int]*fileTally
	byTable []tableTally // by number
	current *fileTally
}

type fileTally struct {
	Outcome
	firstBadAt int64
}

type tableTally struct {
	rows     int64
	unmapped map[string]int64
}

func newTally() tally { return tally{byFile: map[int]*fileTally{}} }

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

func (t *tally) countRow(table *table, unmapped []misfit) {
	t.current.Rows++
	t.current.Unmapped += int64(len(unmapped))
	t.byTable = extend(t.byTable, table.number)
	counts := &t.byTable[table.number]
	counts.rows++
	for _, m := range unmapped {
		counts.addUnmapped(m.name, 1)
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

// batch adds up the workers' counts.
func (p *pass) batch() *Batch {
	b := &Batch{Width: FieldContext}
	for i := range p.files {
		outcome := p.outcome(i)
		b.Files = append(b.Files, outcome)
		b.Rows += outcome.Rows + outcome.Bad
		b.Bad += outcome.Bad
	}
	keyed := p.rules.key == ""
	for _, t := range p.schema.tables {
		sum := p.tableTotal(t)
		if sum.rows == 0 {
			continue
		}
		staged := Table{Number: t.number, Name: t.name, Exists: t.existing != nil, Rows: sum.rows, Unmapped: sum.unmapped}
		for _, c := range t.columns {
			staged.Columns = append(staged.Columns, c.Column)
			if c.Name == p.rules.key {
				staged.Key = c.Name
				keyed = true
			}
			if advice := c.profile().Advice(); advice != "" {
				b.Files[c.firstFile].note("the new column %s is text, as %s", c.Name, advice)
			}
		}
		b.Tables = append(b.Tables, staged)
		b.Width = max(b.Width, FieldColumns-1+len(t.columns))
	}
	if i := slices.IndexFunc(b.Files, func(o Outcome) bool { return o.Rows > 0 }); i >= 0 && !keyed {
		b.Files[i].note("no record has the key, %s, so none was de-duplicated", p.rules.Key)
	}
	slices.SortFunc(b.Tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return b
}

func (o *Outcome) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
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

func (p *pass) tableTotal(t *table) (sum tableTally) {
	for _, w := range p.workers {
		if t.number < len(w.byTable) {
			counts := w.byTable[t.number]
			sum.rows += counts.rows
			for _, name := range slices.Sorted(maps.Keys(counts.unmapped)) {
				sum.addUnmapped(name, counts.unmapped[name])
			}
		}
	}
	return sum
}
