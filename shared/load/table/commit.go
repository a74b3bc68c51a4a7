package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/sqltext"
)

// Writer commits one load's batches.
type Writer struct {
	Conn *Conn
	Load *config.Load
}

// Commit is the part of a batch that needs the warehouse. refused identifies the files that quarantine
// may hold whole. The error is a *batch.RejectedError or a *ForeignError if another try could do better.
func (w Writer) Commit(ctx context.Context, b *batch.Batch, sink Sink, refused []inbox.ID) error {
	if err := w.Conn.Wake(ctx); err != nil {
		return err
	}
	// DDL commits by itself, so it comes before the transaction.
	if err := w.stage(ctx, b, sink); err != nil {
		return err
	}
	if err := w.keepOutErased(ctx, b); err != nil {
		return err
	}
	for _, share := range b.Shares {
		if err := w.addColumns(ctx, share); err != nil {
			return err
		}
	}
	if b.IsHandover() {
		return w.handOver(ctx, b)
	}
	return w.transact(ctx, b, func() error {
		if err := w.admit(ctx, b, refused); err != nil {
			return err
		}
		if err := w.write(ctx, b); err != nil {
			return err
		}
		return Quarantine(w).insert(ctx, b)
	})
}

// write is the one way by which a batch's rows reach the tables, other than in a handover.
func (w Writer) write(ctx context.Context, b *batch.Batch) error {
	switch w.Load.Write {
	case config.Merge:
		return w.mergeRows(ctx, b)
	case config.Replace:
		return w.replaceRows(ctx, b)
	default:
		return w.appendRows(ctx, b)
	}
}

func (w Writer) transact(ctx context.Context, b *batch.Batch, work func() error) error {
	return fenceOf(w.Conn, w.Load).transact(ctx, b.ID, StagedIn(w.Conn.Env).allRead(b), work)
}

// admit settles which of the batch's files are to load, and takes out what they replace.
func (w Writer) admit(ctx context.Context, b *batch.Batch, refused []inbox.ID) error {
	if b.Correction != nil {
		return w.withdraw(ctx, b)
	}
	if err := Quarantine(w).release(ctx, b, refused); err != nil {
		return err
	}
	if err := Ledger(w).enter(ctx, b); err != nil {
		return err
	}
	if slices.ContainsFunc(b.Files, func(f *batch.File) bool { return f.InLedger && !f.Skip }) {
		return errors.New("the ledger lost a file during the batch, so the batch was undone")
	}
	return Ledger(w).skipRetracted(ctx, b)
}

// stage makes the temporary table, and has the sink fill it.
func (w Writer) stage(ctx context.Context, b *batch.Batch, sink Sink) error {
	staged := StagedIn(w.Conn.Env).name
	columns := make([]sqltext.Column, max(b.StagedWidth, fieldTurn))
	for i := range columns {
		columns[i] = sqltext.Column{Name: sqltext.Ident(field(i + 1)), Type: sqltext.TypeOf(sqltext.Varchar)}
	}
	declare := func(c sqltext.Column) string { return c.Name.Display() + " VARCHAR COLLATE ''" } // whatever the schema's default
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (%s)", staged, sqltext.List(columns, declare))
	if _, err := w.Conn.Session.Exec(ctx, create); err != nil {
		return err
	}
	if err := sink.deliver(ctx, w.Conn.Session, staged, columns, b.StagedRows); err != nil || b.BadRecords == "" {
		return err
	}
	_, err := w.Conn.Session.Exec(ctx, StagedIn(w.Conn.Env).addBad(b.BadRecords))
	return err
}
