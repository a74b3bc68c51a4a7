package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// inTransforms are those of the sandbox's functions that docs.snowflake.com/en/user-guide/data-load-transform allows.
var inTransforms = strings.Fields(`ARRAY_CONSTRUCT ARRAY_SIZE ASCII CAST CEIL CHAR CHR CONCAT CONVERT_TIMEZONE DATE ENDSWITH EQUAL_NULL
	FLOOR GET GET_PATH HEX_ENCODE IFF IFNULL IS_ARRAY IS_NULL_VALUE IS_OBJECT LEN LENGTH LPAD LTRIM MD5 NULLIF NVL NVL2 OBJECT_CONSTRUCT
	PARSE_JSON RANDOM REGEXP_REPLACE REGEXP_SUBSTR REPLACE REVERSE RPAD RTRIM SPLIT SPLIT_PART STARTSWITH SUBSTR SUBSTRING TO_ARRAY
	TO_BOOLEAN TO_CHAR TO_DATE TO_DECIMAL TO_DOUBLE TO_NUMBER TO_NUMERIC TO_OBJECT TO_TIME TO_TIMESTAMP TO_TIMESTAMP_LTZ TO_TIMESTAMP_NTZ
	TO_TIMESTAMP_TZ TO_VARCHAR TO_VARIANT TRIM TRY_CAST TRY_TO_BOOLEAN TRY_TO_DATE TRY_TO_DECIMAL TRY_TO_DOUBLE TRY_TO_NUMBER
	TRY_TO_NUMERIC TRY_TO_TIME UNICODE UUID_STRING`)

// transform is the SELECT of a COPY.
type transform struct {
	values [][]dialect.Node
	alias  sqltext.Ident
}

// readTransform takes SELECT … FROM @stage [alias], which allows no further clause.
func (s copier) readTransform(c *dialect.Cursor) (t transform, location string) {
	c.Expect("SELECT")
	list := c.Until("FROM")
	checkTransform(list)
	c.Expect("FROM")
	location = s.readLocation(c)
	if c.Peek(0).IsName() {
		t.alias = c.Ident()
	}
	if !c.Done() {
		dialect.Fail(dialect.Errorf(2098, "0A000", "SQL compilation error: COPY statement only supports simple SELECT from stage statements for import."))
	}
	t.values = dialect.Split(list)
	return t, location
}

func checkTransform(nodes []dialect.Node) {
	for i, node := range nodes {
		isType := i > 0 && (nodes[i-1].Is("::") || nodes[i-1].Is("AS"))
		switch called := node.IsName() && i+1 < len(nodes) && nodes[i+1].Kind == dialect.Parens; {
		case called && !isType && !slices.Contains(inTransforms, node.Text):
			dialect.Fail(dialect.Errorf(2300, "0A000", "SQL Compilation error: Function '%s' not supported within a COPY", node.Text))
		}
		checkTransform(node.Children)
	}
}

// checkOneColumn refuses $2 and beyond.
func checkOneColumn(nodes []dialect.Node) {
	for _, node := range nodes {
		if node.Kind == dialect.Word && node.Text[0] == '$' && node.Text != "$1" {
			dialect.Fail(errOneColumn)
		}
		checkOneColumn(node.Children)
	}
}

var errOneColumn = dialect.Errorf(2019, "0A000", "SQL compilation error: the file format can produce one and only one column of type variant, object, or array.")

func checkSemiFormat(format map[string]string) {
	known := map[string][]string{
		"JSON":    {"TYPE=JSON", "COMPRESSION=AUTO", "STRIP_OUTER_ARRAY=TRUE", "STRIP_OUTER_ARRAY=FALSE"},
		"PARQUET": {"TYPE=PARQUET", "COMPRESSION=AUTO", "USE_VECTORIZED_SCANNER=TRUE"},
	}[format["TYPE"]]
	for option, value := range format {
		if !slices.Contains(known, option+"="+value) {
			dialect.Fail(dialect.Unsupported("a file format with %s = %s", option, value))
		}
	}
	if format["TYPE"] == "PARQUET" && format["USE_VECTORIZED_SCANNER"] == "" {
		dialect.Fail(dialect.Unsupported("Parquet without USE_VECTORIZED_SCANNER = TRUE"))
	}
}

