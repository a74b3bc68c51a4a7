package config

import "regexp"

// Phrase is a text in which {COLUMN} stands for a value of a row.
type Phrase string

var phraseColumn = regexp.MustCompile(`\{[A-Z_][A-Z0-9_]*\}`)

// Columns lists the columns that the phrase names.
func (p Phrase) Columns() (names []string) {
	for _, mark := range phraseColumn.FindAllString(string(p), -1) {
		names = append(names, mark[1:len(mark)-1])
	}
	return names
}

// Fill puts in each column's value.
func (p Phrase) Fill(value func(column string) string) string {
	return phraseColumn.ReplaceAllStringFunc(string(p), func(mark string) string { return value(mark[1 : len(mark)-1]) })
}
