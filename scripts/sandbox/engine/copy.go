package engine

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// copier runs COPY INTO, and reads the files of a stage.
type copier struct{ *statement }

func (s *statement) copier() copier { return copier{s} }

const (
	maxFiles         = 1000
	loadHistoryLasts = 64 * 24 * time.Hour
)

// fileReader appends files to the table copied, whose columns f0, f1 and so on are text.
type fileReader struct {
	width int
	read  func(file File, body io.Reader, rows *duckdb.Appender) (count int, err error)
	// query makes the target's values of them.
	query string
}

var copyOptions = []string{
	"ON_ERROR=ABORT_STATEMENT", "ON_ERROR=SKIP_FILE", "FORCE=TRUE", "FORCE=FALSE",
	"MATCH_BY_COLUMN_NAME=NONE", "MATCH_BY_COLUMN_NAME=CASE_SENSITIVE", "MATCH_BY_COLUMN_NAME=CASE_INSENSITIVE",
}

// copyInto loads files from an external stage.
func (s copier) copyInto(c *dialect.Cursor) Result {
	c.Expect("INTO")
	if c.Peek(0).Kind == dialect.Stage {
		return s.unload(c)
	}
	name := s.qualify(kindTable, c.Name())
	target, table := s.Write(name, "INSERT"), s.need(kindTable, name)
	columns := target.Pick(c.Idents())
	c.Expect("FROM")
	var selected transform
	var location string
	if c.Peek(0).Kind == dialect.Parens {
		selected, location = s.readTransform(dialect.Over(c.Next().Children))
	} else {
		location = s.readLocation(c)
	}
	options := readProperties(c)
	c.End()
	for option, value := range options {
		if option != "FILES" && option != "FILE_FORMAT" && !slices.Contains(copyOptions, option+"="+value) {
			dialect.Fail(dialect.Unsupported("COPY with %s = %s", option, value))
		}
	}
	match, skipBad := cmp.Or(options["MATCH_BY_COLUMN_NAME"], "NONE"), options["ON_ERROR"] == "SKIP_FILE"
	var reader fileReader
	switch format := readProperties(dialect.Over(dialect.Parse(options["FILE_FORMAT"]))); {
	case match != "NONE" && table.Properties["ENABLE_SCHEMA_EVOLUTION"] == "TRUE":
		dialect.Fail(dialect.Unsupported("schema evolution"))
	case format["TYPE"] == "JSON" || format["TYPE"] == "PARQUET":
		reader = s.semiReader(format, selected, match, columns)
	case match != "NONE" || skipBad:
		dialect.Fail(dialect.Unsupported("COPY from CSV with MATCH_BY_COLUMN_NAME or SKIP_FILE"))
	case selected.values != nil:
		reader = readCSVFormat(format).selecting(selected)
	default:
		reader = readCSVFormat(format).reader(columns)
	}
	list, named := options["FILES"]
	files := s.selectFiles(location, list, named)

	result := listing(typeCopy, "file, status, rows_parsed:NUMBER, rows_loaded:NUMBER, error_limit:NUMBER, errors_seen:NUMBER, "+
		"first_error, first_error_line:NUMBER, first_error_character:NUMBER, first_error_column_name")
	s.write(func() {
		loaded := map[File]bool{}
		for _, row := range s.rows(fmt.Sprintf("SELECT url, etag FROM load_history WHERE id = %d AND loaded > %d", table.ID, s.Now().Add(-loadHistoryLasts).Unix())) {
			loaded[File{URL: fmt.Sprint(row[0]), ETag: fmt.Sprint(row[1])}] = options["FORCE"] != "TRUE"
		}
		var history []string
		s.throughText(target, columns, reader, func(rows *duckdb.Appender) {
			for _, file := range files {
				if loaded[file] {
					if named {
						result.Rows = append(result.Rows, []any{file.URL, "LOAD_SKIPPED", 0, 0, nil, 1, "File was loaded before.", nil, nil, nil})
					}
					continue
				}
				var count int
				err := s.withFile(file, func(body io.Reader) (err error) {
					count, err = reader.read(file, body, rows)
					return err
				})
				if err != nil && skipBad {
					result.Rows = append(result.Rows, failedRow(file, err))
					continue
				}
				dialect.Check(err)
				result.Rows = append(result.Rows, []any{file.URL, "LOADED", count, count, 1, 0, nil, nil, nil, nil})
				history = append(history, fmt.Sprintf("(%d, %s, %s, %d)", table.ID, dialect.Literal(file.URL), dialect.Literal(file.ETag), s.Now().Unix()))
			}
		})
		if len(history) > 0 {
			s.exec("INSERT INTO load_history VALUES " + strings.Join(history, ", "))
		}
	})
	if len(result.Rows) == 0 {
		return listing(typeCopy, "status", []any{"Copy executed with 0 files processed."})
	}
	return result
}

