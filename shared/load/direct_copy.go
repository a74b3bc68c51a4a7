package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/load/decode"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The most that one statement names: FILES takes 1,000, and Snowflake cannot retry a statement of over 1 MB.
const (
	groupFiles = 1000
	groupText  = 512 << 10
)

// mostSearches bounds the halvings in search of a file that Snowflake may not read, as that may be all of them.
const mostSearches = 30

// fileFormats holds the options for each format. Only the vectorized scanner reads Parquet's maps and every timestamp.
var fileFormats = map[string]string{
	config.Parquet: "TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE",
	config.JSON:    "TYPE = JSON STRIP_OUTER_ARRAY = TRUE",
}

// errOutOfReach means that S3 has the file, and Snowflake did not get it.
var errOutOfReach = errors.New("Snowflake could not read it from the stage") //nolint:staticcheck // a name

// inGroups cuts items into runs that fit a statement.
func inGroups[T any](items []T, text func(T) string) (groups [][]T) {
	start, size := 0, 0
	for i, item := range items {
		if size += len(text(item)); i+1-start == groupFiles || size >= groupText || i+1 == len(items) {
			groups, start, size = append(groups, items[start:i+1]), i+1, 0
		}
	}
	return groups
}

// inStage writes a key as FILES takes it.
func (l *loader) inStage(key string) string {
	return sqltext.Literal(strings.TrimPrefix(key, l.Prefix))
}

// copyFiles keeps each record whole. MATCH_BY_COLUMN_NAME would drop a field that has no column, and
// round a value that does not fit its own, both in silence.
func (l *loader) copyFiles(ctx context.Context, files []*current) error {
	if _, err := l.session.Exec(ctx, fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (FILE VARCHAR, LINE NUMBER(38,0), DATA VARIANT)", l.own.copied)); err != nil {
		return err
	}
	done, searches := 0, mostSearches
	for _, group := range inGroups(files, func(c *current) string { return l.inStage(c.Key) }) {
		if err := l.copyGroup(ctx, group, &searches); err != nil {
			return fmt.Errorf("COPY from %s: %w", l.run.Env.FolderURL(l.Load), err)
		}
		done += len(group)
		l.run.Progress("copying "+l.Name, done, len(files))
	}
	return nil
}

// copyGroup gives each file an outcome. It uses FORCE, as COPY would pass over a file that is more than 64 days old.
func (l *loader) copyGroup(ctx context.Context, files []*current, searches *int) error {
	stage, url := l.run.Env.FolderStage(l.Load), l.run.Env.FolderURL(l.Load)
	unanswered := map[string]*current{}
	for _, c := range files {
		unanswered[strings.TrimPrefix(c.Key, l.Prefix)] = c
	}
	err := l.session.Each(ctx, func(row snowflake.Row) error {
		if !row.Has("file") { // with no file, the only column is a status
			return nil
		}
		// The documentation has a path within the stage here, and external stages are known to give a URL.
		name := strings.TrimPrefix(row.Text("file"), url)
		c := unanswered[name]
		switch {
		case c == nil:
			return nil
		case row.Text("status") == "LOADED":
			c.Rows = row.Int("rows_loaded")
		default:
			l.fail(c, row.Text("first_error"), row.Int("first_error_line"))
		}
		delete(unanswered, name)
		return nil
	}, fmt.Sprintf(`COPY INTO %s (FILE, LINE, DATA) FROM (SELECT METADATA$FILENAME, METADATA$FILE_ROW_NUMBER, $1 FROM @%s)
		FILES = (%s) FILE_FORMAT = (%s) ON_ERROR = SKIP_FILE FORCE = TRUE`,
		l.own.copied, stage, sqltext.List(files, func(c *current) string { return l.inStage(c.Key) }), fileFormats[l.Format]))

	// Should a file end the statement despite SKIP_FILE, halving finds it.
	failure, damaged := dataError(err)
	barred := failure != nil && outOfReach(failure.Message)
	if barred {
		*searches--
	}
	switch {
	case len(files) > 1 && (damaged || barred && *searches > 0):
		if err := l.copyGroup(ctx, files[:len(files)/2], searches); err != nil {
			return err
		}
		return l.copyGroup(ctx, files[len(files)/2:], searches)
	case damaged || barred:
		for _, c := range files {
			l.fail(c, failure.Message, 0)
		}
		return nil
	case snowflake.NotFound(err):
		return fmt.Errorf("%w; run `firn setup --env %s --apply`, which makes the stage", err, l.run.Env.Name)
	}
	for _, c := range unanswered {
		c.Err = fmt.Errorf("%s: %w: COPY's result does not name it", c.Key, errOutOfReach)
	}
	return err
}

// dataError reports whether Snowflake failed on what a file holds.
func dataError(err error) (*snowflake.Error, bool) {
	failure, ok := errors.AsType[*snowflake.Error](err)
	return failure, ok && failure.Code/100_000 == 1 && !outOfReach(failure.Message)
}

// outOfReach goes by the text, as COPY's result has no code. A missing right can read as a missing file.
func outOfReach(complaint string) bool {
	return slices.ContainsFunc([]string{"Remote file", "Failed to access remote file", "Failure using stage area"},
		func(start string) bool { return strings.HasPrefix(complaint, start) })
}

func (l *loader) fail(c *current, complaint string, line int64) {
	if outOfReach(complaint) {
		c.Err = fmt.Errorf("%s: %w: %s", c.Key, errOutOfReach, complaint)
		return
	}
	reason := "Snowflake could not read the file as JSON: upload a mended file"
	if l.Format == config.Parquet {
		reason = "Snowflake could not read the file as Parquet: upload a mended file, or for JSON set format: json and replay it"
	}
	reason += "; `firn quarantine --json` has Snowflake's message"
	c.Err, c.complaint = &decode.Error{Line: line, Reason: reason}, complaint
}
