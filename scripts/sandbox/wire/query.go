package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
)

// Statement is one statement that a client sent.
type Statement struct {
	User, Role, Tag, SQL string
	// These are known only once it has run.
	UsedWarehouse, Failed bool
}

// Fault is what to do to a statement. The zero Fault lets it run.
type Fault struct {
	// Before fails it without running it; After runs it and then reports failure.
	Before, After *engine.Error
	// Instead is run in its place, to play an account that gives it another meaning.
	Instead string
	// LoseReply runs it and hangs up, so that the driver sends it again.
	LoseReply bool
	// Delay holds it back, unless it is cancelled first.
	Delay time.Duration
}

// Failures to inject.
var (
	Internal = dialect.Errorf(603, "XX000", "SQL execution internal error: Processing aborted; incident 1.")
	Timeout  = dialect.Errorf(630, "57014", "Statement reached its statement or warehouse timeout and was canceled.")
)

// Intercept has decide called before each statement, until it is called with nil.
// decide may block, and is called from many sessions at once.
func (s *Server) Intercept(decide func(Statement) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = decide
}

// Statements lists every statement so far, in the order of arrival.
func (s *Server) Statements() []Statement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Statement(nil), s.statements...)
}

// request is a statement under its request id. One that is sent again gets the
// same answer, and does not run twice.
type request struct {
	cancel context.CancelFunc
	done   chan struct{}
	data   map[string]any
	err    error
}

type queryBody struct {
	SQL        string             `json:"sqlText"`
	Bindings   map[string]binding `json:"bindings"`
	Parameters struct {
		Tag string `json:"QUERY_TAG"`
	} `json:"parameters"`
}

func (s *Server) query(r *http.Request) (map[string]any, error) {
	var body queryBody
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	id := r.URL.Query().Get("requestId")

	s.mu.Lock()
	client := s.sessions[tokenOf(r)]
	if client == nil {
		s.mu.Unlock()
		return nil, dialect.Errorf(390111, "08003", "Session no longer exists. New login required to access the service.")
	}
	if earlier := client.requests[id]; earlier != nil {
		s.mu.Unlock()
		<-earlier.done
		return earlier.data, earlier.err
	}
	ctx, cancel := context.WithCancel(client.ctx)
	defer cancel()
	current := &request{cancel: cancel, done: make(chan struct{}), data: map[string]any{"queryId": uuid.NewString()}}
	defer close(current.done)
	// The driver resends only its latest statement, so older answers can go.
	client.requests = map[string]*request{id: current}
	client.running.Add(1)
	defer client.running.Done()
	statement := Statement{User: client.user, Role: client.role, Tag: cmp.Or(body.Parameters.Tag, client.tag), SQL: body.SQL}
	position := len(s.statements)
	intercept := s.intercept
	s.statements = append(s.statements, statement)
	s.mu.Unlock()

	var fault Fault
	if intercept != nil {
		fault = intercept(statement)
	}
	result, err := client.run(ctx, body, fault) //nolint:contextcheck // a statement goes on when its client hangs up
	if current.err = err; err == nil {
		encodeResult(result, current.data)
	}
	statement.UsedWarehouse = result.UsedWarehouse
	statement.Failed = err != nil
	s.finished(statement)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.statements[position] = statement
	if fault.LoseReply {
		return nil, errLoseReply
	}
	return current.data, err
}

func (s *session) run(ctx context.Context, body queryBody, fault Fault) (result engine.Result, err error) {
	if fault.Delay > 0 {
		select {
		case <-time.After(fault.Delay):
		case <-ctx.Done():
		}
	}
	if fault.Before != nil {
		s.Abort()
		return result, fault.Before
	}
	binds := make([]dialect.Node, len(body.Bindings))
	for i := range binds {
		if binds[i], err = body.Bindings[strconv.Itoa(i+1)].node(); err != nil {
			return result, err
		}
	}
	if result, err = s.Execute(ctx, cmp.Or(fault.Instead, body.SQL), binds...); err == nil && fault.After != nil {
		s.Abort()
		err = fault.After
	}
	return result, err
}

func (s *Server) abort(r *http.Request) (map[string]any, error) {
	var body struct {
		RequestID string `json:"requestId"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if client := s.sessions[tokenOf(r)]; client != nil && client.requests[body.RequestID] != nil {
		client.requests[body.RequestID].cancel()
	}
	return map[string]any{}, nil
}
