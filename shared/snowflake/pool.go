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
	session, err := p.take(ctx)
	if err != nil {
		return err
	}
	defer p.giveBack(session)
	return work(session)
}

func (p *Pool) take(ctx context.Context) (*Session, error) {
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

func (p *Pool) giveBack(session *Session) {
	if !session.Usable() {
		session.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, session)
}
