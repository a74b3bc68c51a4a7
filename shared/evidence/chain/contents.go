package chain

import (
	"slices"
)

// Contents is what the manifests up to a head add up to.
type Contents struct {
	Head Head `json:"head"`
	// Tables is by the table's name, as people write it.
	Tables map[string]*Table `json:"tables"`
	// Receipts lists the ids of the erasures.
	Receipts []string `json:"receipts,omitempty"`
}

// Table is the evidence of one table. It has no columns until its sealing has begun.
type Table struct {
	Shape Shape `json:"shape"`
	// Number is that of its latest change, and Batch that of its latest batch.
	Number   int64    `json:"number"`
	Batch    int64    `json:"batch,omitempty"`
	Files    []File   `json:"files,omitempty"`
	Expiries []Expiry `json:"expiries,omitempty"`
	Waiting
	Runs []string `json:"runs,omitempty"`
	// Differences stand from the comparison that found them until one finds none.
	Differences []Difference `json:"differences,omitempty"`
}

// Table returns a table's evidence, which is empty at first.
func (c *Contents) Table(name string) *Table {
	if c.Tables == nil {
		c.Tables = map[string]*Table{}
	}
	if c.Tables[name] == nil {
		c.Tables[name] = &Table{}
	}
	return c.Tables[name]
}

func (c *Contents) add(m Manifest, content []byte) {
	for _, change := range m.Changes {
		c.Table(change.Table.Display()).Apply(change)
	}
	for _, receipt := range m.Receipts {
		c.Receipts = append(c.Receipts, receipt.ID)
	}
	c.Head = Head{Number: m.Number, SHA256: digest(content), SealedAt: m.SealedAt}
}

// Apply takes in a change, unless it has been applied already.
func (t *Table) Apply(c Change) {
	if c.Number <= t.Number {
		return
	}
	t.Number = c.Number
	t.Batch = max(t.Batch, c.Batch)
	if c.Shape != nil {
		t.Shape = *c.Shape
	}
	if c.Dropped != nil {
		t.Files = slices.DeleteFunc(t.Files, func(f File) bool { return slices.Contains(c.Dropped, f.Key) })
	}
	t.Files = append(t.Files, c.Files...)
	if e := c.Expiry; e != nil {
		// An earlier one stays only if keep was shorter then.
		t.Expiries = slices.DeleteFunc(t.Expiries, func(old Expiry) bool { return old.Column == e.Column && !old.Before.After(e.Before) })
		t.Expiries = append(t.Expiries, *e)
	}
	pending := func(old, added []Period) []Period {
		return slices.DeleteFunc(Union(old, added), func(p Period) bool { return slices.Contains(c.Renewed, p) })
	}
	t.Backlog = pending(t.Backlog, c.Backlog)
	t.Unsealed = pending(t.Unsealed, c.Unsealed)
	if c.Reason != GaveUp {
		t.Stale = pending(t.Stale, c.Stale)
	}
	if c.Runs != nil {
		t.Runs = c.Runs
	}
	if c.Reason == Compared {
		t.Differences = c.Differences
	}
}

// Begun reports whether the table is being sealed.
func (t *Table) Begun() bool { return t.Shape.Columns != nil }

// FilesOf returns the files whose period is wanted.
func (t *Table) FilesOf(wanted func(Period) bool) []File {
	return slices.DeleteFunc(slices.Clone(t.Files), func(f File) bool { return !wanted(f.Period) })
}
