package engine

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"firn/scripts/sandbox/dialect"
)

// abandonedAfter is how long, by the sandbox's clock, an idle transaction may
// block another before Snowflake aborts it.
const abandonedAfter = 5 * time.Minute

// transaction is a session's transaction. DuckDB's own starts only at the first
// write, once its lock is held: that fixes the snapshot, and before it each
// statement sees the latest commit, as in Snowflake.
type transaction struct {
	explicit, begun bool
	// aborted is set from a failed statement until COMMIT or ROLLBACK. The sandbox
	// always behaves as if TRANSACTION_ABORT_ON_ERROR were set.
	aborted bool
	written map[int64]bool
}

// locks holds the table locks. DuckDB's conflicting writers fail, where
// Snowflake's wait.
type locks struct {
	sync.Mutex
	holders map[int64]*Session
}

func (s *statement) control(verb string, c *dialect.Cursor) Result {
	c.Choose("TRANSACTION", "WORK")
	c.End()
	switch aborted := s.transaction.aborted; {
	case verb == "BEGIN" || verb == "START":
		s.transaction.explicit = true
	case verb == "COMMIT" && !aborted:
		s.commit()
	default:
		s.rollBack()
		if verb == "COMMIT" {
			dialect.Fail(dialect.Errorf(errAborted.Code, errAborted.State, "The transaction was aborted, and nothing was committed."))
		}
	}
	result := done()
	result.Type = typeTransaction
	return result
}

func (s *statement) begin() {
	if !s.transaction.begun {
		s.exec("BEGIN")
		s.transaction.begun = true
	}
}

// write runs translated DML, in a transaction of its own unless one is open.
func (s *statement) write(work func()) {
	s.begin()
	work()
	if !s.transaction.explicit {
		s.commit()
	}
}

// touch notes that a table's change token must move when the transaction commits.
func (s *statement) touch(table *object) {
	if s.transaction.written == nil {
		s.transaction.written = map[int64]bool{}
	}
	if !table.temporary {
		s.transaction.written[table.ID] = true
	}
}

// commit cannot be cancelled, so one that its client gave up on still happens.
func (s *statement) commit() {
	defer s.rollBack()
	if !s.transaction.begun {
		return
	}
	tokens := s.engine.catalog.nextTokens(s.transaction.written, s.Now())
	sql := "COMMIT"
	if s.engine.Path != "" && len(tokens) > 0 {
		var rows []string
		for id, token := range tokens {
			rows = append(rows, fmt.Sprintf("(%d, %d)", id, token))
		}
		sql = "INSERT INTO changes VALUES " + strings.Join(rows, ", ") + "; COMMIT"
	}
	_, err := s.conn.ExecContext(context.WithoutCancel(s.ctx), sql)
	dialect.Check(err)
	s.transaction.begun = false
	s.engine.catalog.setTokens(tokens)
}

func (s *Session) rollBack() {
	if s.transaction.begun {
		// This fails only where DuckDB has already rolled back.
		_, _ = s.conn.ExecContext(context.Background(), "ROLLBACK")
	}
	s.transaction = transaction{}
	s.engine.locks.Lock()
	defer s.engine.locks.Unlock()
	maps.DeleteFunc(s.engine.locks.holders, func(_ int64, holder *Session) bool { return holder == s })
}

func (s *Session) abort() {
	explicit := s.transaction.explicit
	s.rollBack()
	s.transaction.explicit, s.transaction.aborted = explicit, explicit
}

// lock waits until the session holds a table's lock, for the rest of its transaction.
func (s *statement) lock(table *object) {
	timeout := time.After(s.seconds("LOCK_TIMEOUT", 12*time.Hour))
	for {
		holder := s.engine.locks.take(table.ID, s.Session)
		if holder == s.Session {
			return
		}
		if holder.busy.TryLock() {
			if holder.transaction.explicit && s.Now().Sub(holder.lastActive) >= abandonedAfter {
				holder.abort()
			}
			holder.busy.Unlock()
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-s.ctx.Done():
			dialect.Fail(s.ctx.Err())
		case <-timeout:
			dialect.Fail(dialect.Errorf(625, "57014", "Statement has waited too long for the lock on table '%s', and was aborted.", table.name().Display()))
		}
	}
}

func (l *locks) take(id int64, session *Session) (holder *Session) {
	l.Lock()
	defer l.Unlock()
	if l.holders == nil {
		l.holders = map[int64]*Session{}
	}
	if l.holders[id] == nil {
		l.holders[id] = session
	}
	return l.holders[id]
}

// nextTokens dates changes in nanoseconds, each later than any before even if
// the clock stands still.
func (c *catalog) nextTokens(tables map[int64]bool, now time.Time) map[int64]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	tokens := map[int64]int64{}
	for id := range tables {
		c.lastID++ // far apart enough to tell a table from the one it replaced
		tokens[id] = max(now.UnixNano()+c.lastID, c.changed[id]+1)
	}
	return tokens
}

func (c *catalog) setTokens(tokens map[int64]int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, token := range tokens {
		c.changed[id] = max(token, c.changed[id]+1)
	}
}

// lastChange returns a table's change token. A view's is the latest of all tables'.
func (c *catalog) lastChange(o *object) int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	token := c.changed[o.ID]
	if o.Kind == kindView {
		for _, other := range c.changed {
			token = max(token, other)
		}
	}
	return token
}
