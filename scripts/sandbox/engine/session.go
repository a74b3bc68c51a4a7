package engine

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"sync"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// Login is what a client signs in with. Names are as they are written in SQL.
// No credential is checked.
type Login struct {
	User, Role, Warehouse, DB, Schema string
	Parameters                        map[string]string
}

// Session is one client's session. It runs one statement at a time.
type Session struct {
	engine *Engine
	conn   *sql.Conn

	// busy is held for each statement, and guards all that follows.
	busy                  sync.Mutex
	closed                bool
	user, role            string
	secondaryRoles        bool
	warehouse, db, schema sqltext.Ident
	parameters            map[string]string
	temporary             map[string]*object
	transaction           transaction
	lastActive            time.Time
}

// statement is a session at work on one statement. Its methods report a failure
// by dialect.Fail.
type statement struct {
	*Session
	ctx context.Context //nolint:containedctx // a statement is one call's state
	// owner is set while a view is expanded, which reads with its owner's rights.
	owner         *object
	depth         int
	usedWarehouse bool
}

func (e *Engine) newSession(ctx context.Context) (*Session, error) {
	conn, err := e.db.Conn(ctx)
	return &Session{engine: e, conn: conn, role: public, parameters: map[string]string{}, temporary: map[string]*object{}}, err
}

