package config

import (
	"maps"
	"slices"
	"strings"
	"time"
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
		other, twice := pinned[name]
		if twice && l.Columns[other] != l.Columns[field] && !column.MayBeTwins(field, other) {
			at.key("columns").mistake("gives %s two types", name)
		}
		pinned[name] = field
	}

	dropped := column.NewFields(naming.Column, l.Drop)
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
	_, unknown = time.LoadLocation(l.Timezone)
	check(unknown == nil && l.Timezone != "Local", "timezone", l.Timezone, "a zone's name, such as Europe/Berlin")
	if at.key("header").given() && (len(l.Header) == 0 || l.Format == JSON) {
		at.key("header").mistake("lists the columns of a CSV file that has no header, as in [id, name]")
	}
	if l.HeaderLine < 0 {
		at.key("header_line").mistake("must be 1 or more")
	}
}

// Zone returns the zone of timestamps that have no offset, or nil for UTC.
func (l *Load) Zone() *time.Location {
	if l.Timezone == "" {
		return nil
	}
	zone, _ := time.LoadLocation(l.Timezone) // checkText has tried it
	return zone
}

func isSeparator(text string) bool {
	return text == "tab" || text == `\t` || len(text) == 1 && text[0] < utf8.RuneSelf && !strings.ContainsAny(text, "\"\r\n")
}