// semiReader reads JSON or Parquet, each record of which is one VARIANT.
func (s copier) semiReader(format map[string]string, t transform, match string, columns []dialect.Column) fileReader {
	checkSemiFormat(format)
	var values []string
	switch {
	case t.values != nil && match != "NONE":
		dialect.Fail(dialect.Errorf(2098, "0A000", "SQL compilation error: match_by_column_name is not supported with copy transform."))
	case t.values != nil:
		for _, value := range t.values {
			checkOneColumn(value)
			values = append(values, s.translator().Expression(value))
		}
	case match != "NONE":
		for _, column := range columns {
			values = append(values, memberNamed(column.Name, match))
		}
	case format["TYPE"] == "PARQUET" && len(columns) == 1:
		dialect.Fail(dialect.Unsupported("COPY of Parquet with neither a transform nor MATCH_BY_COLUMN_NAME, which is undocumented"))
	case len(columns) == 1 && columns[0].Type.IsSemiStructured():
		values = []string{"#1"}
	default:
		dialect.Fail(errOneColumn)
	}
	if t.alias == "" {
		t.alias = "STAGED"
	}
	return fileReader{
		width: 3,
		query: fmt.Sprintf(`SELECT %s FROM (SELECT f0::JSON AS "COLUMN1", f1 AS "METADATA$FILENAME", f2::BIGINT AS "METADATA$FILE_ROW_NUMBER" FROM copied) AS %s`,
			strings.Join(values, ", "), dialect.Quote(t.alias)),
		read: func(file File, body io.Reader, rows *duckdb.Appender) (count int, err error) {
			var records []string
			if format["TYPE"] == "PARQUET" {
				records, err = s.readParquet(body)
			} else {
				records, err = readJSON(body, format["STRIP_OUTER_ARRAY"] == "TRUE")
			}
			if err != nil {
				return 0, err
			}
			// The name is the path in the bucket, whatever folder the stage is over.
			name := strings.SplitN(file.URL, "/", 4)[3]
			for i, record := range records {
				dialect.Check(rows.AppendRow(record, name, fmt.Sprint(i+1)))
			}
			return len(records), nil
		},
	}
}

// memberNamed is what MATCH_BY_COLUMN_NAME gives a column.
func memberNamed(column sqltext.Ident, match string) string {
	name := "k"
	wanted := dialect.Literal(string(column))
	if match == "CASE_INSENSITIVE" {
		name = "upper(k)"
		wanted = "upper(" + wanted + ")"
	}
	return fmt.Sprintf(`nullif(sf_get("COLUMN1"::VARCHAR, to_json(list_filter(json_keys("COLUMN1"), lambda k: %s = %s)[1])::VARCHAR), 'null')::JSON`, name, wanted)
}

// lineError is a fault on one line of a file.
type lineError struct {
	cause *Error
	line  int
}

func (e lineError) Error() string { return e.cause.Error() }
func (e lineError) Unwrap() error { return e.cause }

// readJSON takes values that follow one another, on one line each or not.
func readJSON(file io.Reader, stripOuterArray bool) (records []string, err error) {
	plain, err := decompress(file)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	text, err := io.ReadAll(plain)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	for rest := bytes.TrimSpace(text); len(rest) > 0; {
		start := len(bytes.TrimRight(text, " \t\r\n")) - len(rest)
		fault := func(cause error) error {
			return lineError{dialect.Errorf(100069, "22P02", "Error parsing JSON: %v", cause), 1 + bytes.Count(text[:max(start, 0)], []byte("\n"))}
		}
		var value json.RawMessage
		if err := json.NewDecoder(bytes.NewReader(rest)).Decode(&value); err != nil {
			return nil, fault(fmt.Errorf("%w in %.40q", err, rest))
		}
		if !utf8.Valid(value) {
			return nil, fault(errors.New("invalid UTF-8"))
		}
		rest = bytes.TrimLeft(rest[len(value):], ", \t\r\n")
		items := []json.RawMessage{value}
		if stripOuterArray && value[0] == '[' {
			items = nil
			dialect.Check(json.Unmarshal(value, &items))
		}
		for _, item := range items {
			record, err := parseJSON(arguments{string(item), false})
			if failure, ok := errors.AsType[*Error](err); ok {
				return nil, fault(errors.New(strings.TrimPrefix(failure.Message, "Error parsing JSON: ")))
			}
			records = append(records, fmt.Sprint(record))
		}
	}
	return records, nil
}
