// Package table writes batches to Snowflake. It gives the loaded tables their
// columns, and commits rows, bad records and ledger entries in one transaction.
package table

import (
	"context"

	"firn/shared/config"
	"firn/shared/snowflake"
)

// Conn is a run's session with Snowflake, which it opens only when it is needed.
type Conn struct {
	Env     *config.Env
	Connect func(context.Context) (*snowflake.Session, error)
	// Session is nil until Open or Wake has succeeded.
	Session *snowflake.Session

	awake bool
}

// Open signs in. That starts no warehouse.
func (c *Conn) Open(ctx context.Context) (err error) {
	if c.Session == nil {
		c.Session, err = c.Connect(ctx)
	}
	return err
}

// Wake signs in and migrates the loader's own tables, which starts the warehouse.
func (c *Conn) Wake(ctx context.Context) error {
	if err := c.Open(ctx); err != nil || c.awake {
		return err
	}
	err := c.Session.Migrate(ctx, Migrations(c.Env))
	c.awake = err == nil
	return err
}

// Awake reports whether this run has started the warehouse.
func (c *Conn) Awake() bool { return c.awake }