// Connect opens a session.
func (e *Engine) Connect(ctx context.Context, login Login) (*Session, error) {
	session, err := e.newSession(ctx)
	if err != nil {
		return nil, err
	}
	ident := func(text string) sqltext.Ident {
		name, _ := sqltext.ParseIdent(text)
		return name
	}
	err = session.run(ctx, func(s *statement) {
		name, err := sqltext.ParseIdent(login.User)
		if err != nil {
			name = sqltext.Ident(login.User)
		}
		user := e.catalog.find(kindUser, sqltext.Name{Object: name})
		if user == nil || user.Properties["DISABLED"] == "TRUE" {
			dialect.Fail(dialect.Errorf(390100, "08004", "Incorrect username or password was specified."))
		}
		s.user, s.db, s.schema = name.Display(), ident(login.DB), ident(login.Schema)
		s.secondaryRoles = startsWithSecondaryRoles(user)
		if login.Role != "" {
			s.signInAs(ident(login.Role))
		}
		s.warehouse = ident(login.Warehouse)
		for name, value := range login.Parameters {
			s.parameters[strings.ToUpper(name)] = value
		}
	})
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (s *statement) signInAs(role sqltext.Ident) {
	s.role = role.Display()
	switch {
	case s.engine.catalog.find(kindRole, sqltext.Name{Object: role}) == nil:
		dialect.Fail(dialect.Errorf(390189, "08004", "Role '%s' specified in the connect string does not exist or not authorized.", s.role))
	case !s.rolesOf(userGrantee(s.user))[s.role]:
		dialect.Fail(dialect.Errorf(390186, "08004", "Role '%s' specified in the connect string is not granted to this user.", s.role))
	}
}

// Execute runs one statement. The error is always an *Error.
func (s *Session) Execute(ctx context.Context, text string, binds ...dialect.Node) (result Result, err error) {
	err = s.run(ctx, func(st *statement) {
		defer func() { result.UsedWarehouse = st.usedWarehouse }()
		result = st.execute(dialect.Over(dialect.Parse(text, binds...)))
	})
	return result, err
}

func (s *Session) run(ctx context.Context, work func(*statement)) (err error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.closed {
		return dialect.Errorf(390111, "08003", "Session no longer exists.")
	}
	ctx, cancel := context.WithTimeout(ctx, s.seconds("STATEMENT_TIMEOUT_IN_SECONDS", 48*time.Hour))
	defer cancel()
	defer func() {
		s.lastActive = s.engine.Now()
		if err != nil {
			s.abort()
			err = asSnowflakeError(ctx, err)
		}
	}()
	defer dialect.Catch(&err)
	work(&statement{Session: s, ctx: ctx})
	return nil
}

// Abort does to the session what a failed statement does.
func (s *Session) Abort() {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.abort()
}

// Close rolls back the open transaction and drops the temporary tables.
func (s *Session) Close() {
	s.busy.Lock()
	defer s.busy.Unlock()
	if !s.closed {
		s.closed = true
		s.rollBack()
		_ = s.conn.Close()
	}
}

func (s *Session) seconds(parameter string, otherwise time.Duration) time.Duration {
	if count, err := strconv.Atoi(s.parameters[parameter]); err == nil && (count > 0 || parameter == "LOCK_TIMEOUT") {
		return time.Duration(count) * time.Second
	}
	return otherwise
}

func (s *statement) execute(c *dialect.Cursor) Result {
	if s.transaction.aborted && !c.At("COMMIT", "ROLLBACK") {
		dialect.Fail(errAborted)
	}
	if result, handled := s.metrics().dataMetricStatement(*c); handled {
		return result
	}
	if dialect.IsQuery(c.Rest) {
		return s.query(s.translator().Query(c.Rest))
	}
	switch verb := c.Take(dialect.Word).Text; verb {
	case "INSERT", "UPDATE", "DELETE", "TRUNCATE", "MERGE":
		return s.modifier().modify(verb, c)
	case "COPY":
		return s.copier().copyInto(c)
	case "BEGIN", "START", "COMMIT", "ROLLBACK":
		return s.control(verb, c)
	case "CREATE":
		return s.definer().create(c)
	case "ALTER":
		return s.definer().alter(c)
	case "COMMENT":
		return s.tagger().commentOn(c)
	case "DROP":
		return s.definer().drop(c)
	case "GRANT", "REVOKE":
		return s.grant(verb == "GRANT", c)
	case "USE":
		return s.use(c)
	case "SHOW":
		return s.lister().show(c)
	case "DESCRIBE", "DESC":
		return s.lister().describe(c)
	default:
		dialect.Fail(dialect.Unsupported("statements that start with %s", verb))
		return Result{}
	}
}

func (s *statement) use(c *dialect.Cursor) Result {
	if c.Accept("SECONDARY ROLES") {
		return s.useSecondaryRoles(c)
	}
	kind := c.Choose(kindRole, kindWarehouse, kindSchema, kindDatabase)
	if kind == "" {
		kind = kindDatabase
	}
	name := s.qualify(kind, c.Name())
	c.End()
	if kind == kindRole {
		if !s.rolesOf(userGrantee(s.user))[name.Display()] {
			dialect.Fail(errCannotPerform)
		}
		s.role = name.Display()
		return done()
	}
	if o := s.engine.catalog.find(kind, name); o == nil || !s.may(o, "USAGE") {
		dialect.Fail(errCannotPerform)
	}
	switch kind {
	case kindWarehouse:
		s.warehouse = name.Object
	case kindDatabase:
		s.db, s.schema = name.DB, public
	default:
		s.db, s.schema = name.DB, name.Schema
	}
	return done()
}

// useWarehouse fails unless the session has a warehouse that can run.
func (s *statement) useWarehouse() {
	if s.usedWarehouse || s.user == Admin {
		s.usedWarehouse = true
		return
	}
	warehouse := s.engine.catalog.find(kindWarehouse, sqltext.Name{Object: s.warehouse})
	if warehouse == nil || !s.holds(s.role, warehouse, "USAGE") && !s.secondaryRolesMay(warehouse, "USAGE") {
		dialect.Fail(dialect.Errorf(606, "57P03", "No active warehouse selected in the current session. Select an active warehouse with the 'use warehouse' command."))
	}
	if warehouse.Properties["AUTO_RESUME"] == "FALSE" && warehouse.Properties["STATE"] != "STARTED" {
		dialect.Fail(dialect.Errorf(608, "57P03", "Warehouse '%s' is suspended and does not resume automatically.", s.warehouse.Display()))
	}
	s.usedWarehouse = true
}
