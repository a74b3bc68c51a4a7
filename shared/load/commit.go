package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// commit is the part of a batch that needs the warehouse. DDL commits by itself, so it comes first.
func (l *loader) commit(ctx context.Context, b *batch) error {
	if err := l.wake(ctx); err != nil {
		return err
	}
	if err := l.copyIn(ctx, b); err != nil {
		return err
	}
	for _, table := range b.staged.Tables {
		if err := l.evolve(ctx, table, b.described[table.Name]); err != nil {
			return err
		}
	}
	return l.transact(ctx, b.id, func() error {
		if err := l.release(ctx, b); err != nil {
			return err
		}
		if err := l.enter(ctx, b); err != nil {
			return err
		}
		if slices.ContainsFunc(b.files, func(f *file) bool { return f.entered && !f.skip }) {
			return errors.New("the ledger lost a file during the batch, so the batch was undone")
		}
		if err := l.insertRows(ctx, b); err != nil {
			return err
		}
		return l.insertQuarantine(ctx, b)
	})
}

// transact starts with the fence. A writer whose lease ran out, and whose COMMIT
// is still on its way, holds the fence's lock; what follows sees how that ended.
func (l *loader) transact(ctx context.Context, id string, work func() error) error {
	return l.session.Transact(ctx, func() error {
		locked, err := l.session.Exec(ctx, fmt.Sprintf("UPDATE %s SET BATCH = ?", l.own.fence), id)
		if err != nil {
			return err
		}
		if locked == 0 {
			return fmt.Errorf("%[1]s has lost its row: run INSERT INTO %[1]s VALUES ('')", l.own.fence.Display())
		}
		return work()
	})
}

// copyIn fills the temporary table. A COPY can succeed and load nothing, so its count is checked.
func (l *loader) copyIn(ctx context.Context, b *batch) error {
	columns := make([]sqltext.Column, max(b.staged.Width, fieldQuarantinedAt))
	for i := range columns {
		columns[i] = sqltext.Column{Name: sqltext.Ident(field(i + 1)), Type: sqltext.TypeOf(sqltext.Varchar)}
	}
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (%s)", l.own.staged, sqltext.List(columns, sqltext.Column.String))
	if _, err := l.session.Exec(ctx, create); err != nil {
		return err
	}
	if rows, ok := b.sink.(*flatten.Rows); ok {
		inserted, err := l.session.Insert(ctx, l.own.staged, columns, rows.Values)
		if err == nil && inserted != b.rows {
			return fmt.Errorf("INSERT took %d of the batch's %d rows, so it will be tried again", inserted, b.rows)
		}
		return err
	}
	var copied int64
	err := l.session.Each(ctx, func(row snowflake.Row) error {
		if row.Has("rows_loaded") { // with no file, the only column is a status
			copied += row.Int("rows_loaded")
		}
		return nil
	}, fmt.Sprintf("COPY INTO %s FROM @%s/%s FILE_FORMAT = (%s) ON_ERROR = ABORT_STATEMENT",
		l.own.staged, l.run.Env.Snowflake.Stage, b.folder, flatten.FileFormat))
	if err == nil && copied != b.rows {
		return fmt.Errorf("COPY loaded %d of the %d rows staged, so the batch will be tried again; if this lasts, check that the stage %s points at %s",
			copied, b.rows, l.run.Env.Snowflake.Stage.Display(), l.run.Env.StageLocation())
	}
	return err
}

// release takes out of quarantine what is being tried again, by a replay or by
// another upload. What fails again is put back later in the transaction.
func (l *loader) release(ctx context.Context, b *batch) (err error) {
	tried := b.having(StatusLoaded, StatusRepeat, StatusQuarantined)
	if tried[0].replay != nil {
		b.released, err = l.session.Exec(ctx, l.releaseReplayedSQL())
		if err == nil && b.released != int64(len(tried)) {
			err = errors.New("the quarantine changed during the replay, so this batch was undone: replay again")
		}
		return err
	}
	if !slices.ContainsFunc(tried, func(f *file) bool { return slices.Contains(l.state.Refused, f.contentID()) }) {
		return nil
	}
	b.released, err = l.session.Exec(ctx, l.releaseUploadedSQL())
	return err
}

