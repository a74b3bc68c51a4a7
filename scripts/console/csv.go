package console

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"time"
)

// CSV prints rows under a header, such that a spreadsheet runs none of their text as a formula.
// NULL is an empty field and the empty text is "", as in Snowflake's own files. Times are RFC 3339 in UTC.
func CSV(w io.Writer, header []string, rows [][]any) error {
	titles := make([]any, len(header))
	for i, title := range header {
		titles[i] = title
	}
	out := bufio.NewWriter(w)
	for _, row := range append([][]any{titles}, rows...) {
		fields := make([]string, len(row))
		for i, value := range row {
			fields[i] = field(value)
		}
		_, _ = out.WriteString(strings.Join(fields, ",") + "\n") // Flush reports a failure
	}
	return out.Flush()
}

var (
	// A spreadsheet whose list separator is a semicolon starts a new cell at each one, and at each line break.
	formula = regexp.MustCompile(`(^|[;\r\n])([\t\p{Z}"]*[-=+@＝＋－＠])`)
	// Tabs and line breaks stay as they are. Other control characters are spelled out.
	betweenBreaks = regexp.MustCompile(`[^\t\r\n]+`)
	jsonNumber    = regexp.MustCompile(`^-?\d[\d.eE+-]*$`)
)

// field does its own quoting, since encoding/csv writes the empty text as it would NULL.
func field(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case json.RawMessage:
		if jsonNumber.Match(v) {
			return string(v)
		}
	}
	if isNumber(value) {
		return cell(value)
	}
	text := betweenBreaks.ReplaceAllStringFunc(cell(value), Clean)
	text = formula.ReplaceAllString(text, "$1'$2")
	if text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text, ",\"\t\r\n") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
