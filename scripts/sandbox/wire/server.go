// Package wire serves the Snowflake driver's protocol on loopback. It records
// every statement, and can make any of them fail.
package wire

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
)

// Session runs one client's statements, as an *engine.Session does.
type Session interface {
	Execute(ctx context.Context, text string, binds ...dialect.Node) (engine.Result, error)
	Abort()
	Close()
}

// Backend opens a Session for each client that signs in.
type Backend func(context.Context, engine.Login) (Session, error)

// Server is a running endpoint.
type Server struct {
	Host string
	Port int

	backend  Backend
	gate     gate
	finished func(Statement)
	http     *http.Server
	// closing counts the sessions that are still finishing a statement after logout.
	closing sync.WaitGroup

	mu         sync.Mutex
	sessions   map[string]*session
	logins     int
	statements []Statement
	intercept  func(Statement) Fault
}

type session struct {
	Session
	user, role, tag string
	ctx             context.Context //nolint:containedctx // statements outlive their requests, and end with the session
	end             context.CancelFunc
	running         sync.WaitGroup
	// requests is guarded by Server.mu.
	requests map[string]*request
}

// Start serves a backend until Close. It calls finished when a statement has run, from many sessions at once.
func Start(ctx context.Context, backend Backend, finished func(Statement)) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	s := &Server{Host: address.IP.String(), Port: address.Port, backend: backend, finished: finished, sessions: map[string]*session{}}
	routes := http.NewServeMux()
	routes.Handle("POST /session/v1/login-request", endpoint(s.login))
	routes.Handle("POST /queries/v1/query-request", endpoint(s.query))
	routes.Handle("POST /queries/v1/abort-request", endpoint(s.abort))
	routes.Handle("POST /session", endpoint(s.logout))
	s.gate.route(routes)
	s.http = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // returns at Close
	return s, nil
}

// Close ends every session.
func (s *Server) Close() error {
	err := s.http.Close()
	s.mu.Lock()
	for token := range s.sessions {
		s.endSession(token)
	}
	s.mu.Unlock()
	s.closing.Wait()
	return err
}

// Logins counts the sessions opened so far.
func (s *Server) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}

// errLoseReply makes an endpoint hang up instead of answering.
var errLoseReply = errors.New("the reply is lost")

// endpoint answers bad SQL with HTTP 200 as Snowflake does, since the driver
// would retry a 500.
type endpoint func(*http.Request) (data map[string]any, err error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, err := e(r)
	if errors.Is(err, errLoseReply) {
		panic(http.ErrAbortHandler)
	}
	reply := map[string]any{"success": err == nil, "data": data}
	if err != nil {
		failure, ok := errors.AsType[*engine.Error](err)
		if !ok {
			failure = dialect.Errorf(603, "XX000", "%v", err)
		}
		reply["code"] = fmt.Sprintf("%06d", failure.Code)
		reply["message"] = failure.Message
		reply["data"] = map[string]any{"sqlState": failure.State, "queryId": data["queryId"]}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // fails only if the client has gone
}

func (s *Server) login(r *http.Request) (map[string]any, error) {
	var body struct {
		Data struct {
			credentials
			Parameters map[string]any `json:"SESSION_PARAMETERS"`
		} `json:"data"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	query := r.URL.Query()
	user, err := s.gate.admit(body.Data.credentials, query.Get("roleName"))
	if err != nil {
		return nil, err
	}
	login := engine.Login{
		User: user, Role: query.Get("roleName"), Warehouse: query.Get("warehouse"),
		DB: query.Get("databaseName"), Schema: query.Get("schemaName"), Parameters: map[string]string{},
	}
	for name, value := range body.Data.Parameters {
		login.Parameters[name] = fmt.Sprint(value)
	}
	opened, err := s.backend(r.Context(), login)
	if err != nil {
		return nil, err
	}

	token := rand.Text()
	ctx, end := context.WithCancel(context.WithoutCancel(r.Context()))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins++
	s.sessions[token] = &session{
		Session: opened, user: login.User, role: login.Role, tag: login.Parameters["QUERY_TAG"],
		ctx: ctx, end: end, requests: map[string]*request{},
	}
	return map[string]any{
		"token": token, "masterToken": token, "sessionId": s.logins,
		"parameters": []map[string]any{{"name": "TIMEZONE", "value": "UTC"}},
	}, nil
}

func tokenOf(r *http.Request) string {
	return strings.Trim(strings.TrimPrefix(r.Header.Get("Authorization"), "Snowflake Token="), `"`)
}

func (s *Server) logout(r *http.Request) (map[string]any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endSession(tokenOf(r))
	return map[string]any{}, nil
}

// endSession cancels what can be cancelled. A statement that is held up, such as
// a late COMMIT, keeps the transaction open until it has run.
func (s *Server) endSession(token string) {
	ended := s.sessions[token]
	if ended == nil {
		return
	}
	delete(s.sessions, token)
	ended.end()
	s.closing.Go(func() {
		ended.running.Wait()
		ended.Close()
	})
}
