package decode

import (
	"bytes"
	"slices"
	"strings"
)

// sampleRow is one of a file's first rows, under one guess at the separator.
type sampleRow struct {
	start, end int
	cells      []string // trimmed
	filled     int      // how many are not empty
	ok         bool     // its quotes match
	oddQuotes  bool     // a value has half a pair of quotes, as when the separator is not the file's
	comment    bool
}

// sample splits the first rows of head under one dialect. final means that head is the whole file.
func sample(d dialect, head []byte, final bool) (rows []sampleRow) {
	for start, filled := 0, 0; start < len(head) && filled < sampleRows; {
		n, whole := d.rowEnd(head[start:min(len(head), start+maxHeaderBytes)], maxFields)
		if !whole && (!final || len(head)-start > maxHeaderBytes) {
			break
		}
		row := sampleRow{start: start, end: start + n}
		row.ok = d.row(head[start:row.end], func(c cell) {
			row.cells = append(row.cells, string(bytes.TrimSpace(d.value(c))))
			row.oddQuotes = row.oddQuotes || !c.quoted && d.quotes(c.text)%2 != 0
			row.filled += min(1, len(row.cells[len(row.cells)-1]))
		})
		row.comment = strings.HasPrefix(row.cells[0], "#") && row.cells[0] != "#" || strings.HasPrefix(row.cells[0], "```")
		rows = append(rows, row)
		filled += min(1, row.filled)
		start = row.end + 1
		if at(head, row.end) == '\r' && at(head, start) == '\n' {
			start++
		}
	}
	return rows
}

func (r sampleRow) empty() bool { return r.filled == 0 }

func filledRows(rows []sampleRow) []sampleRow {
	return slices.DeleteFunc(slices.Clone(rows), sampleRow.empty)
}

// usualWidth is the most common number of cells above one, and how many rows have it.
func usualWidth(rows []sampleRow) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if n := len(row.cells); n > 1 && row.ok && !row.oddQuotes && row.filled > 0 {
			counts[n]++
			if counts[n] > count || counts[n] == count && n > width {
				width, count = n, counts[n]
			}
		}
	}
	return width, count
}

// guessSeparator prefers one that gives as many values as the load has names, then one under which rows agree in width,
// then one that divides the first row, then the most rows. rival is another that fits as well, or 0.
func guessSeparator(d dialect, head []byte, final bool, names int) (best, rival byte) {
	best = ','
	var top []int
	for _, separator := range []byte(separators) {
		d.Separator = separator
		rows := filledRows(sample(d, head, final))
		width, count := usualWidth(rows)
		if count == 0 {
			continue
		}
		score := []int{0, min(count, 2), 0, count, width}
		if width == names {
			score[0] = 1
		}
		if n := len(rows[0].cells); n == width || n > 1 && count == 1 {
			score[2] = 1
		}
		switch slices.Compare(score, top) {
		case 1:
			best, rival, top = separator, 0, score
		case 0:
			rival = separator
		}
	}
	return best, rival
}