// enter adds the files to the ledger, and marks those that it already had to be skipped.
func (l *loader) enter(ctx context.Context, b *batch) error {
	fresh := int64(len(slices.DeleteFunc(b.having(StatusLoaded), (*file).isRecord)))
	if fresh == 0 {
		return nil
	}
	entered, err := l.session.Exec(ctx, l.enterSQL(), l.Name, b.id, b.at)
	if err != nil || entered == fresh {
		return err
	}
	err = l.session.Each(ctx, func(row snowflake.Row) error {
		f := b.files[row.Int("FILE_INDEX")]
		if f.skip {
			return nil
		}
		f.skip, f.status, entered = true, StatusRepeat, entered+1
		version := row.Text("VERSION_ID")
		if slices.ContainsFunc(f.settledVersions(), func(o Object) bool { return o.pinned() && o.Version == version }) {
			// This very upload was loaded, by a run that died afterwards or that got to it first.
			f.status = StatusLoaded
			f.outcome.Rows, f.outcome.Bad, f.outcome.Unmapped = row.Int("RECORDS"), row.Int("QUARANTINED"), row.Int("UNMAPPED")
		}
		return nil
	}, l.enteredBeforeSQL(), b.id)
	if err == nil && entered != fresh {
		return fmt.Errorf("the ledger accounts for %d of the batch's %d files", entered, fresh)
	}
	return err
}

// kept tells which staged rows to insert: as a condition, and as counts of good and bad records.
func (b *batch) kept() (condition string, good, bad int64) {
	var skipped []string
	for i, f := range b.files {
		switch {
		case f.skip:
			skipped = append(skipped, strconv.Itoa(i))
		case f.status == StatusQuarantined:
			bad++
		case f.status == StatusLoaded:
			good, bad = good+f.outcome.Rows, bad+f.outcome.Bad
		}
	}
	if len(skipped) > 0 {
		condition = fmt.Sprintf(" AND s.%s NOT IN (%s)", field(flatten.FieldFile), sqltext.List(skipped, sqltext.Literal))
	}
	return condition, good, bad
}

// rejectedRows is a table's refusal of a value. A COPY that cannot reach the stage fails with a code
// of the same class, but that is an outage.
type rejectedRows struct{ error }

func (l *loader) insertRows(ctx context.Context, b *batch) error {
	condition, want, _ := b.kept()
	if want == 0 {
		return nil
	}
	b.inserted = map[string]int64{}
	var total int64
	for _, table := range b.staged.Tables {
		statement := l.insertRowsSQL(table, condition, b.at)
		if b.layout != nil {
			statement = l.insertCopiedSQL(b.layout, condition, b.at)
		}
		inserted, err := l.session.Exec(ctx, statement)
		if failure, ok := errors.AsType[*snowflake.Error](err); ok && failure.Code/100_000 == 1 {
			return rejectedRows{failure}
		} else if err != nil {
			return fmt.Errorf("insert into %s: %w", l.tableName(table.Name).Display(), err)
		}
		b.inserted[table.Name], total = inserted, total+inserted
	}
	if total > want || total < want && l.Key == "" {
		return fmt.Errorf("%d rows were inserted for %d records, so the batch was undone", total, want)
	}
	return nil
}

func (l *loader) insertQuarantine(ctx context.Context, b *batch) error {
	condition, _, want := b.kept()
	if want == 0 {
		return nil
	}
	inserted, err := l.session.Exec(ctx, l.insertQuarantineSQL(condition), l.Name, b.id)
	if err == nil && inserted != want {
		return fmt.Errorf("%d rows were quarantined for %d bad records, so the batch was undone", inserted, want)
	}
	return err
}
