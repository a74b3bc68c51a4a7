package erasure

import (
	"cmp"
	"slices"

	"firn/shared/sqltext"
)

// Action is what an erasure does where it finds a value.
type Action string

// The actions.
const (
	Blank  Action = "blank"
	Delete Action = "delete"
	// Keep is for the archive's columns that say who did what, when and to which object.
	Keep Action = "keep"
)

// Count is how many rows of a table have a value in a column.
type Count struct {
	Table  sqltext.Name  `json:"table"`
	Column sqltext.Ident `json:"column"`
	Rows   int64         `json:"rows"`
	Action Action        `json:"action"`
}

// Findings is what some part of a search found.
type Findings struct {
	// Counts is in the order of tables and columns.
	Counts []Count `json:"counts"`
	// Unsearched has a clause for each place that may hold a value, and that firn cannot look into.
	Unsearched []string `json:"unsearched,omitempty"`
	// Failures has a clause for each place where the search failed. Another try may do better.
	Failures []string `json:"failures,omitempty"`
	// Located lists the entries of Request.In that the function knows.
	Located []string `json:"located,omitempty"`
}

// Count adds to a column's count.
func (f *Findings) Count(c Count) {
	i, found := slices.BinarySearchFunc(f.Counts, c, func(a, b Count) int {
		return cmp.Or(a.Table.Compare(b.Table), cmp.Compare(a.Column, b.Column))
	})
	switch {
	case found:
		f.Counts[i].Rows += c.Rows
	case c.Rows > 0:
		f.Counts = slices.Insert(f.Counts, i, c)
	}
}

// Add takes in the findings of another part.
func (f *Findings) Add(other Findings) {
	for _, c := range other.Counts {
		f.Count(c)
	}
	f.Unsearched = union(f.Unsearched, other.Unsearched)
	f.Failures = union(f.Failures, other.Failures)
	f.Located = union(f.Located, other.Located)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
