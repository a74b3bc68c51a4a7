package audit

import (
	"cmp"
	"fmt"
	"strings"

	"firn/shared/sqltext"
)

// source is the part of an archived view that a question reads.
type source struct {
	view sqltext.Ident
	// columns are separated by spaces. Each is NAME, which is text, or NAME:TYPE.
	// A name that ends in ? is one that only the accounts which use its feature have.
	columns string
}

// versions lists the columns that date the rows of a state view.
const versions = " _VALID_FROM:TIMESTAMP_LTZ _VALID_TO:TIMESTAMP_LTZ _MISSING_SINCE:TIMESTAMP_LTZ"

// vanished is when a state view's row was first missed, if it has not come back.
const vanished = "COALESCE(_VALID_TO, _MISSING_SINCE)"

func (s source) each(yield func(name sqltext.Ident, kind string) bool) {
	for column := range strings.FieldsSeq(s.columns) {
		name, kind, _ := strings.Cut(column, ":")
		if !yield(sqltext.Ident(strings.TrimSuffix(name, "?")), cmp.Or(kind, "VARCHAR")) {
			return
		}
	}
}

func (s source) optional(name sqltext.Ident) bool {
	return strings.Contains(" "+s.columns, " "+string(name)+"?")
}

func (s source) list(present func(sqltext.Ident) bool) string {
	var items []string
	for name, kind := range s.each {
		if present(name) {
			items = append(items, name.Display())
		} else {
			items = append(items, fmt.Sprintf("NULL::%s AS %s", kind, name.Display()))
		}
	}
	return strings.Join(items, ", ")
}
