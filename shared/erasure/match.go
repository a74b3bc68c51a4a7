package erasure

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"firn/shared/sqltext"
)

// Sought is a relation of one row, which holds the values. The conditions below need it in their FROM clause.
// The values are bound, so they are in no statement's text, and the archive keeps no bind of firn's own.
func (s Search) Sought() string {
	var columns, tokens []string
	for i := range s.spellings() {
		columns = append(columns, "LOWER(?) AS "+spelling(i))
	}
	for i := range s.values {
		tokens = append(tokens, fmt.Sprintf(`SPLIT_PART(%s, '"', 2)`, withoutEscapes("TO_JSON(TO_VARIANT("+spelling(i)+"))")))
	}
	return sqltext.Fill(`(SELECT *, ARRAY_CONSTRUCT({tokens}) AS SOUGHT$JSON FROM (SELECT {columns})) sought`,
		sqltext.Parts{"tokens": strings.Join(tokens, ", "), "columns": strings.Join(columns, ", ")})
}

// Binds returns the arguments of a statement whose only bind marks are those of Sought, however often it has that.
func (s Search) Binds(statement string) []any {
	var binds []any
	for _, text := range s.spellings() {
		binds = append(binds, text)
	}
	return slices.Repeat(binds, strings.Count(statement, s.Sought()))
}

// spelling has a $, as no column of a view or of a field has.
func spelling(i int) string { return fmt.Sprint("SOUGHT$", i+1) }

// spellings lists the values, and then the other ways in which SQL, JSON, CSV and URLs write them.
func (s Search) spellings() []string {
	all := slices.Clone(s.values)
	for _, value := range s.values {
		inJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
		for _, other := range []string{
			strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(value),
			strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value),
			strings.ReplaceAll(value, `"`, `""`),
			inJSON, inASCII(inJSON), inASCII(strings.ToLower(inJSON)), strings.ReplaceAll(inJSON, "/", `\/`),
			url.QueryEscape(value), url.PathEscape(value),
		} {
			if !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// inASCII escapes the other characters, as Python's JSON does by default.
func inASCII(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// IsText reports whether Contains can find anything in a column of the type.
func IsText(t sqltext.Type) bool { return t.Kind == sqltext.Varchar || t.IsSemiStructured() }

// Contains is the condition that some text or JSON has a value as a part, in any letter case. It is never NULL.
func (s Search) Contains(value string, t sqltext.Type) string {
	text := "COLLATE(" + value + ", '')"
	if t.IsSemiStructured() {
		text = "TO_JSON(" + value + ")"
	}
	var conditions []string
	for i := range s.spellings() {
		conditions = append(conditions, fmt.Sprintf("CONTAINS(LOWER(%s), %s)", text, spelling(i)))
	}
	return anyOf(conditions)
}

var numeral = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$`)

// numerals names the values that are written as a number would be. 007 is a code, and is not 7.
func (s Search) numerals() (names []string) {
	for i, value := range s.values {
		if numeral.MatchString(value) {
			names = append(names, spelling(i))
		}
	}
	return names
}

// Equals is the condition that a text or a number is a value, in any letter case, or that JSON holds
// one at any depth. It is never NULL. It is empty if nothing of the type can meet it.
func (s Search) Equals(value string, t sqltext.Type) string {
	numerals := s.numerals()
	switch {
	case t.IsSemiStructured():
		return anyOf(s.inJSON(value))
	case t.Kind == sqltext.Varchar:
		var names []string
		for i := range s.values {
			names = append(names, spelling(i))
		}
		// A text column holds the JSON of an object or an array that came to it.
		parts := sqltext.Parts{"text": "COLLATE(" + value + ", '')", "values": strings.Join(names, ", ")}
		nested := s.inJSON(sqltext.Fill(`TRY_PARSE_JSON(IFF(LEFT({text}, 1) IN ('{', '['), {text}, NULL))`, parts))
		return anyOf(append([]string{sqltext.Fill(`LOWER(TRIM({text})) IN ({values})`, parts)}, nested...))
	case t.Kind == sqltext.Number && numerals != nil:
		return anyOf([]string{NumberText(value, t) + " IN (" + strings.Join(numerals, ", ") + ")"})
	case t.Kind == sqltext.Float && numerals != nil:
		return anyOf([]string{value + " IN (" + sqltext.List(numerals, func(name string) string { return "TRY_TO_DOUBLE(" + name + ")" }) + ")"})
	default:
		return ""
	}
}

// inJSON splits JSON text at its quotes, which gives each string and key whole. For numbers it takes the strings out.
// A recursive FLATTEN would need an identity by which to join a row to its values, and loaded rows have none.
func (s Search) inJSON(variant string) []string {
	parts := sqltext.Parts{"json": withoutEscapes("LOWER(TO_JSON(" + variant + "))")}
	conditions := []string{sqltext.Fill(`ARRAYS_OVERLAP(SPLIT({json}, '"'), SOUGHT$JSON)`, parts)}
	if s.numerals() != nil {
		conditions = append(conditions,
			sqltext.Fill(`ARRAYS_OVERLAP(SPLIT(REGEXP_REPLACE({json}, '"[^"]*"|[^-+.0-9e"]', ','), ','), SOUGHT$JSON)`, parts))
	}
	return conditions
}

// withoutEscapes leaves JSON text with no quotes but those around its strings. It has no control character of its own.
func withoutEscapes(json string) string {
	return sqltext.Fill(`REPLACE(REPLACE({json}, '\\\\', CHR(1)), '\\"', CHR(2))`, sqltext.Parts{"json": json})
}

// NumberText writes a NUMBER in the same way whatever its scale.
func NumberText(value string, t sqltext.Type) string {
	if t.Scale == 0 {
		return value + "::VARCHAR"
	}
	return "RTRIM(RTRIM(" + value + "::VARCHAR, '0'), '.')"
}

func anyOf(conditions []string) string {
	return "COALESCE(" + strings.Join(conditions, " OR ") + ", FALSE)"
}
