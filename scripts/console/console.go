// Package console prints for people. Names and values come from users' data, so
// it keeps their control characters from the terminal.
package console

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Line prints a message. Its line breaks stay.
func Line(w io.Writer, format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		_, _ = fmt.Fprintln(w, Clean(line))
	}
}

// Clean spells out control characters, and those that reorder text.
func Clean(raw string) string {
	var clean strings.Builder
	for _, r := range raw {
		if unsafe(r) {
			quoted := strconv.QuoteRuneToASCII(r)
			clean.WriteString(quoted[1 : len(quoted)-1])
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

func unsafe(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Table prints rows under a header, with numbers to the right.
func Table(w io.Writer, header []string, rows [][]any) {
	writer := table.NewWriter()
	writer.SetStyle(table.StyleLight)
	writer.Style().Format.Header = text.FormatDefault
	var titles table.Row
	var columns []table.ColumnConfig
	for i, title := range header {
		titles = append(titles, Clean(title))
		columns = append(columns, table.ColumnConfig{Number: i + 1, Align: text.AlignLeft})
	}
	writer.AppendHeader(titles)
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, value := range row {
			cells[i] = Clean(cell(value))
			if isNumber(value) {
				columns[i].Align, columns[i].AlignHeader = text.AlignRight, text.AlignRight
			}
		}
		writer.AppendRow(cells)
	}
	writer.SetColumnConfigs(columns)
	_, _ = fmt.Fprintln(w, writer.Render())
}

func isNumber(value any) bool {
	_, exact := value.(json.Number)
	number := reflect.ValueOf(value)
	return exact || number.CanInt() || number.CanFloat()
}

func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return v.UTC().Format("2006-01-02 15:04:05.999999999Z")
	case []byte:
		return hex.EncodeToString(v)
	case json.RawMessage:
		var compact bytes.Buffer
		if json.Compact(&compact, v) != nil {
			return string(v)
		}
		return compact.String()
	default:
		return fmt.Sprint(v)
	}
}

// JSON prints a value, indented. It escapes what Clean would, since JSON reaches
// terminals too.
func JSON(w io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r != '\n' && unsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}
