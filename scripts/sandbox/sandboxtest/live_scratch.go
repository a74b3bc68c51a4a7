package sandboxtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// scratch makes a real account look like a fresh sandbox. Each database that a
// test names gets a prefix, ACCOUNT_USAGE is empty tables with the real views'
// columns, the clock is the test's, and a stage is an internal copy of its folder.
type scratch struct {
	prefix string
	now    func() time.Time
	files  engine.Files

	// keeper has a session of its own, since DDL would commit a test's transaction.
	mu        sync.Mutex
	keeper    *snowflake.Session
	databases []sqltext.Ident
	done      map[string]bool
	stages    map[sqltext.Ident]string
	// Once there are views, a table shows them the time.
	views bool
	shown string
}

func newScratch(keeper *snowflake.Session, now func() time.Time) *scratch {
	return &scratch{prefix: "FIRN_LIVE_" + rand.Text()[:8] + "_", now: now, keeper: keeper, done: map[string]bool{}, stages: map[sqltext.Ident]string{}}
}

var (
	wideStatement = regexp.MustCompile(`(?i)^(GRANT|REVOKE|USE ROLE|(CREATE|ALTER|DROP) (OR REPLACE )?(ROLE|USER|WAREHOUSE|(STORAGE )?INTEGRATION|RESOURCE MONITOR))\b`)
	newDatabase   = regexp.MustCompile(`(?i)^CREATE (?:OR REPLACE )?DATABASE (?:IF NOT EXISTS )?("?\w+"?)`)
	newStage      = regexp.MustCompile(`(?i)^(CREATE (?:OR REPLACE )?STAGE (?:IF NOT EXISTS )?(\S+)) URL = '([^']+)'`)
	newView       = regexp.MustCompile(`(?i)^CREATE (OR REPLACE )?VIEW\b`)
	copyFrom      = regexp.MustCompile(`(?is)^COPY INTO .*\sFROM @([\w".]+)`)
	readsTable    = regexp.MustCompile(`(?is)^\s*(SELECT|WITH|CREATE)\b.*\bFROM\b`)
	usageView     = regexp.MustCompile(`"?\bSNOWFLAKE("?\."?ACCOUNT_USAGE\b"?(?:\."?(\w+))?)`)
	clock         = regexp.MustCompile(`(?i)\bCURRENT_TIMESTAMP\b(\(\))?`)
	// A name that a dot follows, or that follows the word DATABASE.
	database = regexp.MustCompile(`(?i)(^|[^\w."])("?)(\w+)("?\.)|(\bDATABASE (?:IF (?:NOT )?EXISTS )?)("?)(\w+)()`)
)

// plain is a statement without its comments and line breaks.
func plain(statement string) (text string) {
	var unparsed error // Snowflake will say what is wrong with it
	defer dialect.Catch(&unparsed)
	return dialect.Source(dialect.Parse(strings.ReplaceAll(statement, "?", "_")))
}

func firstWord(statement string) string {
	word, _, _ := strings.Cut(plain(statement), " ")
	return strings.ToUpper(word)
}

func accountWide(statement string) bool { return wideStatement.MatchString(plain(statement)) }

func (s *scratch) has(db sqltext.Ident) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.databases, db)
}

// rename works inside strings too, and restore undoes it in results, so that
// names which are stored as data come back as the test wrote them.
func (s *scratch) rename(text string) string {
	text = usageView.ReplaceAllStringFunc(text, func(name string) string { return strings.Replace(name, "SNOWFLAKE", s.prefix+"SNOWFLAKE", 1) })
	return database.ReplaceAllStringFunc(text, func(match string) string {
		parts := database.FindStringSubmatch(match)
		before := parts[1] + parts[2] + parts[5] + parts[6]
		name := parts[3] + parts[7]
		after := parts[4]
		if !s.has(sqltext.Ident(strings.ToUpper(name))) {
			return match
		}
		return before + s.prefix + name + after
	})
}

func (s *scratch) restore(text string) string { return strings.ReplaceAll(text, s.prefix, "") }

