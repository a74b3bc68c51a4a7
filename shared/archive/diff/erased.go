package diff

import (
	"fmt"
	"regexp"
	"slices"

	"firn/shared/erasure"
	"firn/shared/sqltext"
)

// copyPrefix matches what a change of type puts before the name of the old column, and of the new one for a while.
var copyPrefix = regexp.MustCompile(`^(_FORMER_\d+_|_NEXT_)`)

// Original returns the name of the view's column whose values a column of the table holds.
func Original(name sqltext.Ident) sqltext.Ident {
	return sqltext.Ident(copyPrefix.ReplaceAllString(string(name), ""))
}

// Erasure says that a column has been erased in some of a view's rows.
type Erasure struct {
	Column sqltext.Ident
	// Key names the columns by which the source's rows are known. It is empty for rows that the source no longer has.
	Key []sqltext.Ident
	// Cells is a query that gives each row's ROW_KEY.
	Cells string
}

// RowKey is an object with a digest of each of the columns that identify a row, in the view and in its table alike.
// If other columns identify it, it leaves out a time that is not known yet.
func RowKey(key []sqltext.Column, at sqltext.Ident) string {
	return "OBJECT_CONSTRUCT(" + sqltext.List(key, func(c sqltext.Column) string {
		value := digest(c)
		if c.Name == at && len(key) > 1 {
			value = fmt.Sprintf("IFF(%s, NULL, %s)", isUndated(at.String()), value)
		}
		return sqltext.Literal(string(c.Name)) + ", " + value
	}) + ")"
}

// digest is stored, so it stays the same when the column's type widens. HASH is not promised to last.
func digest(c sqltext.Column) string {
	text := c.Name.String() + "::VARCHAR"
	switch {
	case TimeRank(c.Type) > 0:
		text = fmt.Sprintf("DATE_PART(EPOCH_MILLISECOND, %s::TIMESTAMP_LTZ)::VARCHAR", c.Name)
	case c.Type.Kind == sqltext.Number:
		text = erasure.NumberText(c.Name.String(), c.Type)
	}
	return "COALESCE(SHA2(" + text + "), '')"
}

// WithErasures returns the source with the erased cells blank. ids is a query for the _ROW_ID of each erased row.
// If the view has lost a column of a key, the others decide, which can only blank more rows.
func (s Source) WithErasures(erasures []Erasure, ids string) Source {
	for i, e := range erasures {
		s.erasedIDs = ids
		key := slices.DeleteFunc(slices.Clone(s.Columns), func(c sqltext.Column) bool { return !slices.Contains(e.Key, c.Name) })
		if _, found := Find(s.Columns, e.Column); !found || len(key) == 0 {
			continue
		}
		stored := func(c sqltext.Column) string { return "GET(ROW_KEY, " + sqltext.Literal(string(c.Name)) + ")::VARCHAR" }
		mark := fmt.Sprint("ERASED$", i+1)
		s.joins += "\n" + sqltext.Fill(`
			LEFT JOIN (SELECT DISTINCT CONCAT_WS('/', {stored}) AS {mark} FROM ({cells})) e{number}
			  ON {mark} = CONCAT_WS('/', {digests})`, sqltext.Parts{
			"stored": sqltext.List(key, stored), "digests": sqltext.List(key, digest), "mark": mark, "cells": e.Cells, "number": i + 1,
		})
		s.Blanks = append(s.Blanks, Blank{Column: e.Column, When: mark + " IS NOT NULL"})
	}
	return s
}

// notErased leaves out the archived rows that have lost a cell, since two that differed only there are no doubles.
func (l Layout) notErased() string {
	if l.erasedIDs == "" {
		return ""
	}
	return " AND (_ROW_ID IS NULL OR _ROW_ID NOT IN (" + l.erasedIDs + "))"
}
