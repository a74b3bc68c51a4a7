package direct

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/load/decode"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The most that one statement names: FILES takes 1,000, and Snowflake cannot retry a statement of over 1 MB.
const (
	groupFiles = 1000
	groupText  = 512 << 10
)

// maxSearches bounds the halvings in search of a file that Snowflake may not read, as that may be all of them.
const maxSearches = 30

// fileFormats holds the options for each format. Only the vectorized scanner reads Parquet's maps and every timestamp.
var fileFormats = map[string]string{
	config.Parquet: "TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE",
	config.JSON:    "TYPE = JSON STRIP_OUTER_ARRAY = TRUE",
}

// ErrOutOfReach means that S3 has the file, and Snowflake did not get it.
var ErrOutOfReach = errors.New("Snowflake could not read it from the stage") //nolint:staticcheck // a name

// copied is the temporary table that holds a batch's records, each whole. MATCH_BY_COLUMN_NAME
// would drop a field that has no column, and round a value that does not fit its own, both in silence.
type copied struct {
	Env     *config.Env
	Session *snowflake.Session
	Load    *config.Load
}

func (t copied) name() sqltext.Name { return t.Env.Schema(config.LoadsSchema).With("_COPIED") }

// inStage writes a key as FILES takes it.
func (t copied) inStage(key string) string {
	return sqltext.Literal(strings.TrimPrefix(key, t.Load.Prefix))
}

func (t copied) pathOf(c *current) string { return t.inStage(c.Key) }

// fill makes the table anew, and copies the files into it.
func (t copied) fill(ctx context.Context, files []*current, progress func(what string, done, total int)) error {
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (FILE VARCHAR COLLATE '', LINE NUMBER(38,0), DATA VARIANT)", t.name())
	if _, err := t.Session.Exec(ctx, create); err != nil {
		return err
	}
	done := 0
	searches := maxSearches
	for _, group := range inGroups(files, t.pathOf) {
		if err := t.copyGroup(ctx, group, &searches); err != nil {
			return fmt.Errorf("COPY from %s: %w", t.Env.FolderURL(t.Load), err)
		}
		done += len(group)
		progress("copying "+t.Load.Name, done, len(files))
	}
	return nil
}

// copyGroup gives each file an outcome. Should a file end the statement despite SKIP_FILE, halving finds it.
func (t copied) copyGroup(ctx context.Context, files []*current, searches *int) error {
	unanswered, err := t.copy(ctx, files)
	failure, damaged := dataError(err)
	barred := failure != nil && outOfReach(failure.Message)
	if barred {
		*searches--
	}
	switch {
	case len(files) > 1 && (damaged || barred && *searches > 0):
		if err := t.copyGroup(ctx, files[:len(files)/2], searches); err != nil {
			return err
		}
		return t.copyGroup(ctx, files[len(files)/2:], searches)
	case damaged || barred:
		for _, c := range files {
			t.fail(c, failure.Message, 0)
		}
		return nil
	case snowflake.NotFound(err):
		return fmt.Errorf("%w; run `firn setup --env %s --apply`, which makes the stage", err, t.Env.Name)
	}
	for _, c := range unanswered {
		c.Err = fmt.Errorf("%s: %w: COPY's result does not name it", c.Key, ErrOutOfReach)
	}
	return err
}