// prepare makes what a statement needs, and returns it as it is to be sent.
func (s *scratch) prepare(ctx context.Context, statement string) (string, error) {
	text := plain(statement)
	s.mu.Lock()
	var err error
	if match := newDatabase.FindStringSubmatch(text); match != nil {
		name, _ := sqltext.ParseIdent(match[1])
		s.databases = append(s.databases, name)
	}
	if match := newStage.FindStringSubmatch(text); match != nil {
		name, _ := sqltext.ParseName(match[2])
		statement, s.stages[name.Object] = match[1], match[3]
	}
	for _, match := range usageView.FindAllStringSubmatch(text, -1) {
		err = errors.Join(err, s.copyView(ctx, match[2]))
	}
	now := "(" + sqltext.Literal(s.now()) + ")"
	s.views = s.views || newView.MatchString(text)
	if s.views && s.shown != now {
		s.shown = now
		err = errors.Join(err, s.copyView(ctx, ""), s.setClock(ctx, now))
	}
	if newView.MatchString(text) {
		now = "(SELECT NOW FROM " + s.clockTable() + ")" // a view's clock must go on moving
	}
	s.mu.Unlock()

	if match := copyFrom.FindStringSubmatch(text); match != nil {
		err = errors.Join(err, s.fillStage(ctx, s.rename(match[1])))
	}
	return s.rename(clock.ReplaceAllLiteralString(statement, now)), err
}

func (s *scratch) clockTable() string { return s.prefix + "SNOWFLAKE.PUBLIC.CLOCK" }

func (s *scratch) setClock(ctx context.Context, now string) error {
	_, err := s.keeper.Exec(ctx, "CREATE OR REPLACE TABLE "+s.clockTable()+" AS SELECT "+now+" AS NOW")
	return err
}

func (s *scratch) copyView(ctx context.Context, view string) error {
	schema := s.prefix + "SNOWFLAKE.ACCOUNT_USAGE"
	err := errors.Join(s.once(ctx, "CREATE DATABASE "+s.prefix+"SNOWFLAKE"), s.once(ctx, "CREATE SCHEMA "+schema))
	if err != nil || view == "" {
		return err
	}
	if err = s.once(ctx, fmt.Sprintf("CREATE TABLE %s.%s AS SELECT * FROM SNOWFLAKE.ACCOUNT_USAGE.%s LIMIT 0", schema, view, view)); snowflake.NotFound(err) {
		return nil // the test is about to make it, or wants it missing
	}
	return err
}

func (s *scratch) once(ctx context.Context, statement string) (err error) {
	if !s.done[statement] {
		s.done[statement] = true
		_, err = s.keeper.Exec(ctx, statement)
	}
	return err
}

func (s *scratch) fillStage(ctx context.Context, stage string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, _ := sqltext.ParseName(stage)
	url, known := s.stages[name.Object]
	if !known {
		return nil
	}
	files, err := s.files.List(ctx, url)
	for _, file := range files {
		if !s.done[file.URL+file.ETag] {
			s.done[file.URL+file.ETag] = true
			err = errors.Join(err, s.put(ctx, file.URL, "@"+stage+"/"+strings.TrimPrefix(path.Dir("/"+strings.TrimPrefix(file.URL, url)), "/")))
		}
	}
	return err
}

func (s *scratch) put(ctx context.Context, url, folder string) error {
	body, err := s.files.Open(ctx, url)
	if err != nil {
		return err
	}
	defer body.Close()
	dir, err := os.MkdirTemp("", "firn-live-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	data, err := io.ReadAll(body)
	local := filepath.Join(dir, path.Base(url))
	if err = errors.Join(err, os.WriteFile(local, data, 0o600)); err != nil {
		return err
	}
	_, err = s.keeper.Exec(ctx, fmt.Sprintf("PUT %s %s AUTO_COMPRESS = FALSE OVERWRITE = TRUE", sqltext.Literal("file://"+local), folder))
	return err
}

func (s *scratch) remove(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range append(s.databases, "SNOWFLAKE") {
		err = errors.Join(err, s.once(ctx, fmt.Sprintf("DROP DATABASE IF EXISTS %s", sqltext.Ident(s.prefix)+name)))
	}
	return err
}
