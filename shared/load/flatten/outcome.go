package flatten

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// batch adds up the workers' counts.
func (p *pass) batch() *Batch {
	b := &Batch{Width: FieldContext, Gone: p.schema.gone, MisfitOrders: map[ColumnName]column.Profile{}}
	for i := range p.files {
		outcome := p.outcome(i)
		b.Files = append(b.Files, outcome)
		b.Rows += outcome.Rows + outcome.Bad
	}
	for _, w := range p.workers {
		for _, name := range w.misfitKeys {
			b.MisfitKeys = addColumnName(b.MisfitKeys, name)
		}
		for name, profile := range w.misfitOrders {
			b.MisfitOrders[name] |= profile
		}
	}
	for _, t := range p.schema.tables {
		if sum := p.tableTotal(t); sum.rows > 0 {
			b.Tables = append(b.Tables, t.share(sum))
			b.Width = max(b.Width, FieldColumns-1+len(t.staged))
			t.explainNewColumns(b.Files)
		}
	}
	if i := slices.IndexFunc(b.Files, func(o Outcome) bool { return o.Rows > 0 }); i >= 0 {
		if len(p.rules.Key) > 0 && !slices.ContainsFunc(b.Tables, func(t Table) bool { return len(t.Key) > 0 }) {
			b.Files[i].note("no record has the key, %s, so none was de-duplicated", strings.Join(p.rules.Key, " and "))
		}
		if unmet := p.unmetDrops(); len(unmet) > 0 {
			b.Files[i].note("no record has %s, which drop names; if that is mistyped, the field was stored", strings.Join(unmet, " or "))
		}
	}
	slices.SortFunc(b.Tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return b
}

func (t *table) share(sum tableTally) Table {
	share := Table{Number: t.number, Name: t.name, Rows: sum.rows, Unmapped: sum.unmapped}
	for _, c := range t.staged {
		share.Columns = append(share.Columns, c.Column)
		if c.New {
			t.names.Claim(c.field)
		}
	}
	isMissing := func(name string) bool {
		_, staged := t.slots[name]
		return !staged
	}
	if key := t.key(); !slices.ContainsFunc(key, isMissing) {
		share.Key = key
	}
	share.Order = t.names.ColumnOfSetting(t.rules.OrderBy)
	share.Marker = t.names.ColumnOfSetting(t.rules.DeleteField)
	share.Fields = t.names.Remembered()
	share.Waiting = slices.Sorted(maps.Keys(t.deferred))
	return share
}

// explainNewColumns adds a note for each new column whose type or name may surprise.
func (t *table) explainNewColumns(files []Outcome) {
	for _, c := range t.staged {
		if !c.New {
			continue
		}
		if advice := c.Census.Profile.Advice(); advice != "" && !c.Pinned && c.Type.Kind == sqltext.Varchar {
			files[c.firstFile].note("the new column %s is text, as %s, and change its type with firn retype", c.Name, advice)
		}
		if len(t.names.Twins(c.field)) > 0 {
			files[c.firstFile].note("several fields have one name, so each has its own column: %.255q has %s", c.field, c.Name)
		}
	}
}

func (o *Outcome) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}