// copy sends one COPY, and returns the files that its result does not name.
// It uses FORCE, as COPY would pass over a file that is more than 64 days old.
func (t copied) copy(ctx context.Context, files []*current) (unanswered map[string]*current, err error) {
	statement := sqltext.Fill(`
		COPY INTO {copied} (FILE, LINE, DATA)
		FROM (SELECT METADATA$FILENAME, METADATA$FILE_ROW_NUMBER, $1 FROM @{stage})
		FILES = ({files})
		FILE_FORMAT = ({format})
		ON_ERROR = SKIP_FILE FORCE = TRUE`, sqltext.Parts{
		"copied": t.name(), "stage": t.Env.FolderStage(t.Load), "files": sqltext.List(files, t.pathOf),
		"format": fileFormats[t.Load.Format],
	})
	unanswered = map[string]*current{}
	for _, c := range files {
		unanswered[strings.TrimPrefix(c.Key, t.Load.Prefix)] = c
	}
	err = t.Session.Each(ctx, func(row snowflake.Row) error {
		if !row.Has("file") { // with no file, the only column is a status
			return nil
		}
		// The documentation has a path within the stage here, and external stages are known to give a URL.
		name := strings.TrimPrefix(row.Text("file"), t.Env.FolderURL(t.Load))
		c := unanswered[name]
		switch {
		case c == nil:
			return nil
		case row.Text("status") == "LOADED":
			c.Rows = row.Int("rows_loaded")
		default:
			t.fail(c, row.Text("first_error"), row.Int("first_error_line"))
		}
		delete(unanswered, name)
		return nil
	}, statement)
	return unanswered, err
}

func (t copied) fail(c *current, message string, line int64) {
	if outOfReach(message) {
		c.Err = fmt.Errorf("%s: %w: %s", c.Key, ErrOutOfReach, message)
		return
	}
	reason := "Snowflake could not read the file as JSON: upload a mended file"
	if t.Load.Format == config.Parquet {
		reason = "Snowflake could not read the file as Parquet: upload a mended file, or for JSON set format: json and replay it"
	}
	c.Err = &decode.Error{Line: line, Reason: reason + "; `firn quarantine --json` has Snowflake's message"}
	c.message = message
}

// discard takes the files' rows out again.
func (t copied) discard(ctx context.Context, files []*current) error {
	key := func(c *current) string { return sqltext.Literal(c.Key) }
	for _, group := range inGroups(files, key) {
		statement := fmt.Sprintf("DELETE FROM %s WHERE FILE IN (%s)", t.name(), sqltext.List(group, key))
		if _, err := t.Session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// TryCopy proves that Snowflake can read a file of the load. With no key it proves only that Snowflake can list the folder.
func (r Reader) TryCopy(ctx context.Context, key string) error {
	t := r.copied()
	if key == "" {
		if err := t.fill(ctx, nil, r.Progress); err != nil {
			return err
		}
		_, err := t.Session.Exec(ctx, sqltext.Fill(`
			COPY INTO {copied} (DATA)
			FROM (SELECT $1 FROM @{stage}/doctor-{random})
			FILE_FORMAT = ({format})`, sqltext.Parts{
			"copied": t.name(), "stage": t.Env.FolderStage(t.Load), "random": rand.Text(), "format": fileFormats[t.Load.Format],
		}))
		return err
	}
	sample := &current{Object: inbox.Object{Key: key}}
	if err := t.fill(ctx, []*current{sample}, r.Progress); err != nil {
		return err
	}
	if _, corrupt := errors.AsType[*decode.Error](sample.Err); corrupt {
		return nil // Snowflake had to read it to know
	}
	return sample.Err
}

// dataError reports whether Snowflake failed on what a file holds.
func dataError(err error) (*snowflake.Error, bool) {
	failure, ok := errors.AsType[*snowflake.Error](err)
	return failure, ok && table.IsDataError(failure) && !outOfReach(failure.Message)
}

// outOfReach goes by the text, as COPY's result has no code. A missing right can read as a missing file.
func outOfReach(message string) bool {
	return slices.ContainsFunc([]string{"Remote file", "Failed to access remote file", "Failure using stage area"},
		func(start string) bool { return strings.HasPrefix(message, start) })
}

// inGroups cuts items into runs that fit a statement.
func inGroups[T any](items []T, text func(T) string) (groups [][]T) {
	start, size := 0, 0
	for i, item := range items {
		size += len(text(item))
		if i+1-start == groupFiles || size >= groupText || i+1 == len(items) {
			groups = append(groups, items[start:i+1])
			start, size = i+1, 0
		}
	}
	return groups
}
