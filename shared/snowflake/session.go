// Package snowflake is firn's only way to Snowflake: sign-in, sessions, errors
// and migrations. No other package imports the driver.
package snowflake

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"firn/shared/sqltext"
)

const (
	// cleanupTimeout bounds a rollback, an abort and a logout, which the driver
	// would otherwise retry for 15 minutes.
	cleanupTimeout = 5 * time.Second
	loginTimeout   = 30 * time.Second
	lockTimeout    = 2 * time.Minute
)

// Options says where, and as whom, to open a session.
type Options struct {
	Account string
	// Host overrides the one derived from Account. A loopback address is spoken
	// to without TLS; every other host with it.
	Host string
	Port int

	User       string
	Credential Credential

	Role, Warehouse, DB, Schema sqltext.Ident

	// Parameters are extra session parameters. They cannot override sqltext.PinnedParameters.
	Parameters map[string]string
	// Tag is the QUERY_TAG of every statement whose context has none of its own.
	Tag string
}

// Session is one Snowflake session, with its transaction and temporary tables.
// It runs one statement at a time: open several to work side by side.
type Session struct {
	db   *sql.DB
	conn *sql.Conn
	tag  string

	// lost is set once a statement's outcome is unknown. That statement could
	// still arrive, so nothing more may be sent on this session.
	lost          error
	commitUnknown bool
}

var configureDriver = sync.OnceValue(func() error {
	return errors.Join(
		// Or the first connection probes three clouds' metadata addresses.
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		// Or it unpacks a native library into a temporary folder.
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		// Or it logs the text of each failed statement, which can quote data.
		gosnowflake.GetLogger().SetLogLevel("off"),
	)
})

// Open signs in. If ctx has a deadline, Snowflake itself ends any statement or
// lock wait that lasts longer than the time left now.
func Open(ctx context.Context, options Options) (*Session, error) {
	if err := configureDriver(); err != nil {
		return nil, err
	}
	config := gosnowflake.Config{
		Account: options.Account, Host: options.Host, Port: options.Port, User: options.User,
		Role: options.Role.Display(), Warehouse: options.Warehouse.Display(),
		Database: options.DB.Display(), Schema: options.Schema.Display(),
		Params:       sessionParameters(ctx, options),
		Application:  "firn",
		LoginTimeout: loginTimeout, CleanupTimeout: cleanupTimeout, MaxRetryCount: 3,
	}
	if err := options.Credential(&config); err != nil {
		return nil, err
	}
	if net.ParseIP(config.Host).IsLoopback() {
		config.Protocol = "http"
	}
	db := sql.OpenDB(gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, config))
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close()
		return nil, classify(err)
	}
	return &Session{db: db, conn: conn, tag: options.Tag}, nil
}

func sessionParameters(ctx context.Context, options Options) map[string]*string {
	values := map[string]string{"QUERY_TAG": options.Tag}
	for name, value := range options.Parameters {
		values[strings.ToUpper(name)] = value
	}
	maps.Copy(values, sqltext.PinnedParameters())

	// Zero would mean no limit, so both are at least a second.
	limit := func(name string, most time.Duration) {
		seconds := max(1, int(most.Seconds()))
		if asked, err := strconv.Atoi(values[name]); err != nil || asked <= 0 || asked > seconds {
			values[name] = strconv.Itoa(seconds)
		}
	}
	limit("LOCK_TIMEOUT", lockTimeout)
	if deadline, ok := ctx.Deadline(); ok {
		limit("STATEMENT_TIMEOUT_IN_SECONDS", time.Until(deadline))
		limit("LOCK_TIMEOUT", time.Until(deadline)/2)
	}

	parameters := make(map[string]*string, len(values))
	for name, value := range values {
		parameters[name] = &value
	}
	return parameters
}

// Close logs out, which ends an open transaction and drops temporary tables.
// It takes at most a few seconds, and may be called twice.
func (s *Session) Close() {
	// The driver reports no failed logout, so there is nothing to return.
	_ = s.conn.Close()
	_ = s.db.Close()
}

// Usable reports whether the session can take another statement. After a
// statement got no answer it cannot, and the caller needs a new one.
func (s *Session) Usable() bool { return s.lost == nil }

type itemKey struct{}

// WithItem adds the view, table or load being worked on to the QUERY_TAG of
// the statements sent under the returned context.
func WithItem(ctx context.Context, item string) context.Context {
	return context.WithValue(ctx, itemKey{}, item)
}

// Exec runs one statement and returns the number of rows that it changed.
func (s *Session) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = s.send(ctx, func(ctx context.Context) error {
		result, err := s.conn.ExecContext(ctx, statement, binds(args)...)
		if err == nil {
			changed, _ = result.RowsAffected() // DDL has no count
		}
		return err
	})
	return max(changed, 0), err
}

func (s *Session) send(ctx context.Context, exchange func(context.Context) error) error {
	if s.lost != nil {
		return s.lost
	}
	if err := ctx.Err(); err != nil {
		return classify(err)
	}
	if item, ok := ctx.Value(itemKey{}).(string); ok {
		ctx = gosnowflake.WithQueryTag(ctx, s.tag+":"+item)
	}
	err := exchange(ctx)
	if err == nil {
		return nil
	}
	failure := classify(err)
	if Is(failure, 0, CodeSessionGone, CodeSessionExpired) {
		s.lost = failure
	}
	return failure
}

// binds sends floats and times as text, for the statement to cast: the driver
// would keep 7 digits of a float, and overflows on a time outside 1678-2262.
func binds(args []any) []any {
	sent := make([]any, len(args))
	for i, arg := range args {
		switch v := arg.(type) {
		case float64:
			sent[i] = sqltext.FormatFloat(v)
		case time.Time:
			sent[i] = v.UTC().Format(sqltext.TimeLayout)
		default:
			sent[i] = arg
		}
	}
	return sent
}
