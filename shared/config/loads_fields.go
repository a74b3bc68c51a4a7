package config

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"firn/shared/column"
)

// checkFields refuses settings that contradict each other about a field.
func (l *Load) checkFields(at place) {
	naming := column.Naming(l.Naming)
	pinned := map[string]string{}
	for _, field := range slices.Sorted(maps.Keys(l.Columns)) {
		name := naming.Column(field)
		if other, twice := pinned[name]; twice && l.Columns[other] != l.Columns[field] {
			at.key("columns").mistake("gives %s two types", name)
		}
		pinned[name] = field
	}

	dropped := column.NewFields(naming.Column, l.Drop)
	if l.Key != "" && dropped.Covers(l.Key) {
		at.key("key").mistake("%s is also in drop", l.Key)
	}
	template, _ := ParseTemplate(l.Table.Template) // a plain name has no placeholder
	for _, p := range template.Placeholders {
		if dropped.Covers(p.Field) {
			at.key("table").mistake("%s names the table, and is also in drop", p.Field)
		}
	}
}

// checkText refuses settings for reading text that have no meaning.
func (l *Load) checkText(at place) {
	check := func(valid bool, key, value, want string) {
		if value != "" && !valid {
			at.key(key).mistake("is %q; it must be %s", value, want)
		}
	}
	_, unknown := htmlindex.Get(l.Encoding)
	check(unknown == nil, "encoding", l.Encoding, "a name such as windows-1252, shift_jis or gbk")
	check(isSeparator(l.Separator), "separator", l.Separator, `"tab" or one ASCII character that is no quote or line end`)
	check(l.DecimalMark == "," || l.DecimalMark == ".", "decimal_mark", l.DecimalMark, `"," or "."`)
	if l.HeaderLine < 0 {
		at.key("header_line").mistake("must be 1 or more")
	}
}

func isSeparator(text string) bool {
	return text == "tab" || text == `\t` || len(text) == 1 && text[0] < utf8.RuneSelf && !strings.ContainsAny(text, "\"\r\n")
}