func failedRow(file File, err error) []any {
	failure, _ := errors.AsType[*Error](err)
	var line any
	if on, ok := errors.AsType[lineError](err); ok {
		line = on.line
	}
	return []any{file.URL, "LOAD_FAILED", 0, 0, 1, 1, failure.Message, line, nil, nil}
}

func (s copier) readLocation(c *dialect.Cursor) string { return s.locate(c.Next().Text) }

// locate takes @stage/path and returns its URL. Snowflake adds no slash
// between a stage's URL and the path.
func (s copier) locate(location string) string {
	text, isStage := strings.CutPrefix(location, "@")
	if !isStage {
		dialect.Fail(dialect.Unsupported("COPY from anything but a named stage"))
	}
	name, path, _ := strings.Cut(text, "/")
	stage := s.need(kindStage, s.qualify(kindStage, dialect.Over(dialect.Parse(name)).Name()), "USAGE")
	integration := s.engine.catalog.find(kindIntegration, sqltext.Name{Object: sqltext.Ident(stage.Properties["STORAGE_INTEGRATION"])})
	if integration == nil || integration.Properties["ENABLED"] != "TRUE" {
		dialect.Fail(dialect.Errorf(91003, "22000", "Failure using stage area. Cause: its storage integration is missing or disabled."))
	}
	url := stage.Properties["URL"]
	if !slices.ContainsFunc(dialect.Parse(integration.Properties["STORAGE_ALLOWED_LOCATIONS"]), func(allowed dialect.Node) bool {
		return allowed.Kind == dialect.String && (allowed.Text == "*" || strings.HasPrefix(url, allowed.Text))
	}) {
		dialect.Fail(dialect.Errorf(3127, "42601", "SQL compilation error: Location '%s' is not allowed by integration %s.", url, integration.name().Display()))
	}
	return url + path
}

// selectFiles leaves a named file that is not there to fail in its turn.
func (s copier) selectFiles(location, list string, named bool) []File {
	found, err := s.engine.Files.List(s.ctx, location)
	if err != nil {
		dialect.Fail(dialect.Errorf(91003, "22000", "Failure using stage area. Cause: %v", err))
	}
	if !named {
		return found
	}
	names := dialect.Split(dialect.Parse(list))
	if len(names) > maxFiles {
		dialect.Fail(dialect.Errorf(1070, "22023", "SQL compilation error: FILES can name at most %d files.", maxFiles))
	}
	etags := map[string]string{}
	for _, file := range found {
		etags[file.URL] = file.ETag
	}
	files := make([]File, len(names))
	for i, name := range names {
		url := location + dialect.Over(name).Take(dialect.String).Text
		files[i] = File{URL: url, ETag: etags[url]}
	}
	return files
}

// withFile returns an *Error or nil.
func (s copier) withFile(file File, read func(io.Reader) error) error {
	body, err := s.engine.Files.Open(s.ctx, file.URL)
	if err != nil {
		dialect.Check(s.ctx.Err())
		return dialect.Errorf(91016, "22000", "Remote file '%s' was not found. The file might not exist. The required credentials may be missing or invalid.", file.URL)
	}
	defer body.Close()
	err = read(body)
	if _, known := errors.AsType[*Error](err); err != nil && !known {
		return dialect.Errorf(100076, "22000", "Error reading file '%s': %v", file.URL, err)
	}
	return err
}

// throughText lets fill append rows of text, and converts them into the columns.
func (s copier) throughText(target dialect.Target, columns []dialect.Column, reader fileReader, fill func(*duckdb.Appender)) {
	fields := make([]string, reader.width)
	for i := range fields {
		fields[i] = fmt.Sprintf("f%d VARCHAR", i)
	}
	s.exec("CREATE TEMPORARY TABLE copied (" + strings.Join(fields, ", ") + ")")
	dialect.Check(s.conn.Raw(func(conn any) (err error) {
		duck, _ := conn.(driver.Conn)
		rows, err := duckdb.NewAppender(duck, "temp", "main", "copied")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, rows.Close()) }()
		defer dialect.Catch(&err)
		fill(rows)
		return nil
	}))
	s.exec(s.translator().InsertQuery(target, columns, reader.query, s.Describe(reader.query)))
	s.exec("DROP TABLE copied")
}
