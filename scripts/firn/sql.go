package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"firn/scripts/console"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func sqlCommand(a *app) *cobra.Command {
	var path string
	var format formatFlags
	command := &cobra.Command{
		Use:   `sql {"STATEMENTS" | -f FILE}`,
		Short: "Run Snowflake SQL, and print the last statement's rows",
		Long: `Run statements, separated by semicolons, in one session. It stops at the first that fails.

Names without a database or schema are in snowflake.db and snowflake.schema. On a deployed
environment it signs in as you, with the operator role, or with the auditor role if you lack that.
Both are read-only, and your secondary roles are switched off.`,
		Example: `  firn sql "SELECT USER_NAME, COUNT(*) FROM ACCOUNT_USAGE.LOGIN_HISTORY GROUP BY 1"
  firn sql -f scenario.sql
  firn sql --csv "SELECT * FROM ARCHIVE.BATCHES" > batches.csv
  firn sql --json "SELECT * FROM LOADS.QUARANTINE"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := format.settle(a, command.Flags().Changed); err != nil {
				return err
			}
			script, err := readScript(command.InOrStdin(), path, args)
			if err != nil {
				return err
			}
			statements := sqltext.SplitScript(script)
			if len(statements) == 0 {
				return errors.New("there is no statement to run")
			}
			session, err := a.taggedSession(command.Context(), "firn sql", eventsIfGranted)
			if err != nil {
				return err
			}
			var result snowflake.Table
			for i, statement := range statements {
				a.progress.Show("statements", i, len(statements))
				if result, err = session.Query(command.Context(), statement); err != nil {
					return fmt.Errorf("statement %d of %d: %s", i+1, len(statements), snowflake.Detail(err))
				}
			}
			return printResult(a.printer, result, format.csv)
		},
	}
	command.Flags().StringVarP(&path, "file", "f", "", "read the statements from a `file`, or from standard input if it is -")
	format.addTo(command, command.Flags())
	return command
}

func readScript(stdin io.Reader, path string, args []string) (string, error) {
	var text []byte
	var err error
	switch {
	case path == "" && len(args) == 1:
		return args[0], nil
	case path == "" || len(args) > 0:
		return "", errors.New(`give the statements as one argument, in quotes, or name a file with -f: firn sql "SELECT 1"`)
	case path == "-":
		text, err = io.ReadAll(stdin)
	default:
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return "", err
	}
	// Windows editors add a byte order mark, or save UTF-16.
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		return "", fmt.Errorf("%s is not UTF-8 or UTF-16 text: save it as UTF-8", path)
	}
	return string(text), nil
}

func printResult(out *printer, result snowflake.Table, asCSV bool) error {
	header := result.Header()
	keys := distinctKeys(header)
	objects := make([]rowObject, len(result.Rows))
	for i, row := range result.Rows {
		for j, value := range row {
			row[j] = printable(value, result.Columns[j].Type)
		}
		objects[i] = rowObject{keys, row}
	}
	if asCSV {
		out.progress.Clear()
		return console.CSV(out.stdout, header, result.Rows)
	}
	return out.print(objects, table{header, result.Rows})
}

// printable turns into text the values that JSON has no form for.
func printable(value any, t sqltext.Type) any {
	switch v := value.(type) {
	case time.Time:
		if layout, partial := map[sqltext.Kind]string{sqltext.Date: time.DateOnly, sqltext.Time: "15:04:05.999999999"}[t.Kind]; partial {
			return v.Format(layout)
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case []byte:
		return hex.EncodeToString(v)
	case json.RawMessage:
		if !json.Valid(v) { // Snowflake writes a hole in an array as undefined
			return string(v)
		}
	}
	return value
}

// distinctKeys numbers repeated column names, which JSON would lose.
func distinctKeys(names []string) []string {
	keys := make([]string, len(names))
	taken := map[string]bool{}
	for i, name := range names {
		keys[i] = name
		for n := 2; taken[keys[i]]; n++ {
			keys[i] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[keys[i]] = true
	}
	return keys
}

// rowObject is a JSON object that keeps the order of its columns.
type rowObject struct {
	keys   []string
	values []any
}

func (r rowObject) MarshalJSON() ([]byte, error) {
	object := bytes.NewBufferString("{")
	encoder := json.NewEncoder(object)
	encoder.SetEscapeHTML(false)
	for i, key := range r.keys {
		if i > 0 {
			object.WriteByte(',')
		}
		err := encoder.Encode(key)
		object.WriteByte(':')
		if err = errors.Join(err, encoder.Encode(r.values[i])); err != nil {
			return nil, err
		}
	}
	return append(object.Bytes(), '}'), nil
}
