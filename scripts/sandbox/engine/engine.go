// Package engine runs Snowflake statements on embedded DuckDB, and is as strict
// as Snowflake about names, types, privileges and transactions.
//
// DuckDB holds only rows. Names, declared types, views and grants are in the
// engine's own catalog, which is saved in the same DuckDB transaction as the
// change that it describes.
package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"firn/scripts/sandbox/dialect"
)

// formatVersion is the version of what the engine keeps in its file.
const formatVersion = 1

// Error is a failure as Snowflake reports it.
type Error = dialect.Error

// Options configures an Engine.
type Options struct {
	// Path is the database file. If it is empty, nothing is kept.
	Path string
	Now  func() time.Time
	// Files is where external stages are.
	Files Files
	// Threads limits those that work on one statement. Zero means one for each core.
	Threads int
}

// Files is cloud storage, addressed by URL.
type Files interface {
	// List returns the files whose URL starts with the prefix, in order.
	List(ctx context.Context, prefix string) ([]File, error)
	Open(ctx context.Context, url string) (io.ReadCloser, error)
	Put(ctx context.Context, url string, content []byte) error
}

// File is an object in cloud storage.
type File struct{ URL, ETag string }

// Engine is one Snowflake account.
type Engine struct {
	Options
	db      *sql.DB
	catalog catalog
	locks   locks
	// ddl lets one statement at a time change the catalog.
	ddl sync.Mutex
}

// Open opens an account, or makes a new one.
func Open(ctx context.Context, options Options) (_ *Engine, err error) {
	settings := "?autoinstall_known_extensions=false&autoload_known_extensions=false"
	if options.Threads > 0 {
		settings += fmt.Sprint("&threads=", options.Threads)
	}
	connector, err := duckdb.NewConnector(options.Path+settings, nil)
	if err != nil {
		return nil, fmt.Errorf("open the sandbox's database: %w", err)
	}
	e := &Engine{Options: options, db: sql.OpenDB(connector)}
	e.db.SetMaxIdleConns(0) // a connection is a session, with its temporary tables
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Close())
		}
	}()

	session, err := e.newSession(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	session.user = Admin
	if err := registerFunctions(session.conn); err != nil {
		return nil, err
	}
	return e, session.run(ctx, func(s *statement) {
		s.exec(`SET GLOBAL TimeZone = 'UTC'; SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc';
			CREATE TABLE IF NOT EXISTS catalog (key VARCHAR, object VARCHAR);
			CREATE TABLE IF NOT EXISTS changes (id BIGINT, token BIGINT);
			CREATE TABLE IF NOT EXISTS load_history (id BIGINT, url VARCHAR, etag VARCHAR, loaded BIGINT)`)
		s.loadCatalog()
		switch account := e.catalog.find(kindAccount, accountName); {
		case account == nil:
			s.newAccount()
		case account.Format > formatVersion:
			dialect.Fail(fmt.Errorf("%s has format %d, from a later release: upgrade firn", options.Path, account.Format))
		}
		s.offerViews()
	})
}

// Close ends the engine. Close its sessions first.
func (e *Engine) Close() error { return e.db.Close() }
