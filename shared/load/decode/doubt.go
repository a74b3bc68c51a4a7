package decode

import (
	"regexp"
	"slices"

	"firn/shared/column"
)

var (
	dataCell = regexp.MustCompile(
		`^(-?\d+([.,]\d+)?|\d{4}-\d\d-\d\d[T ]\d\d:.*|[^ @]+@[^ @]+\.\w+|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})$`)
	year      = regexp.MustCompile(`^(19|20)\d\d$`)
	fieldName = regexp.MustCompile(`^[\pL_][\pL\pM\pN_.-]*$`)
	digits    = regexp.MustCompile(`\d+`)
)

// doubtHeader says why rows[0] may not be the header, or nothing if it surely is.
func doubtHeader(rows []sampleRow, titled, declared bool) string {
	head, last := rows[0], len(rows) == 1
	switch {
	case len(head.cells) == 1 && !declared && (last || !fieldName.MatchString(head.cells[0])):
		return "the file is not JSON, and no comma, semicolon, tab or | divides its header; " +
			"set separator, or format: csv if it has one column"
	case holdsData(head) || startsSeries(rows):
		return "this row looks like data, not like column names; " +
			"if the file has no header, set header to the names of its columns, and if it has one, set header_line"
	case titled && last:
		return "either this row or one above it could be the header; set header_line"
	case !last && rows[1].filled > head.filled && !holdsData(rows[1]) && hasGap(head, rows[1]):
		return "this row and the next could both be the header; set header_line"
	}
	return ""
}

func holdsData(row sampleRow) bool {
	return slices.ContainsFunc(row.cells, func(text string) bool { return dataCell.MatchString(text) && !year.MatchString(text) })
}

// namesData reports whether the first row has a word over a column of numbers or the like, and so is surely a header.
func namesData(rows []sampleRow) bool {
	for i, first := range rows[0].cells {
		isText := func(row sampleRow) bool { return i >= len(row.cells) || !dataCell.MatchString(row.cells[i]) }
		name := column.Value{Text: []byte(first), Kind: column.Cell}
		if len(rows) > 1 && !name.IsBlank() && !slices.ContainsFunc(rows[1:], isText) {
			return true
		}
	}
	return false
}

// startsSeries reports whether the first row has a cell that differs from all below it only in its digits, as AB-1 does from AB-2.
// A year over numbers is a name.
func startsSeries(rows []sampleRow) bool {
	for i, first := range rows[0].cells {
		shape := digits.ReplaceAllString(first, "0")
		differs := func(row sampleRow) bool {
			return i >= len(row.cells) || digits.ReplaceAllString(row.cells[i], "0") != shape
		}
		if len(rows) > 1 && digits.MatchString(first) && shape != "0" && !slices.ContainsFunc(rows[1:], differs) {
			return true
		}
	}
	return false
}

// hasGap reports a column that only the lower row names. The first does not count: data frames leave it unnamed.
func hasGap(upper, lower sampleRow) bool {
	for i := 1; i < min(len(upper.cells), len(lower.cells)); i++ {
		if upper.cells[i] == "" && lower.cells[i] != "" {
			return true
		}
	}
	return false
}

// noneFits reports whether none of the rows has a value for each name, and no more.
// A row with a stray quote may fit, once it is read in the right way.
func (h *header) noneFits(rows []sampleRow) bool {
	return !slices.ContainsFunc(rows, func(row sampleRow) bool {
		surplus := row.cells[min(len(h.Names), len(row.cells)):]
		return !row.ok || len(row.cells) >= h.named() && !slices.ContainsFunc(surplus, func(text string) bool { return text != "" })
	})
}
