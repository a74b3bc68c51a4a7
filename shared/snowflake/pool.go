package snowflake

import (
	"context"
	"sync"
)

// Pool lends sessions to work that runs side by side. It signs in only when no
// session is idle. Whoever supplies Connect closes the sessions in the end.
type Pool struct {
	Connect func(context.Context) (*Session, error)

	mu   sync.Mutex
	idle []*Session
}

// With lends work a session. A session that is lost meanwhile is closed, which
// frees its locks, and is not lent again.
func (p *Pool) With(ctx context.Context, work func(*Session) error) error {
	session, err := p.Take(ctx)
	if err != nil {
		return err
	}
	defer p.GiveBack(session)
	return work(session)
}

// Take lends a session until GiveBack, for work that replaces a lost session and goes on.
func (p *Pool) Take(ctx context.Context) (*Session, error) {
	p.mu.Lock()
	last := len(p.idle) - 1
	if last < 0 {
		p.mu.Unlock()
		return p.Connect(ctx)
	}
	defer p.mu.Unlock()
	session := p.idle[last]
	p.idle = p.idle[:last]
	return session, nil
}

// GiveBack ends the loan of a session.
func (p *Pool) GiveBack(session *Session) {
	if !session.Usable() {
		session.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, session)
}
