package table

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	errNoFence = errors.New("the load has no fence yet")
	errMisread = errors.New("Snowflake could not read a value as its column's type") //nolint:staticcheck // a name
)

// fence is a table of one row, which each transaction of a load updates first. A writer whose lease ran
// out, and whose COMMIT is still on its way, holds its lock. So the next one sees how that COMMIT ended.
type fence struct {
	conn *Conn
	name sqltext.Name
}

// fenceOf gives each load its own, since Snowflake locks whole tables. The name follows
// the load's table, so that a load which is renamed still waits for its former self.
func fenceOf(conn *Conn, load *config.Load) fence {
	sum := sha256.Sum256([]byte(load.Table.String() + load.Table.Template))
	name := sqltext.Ident(fmt.Sprintf("_FENCE_%X", sum[:6]))
	return fence{conn, conn.Env.Schema(config.LoadsSchema).With(name)}
}

// transact runs work in a transaction that holds the fence. allRead is
// empty, or [Staged.allRead], which thus costs no statement of its own.
func (f fence) transact(ctx context.Context, id, allRead string, work func() error) error {
	fenced := func() error {
		if err := f.lock(ctx, id, allRead); err != nil {
			return err
		}
		return work()
	}
	err := f.conn.Session.Transact(ctx, fenced)
	if !errors.Is(err, errNoFence) {
		return err
	}
	if err := f.create(ctx, id); err != nil {
		return err
	}
	return f.conn.Session.Transact(ctx, fenced)
}

func (f fence) lock(ctx context.Context, id, allRead string) error {
	update := fmt.Sprintf("UPDATE %s SET BATCH = ?", f.name)
	if allRead != "" {
		update += "\nWHERE " + allRead
	}
	locked, err := f.conn.Session.Exec(ctx, update, id)
	if snowflake.NotFound(err) {
		return fmt.Errorf("%w: %w", errNoFence, err)
	}
	if err != nil || locked > 0 {
		return err
	}
	rows, err := snowflake.One(ctx, f.conn.Session, readCount, "SELECT COUNT(*) AS N FROM "+f.name.String())
	switch {
	case err != nil:
		return err
	case rows == 0:
		return fmt.Errorf("%s has lost its row: drop that table, and firn makes it again", f.name.Display())
	default:
		return &batch.RejectedError{Err: errMisread}
	}
}

// create first waits at the one fence that all loads shared in the first release, whose last COMMIT may be late too.
func (f fence) create(ctx context.Context, id string) error {
	shared := tablesOf(f.conn.Env).fence
	if _, err := f.conn.Session.Exec(ctx, fmt.Sprintf("UPDATE %s SET BATCH = ?", shared), id); err != nil {
		return err
	}
	_, err := f.conn.Session.Exec(ctx, sqltext.Fill(`
		CREATE TABLE IF NOT EXISTS {fence} (BATCH VARCHAR)
		COMMENT = 'Each transaction of one load updates this first, and so waits for the one before.'
		AS SELECT ''`, sqltext.Parts{"fence": f.name}))
	return err
}

// AwaitCommits returns once no earlier writer's COMMIT can arrive any more.
func (w Writer) AwaitCommits(ctx context.Context, id string) error {
	if err := w.Conn.Wake(ctx); err != nil {
		return err
	}
	return fenceOf(w.Conn, w.Load).transact(ctx, id, "", func() error { return nil })
}
