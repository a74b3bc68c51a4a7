package dialect

import (
	"regexp"
	"strings"

	"firn/shared/sqltext"
)

// A VARIANT can hold a date, a time, binary or NaN, as JSON cannot. Such a value is a
// string that starts with typeMark, its kind and a colon.
const (
	typeMark    = "\ufdd0sandbox:"
	typePattern = typeMark + "[A-Z_]+:"
)

var typeMarks = regexp.MustCompile(typePattern)

// Typed marks the text of a value with its kind.
func Typed(kind sqltext.Kind, text string) string { return typeMark + string(kind) + ":" + text }

// CutType undoes Typed, given a VARIANT's JSON. The kind is empty for any other value.
func CutType(json string) (kind sqltext.Kind, text string) {
	rest, marked := strings.CutPrefix(json, `"`+typeMark)
	if !marked {
		return "", ""
	}
	name, text, _ := strings.Cut(strings.TrimSuffix(rest, `"`), ":")
	return sqltext.Kind(name), text
}

// WithoutTypes gives a VARIANT's JSON as a person sees it.
func WithoutTypes(json string) string {
	if !strings.Contains(json, typeMark) {
		return json
	}
	return typeMarks.ReplaceAllString(json, "")
}

// WithoutTypesSQL is WithoutTypes for a DuckDB expression.
func WithoutTypesSQL(json string) string {
	return "regexp_replace(" + json + ", '" + typePattern + "', '', 'g')"
}
