package lineage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// TaskName names the derivation's lease and run record.
const TaskName = string(config.Archiver) + "/lineage"

// stepRows is how many rows of ACCESS_HISTORY one commit takes on.
const stepRows = 250_000

// State is the derivation's part of its run record.
type State struct {
	// Unfinished is set when time ran out, so that the next tick goes on.
	Unfinished bool `json:"unfinished,omitempty"`
}

var (
	errOutOfTime = errors.New("time ran out; the next tick or `firn archive` goes on from there")
	errOvertaken = errors.New("another run derived the same rows meanwhile, so this one's step was rolled back")
)

// Derive brings the edges up to date with the archive. awake says that the
// archiver has just used the warehouse. Otherwise it connects only to finish what
// time cut short: even after a failure it waits for the archiver's next run.
func Derive(ctx context.Context, run *job.Run, awake bool) error {
	if !slices.ContainsFunc(run.Env.Archive.Views, hasEdges) {
		return nil
	}
	var unfinished error
	_, err := job.Task[State]{
		Name: TaskName,
		Now:  awake,
		Next: func(record *job.Record[State]) (next time.Time) {
			if record.State.Unfinished {
				return record.Started
			}
			return next
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[State]) error {
			err := deriveAll(snowflake.WithItem(ctx, "lineage"), run)
			record.State.Unfinished = errors.Is(err, errOutOfTime) || err != nil && ctx.Err() != nil
			if errors.Is(err, errOutOfTime) {
				unfinished = &job.FailedError{Err: err}
				return nil
			}
			return err
		},
	}.Do(ctx, run)
	return errors.Join(err, unfinished)
}

// deriver works on one archive table for one run.
type deriver struct {
	*snowflake.Session
	tables
	env      *config.Env
	view     config.View
	archived ledger.Summary
	now      time.Time
}

func deriveAll(ctx context.Context, run *job.Run) error {
	session, err := run.Connect(ctx)
	if err != nil {
		return err
	}
	t := tablesOf(run.Env)
	if err := session.Migrate(ctx, migrations(run.Env)); err != nil {
		return err
	}
	summaries, err := ledger.Of(run.Env).Summaries(ctx, session)
	if err != nil {
		return err
	}
	steps, err := t.readSteps(ctx, session)
	if err != nil {
		return fmt.Errorf("read %s: %w", t.progress.Display(), err)
	}
	var failures error
	for _, name := range []sqltext.Ident{objectDependencies, accessHistory} {
		view, _ := run.Env.Archive.View(name)
		archived, ok := summaries[view.Table]
		if !ok || !session.Usable() {
			continue
		}
		d := deriver{Session: session, tables: t, env: run.Env, view: view, archived: archived, now: run.Now()}
		err := d.catchUp(ctx, steps[view.Table.Display()])
		if err == nil {
			err = d.expire(ctx)
		}
		if err != nil && (failures == nil || !errors.Is(err, errOutOfTime)) {
			failures = errors.Join(failures, fmt.Errorf("derive edges from %s: %w", view.Table.Display(), err))
		}
	}
	return failures
}

func (d deriver) catchUp(ctx context.Context, last step) error {
	news := d.archived.Changes(last.derived())
	if news.Done() {
		return nil
	}
	columns, err := d.Describe(ctx, d.view.Table)
	if err != nil {
		return err
	}
	sizes, err := d.sizes(ctx, news)
	if err != nil {
		return err
	}
	statements := d.accessSQL
	limit := int64(stepRows)
	if d.view.Name == objectDependencies {
		statements = d.dependencySQL
		limit = math.MaxInt32
	}
	var took time.Duration
	for _, s := range plan(last, news.Through, sizes, limit) {
		if job.TimeLeft(ctx) < 2*took {
			return errOutOfTime
		}
		began := time.Now()
		prepare, writes := statements(s, columns)
		if err := d.commit(ctx, s, prepare, writes); err != nil {
			return err
		}
		took = time.Since(began)
	}
	return nil
}

// sizes counts the rows to derive, by batch.
func (d deriver) sizes(ctx context.Context, news ledger.Cursor) ([]batchSize, error) {
	query := sqltext.Fill(`
		SELECT COALESCE(_LAST_BATCH, 0) AS BATCH, COUNT(*) AS SIZE
		FROM {archive}
		WHERE {changed}
		GROUP BY 1
		ORDER BY 1`, sqltext.Parts{"archive": d.view.Table, "changed": news.Changed()})
	return snowflake.Collect(ctx, d.Session, func(row snowflake.Row) batchSize {
		return batchSize{batch: row.Int("BATCH"), rows: row.Int("SIZE")}
	}, query)
}

// commit writes a step's edges with its row of progress. The lease is the mutex.
// As a second defence that row comes last, and is refused if its step is taken.
func (d deriver) commit(ctx context.Context, s step, prepare, writes []string) error {
	if err := d.send(ctx, prepare); err != nil {
		return err
	}
	return d.Transact(ctx, func() error {
		if err := d.send(ctx, writes); err != nil {
			return err
		}
		insert := sqltext.Fill(`
			INSERT INTO {progress} (TABLE_NAME, STEP, AFTER_BATCH, THROUGH_BATCH, PART, PARTS, ROWS_READ, RUN_AT)
			SELECT ?, ?, ?, ?, ?, ?, ?, ?::TIMESTAMP_LTZ
			FROM (SELECT COUNT(*) AS TAKEN FROM {progress} WHERE TABLE_NAME = ? AND STEP >= ?)
			WHERE TAKEN = 0`, sqltext.Parts{"progress": d.progress})
		table := d.view.Table.Display()
		added, err := d.Exec(ctx, insert, table, s.number, s.After, s.Through, s.part, s.parts, s.rows, d.now, table, s.number)
		if err == nil && added == 0 {
			return errOvertaken
		}
		return err
	})
}

func (d deriver) send(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if _, err := d.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// expire applies the keep of ACCESS_HISTORY to READS, since that table names people.
func (d deriver) expire(ctx context.Context) error {
	if d.view.Name != accessHistory || d.view.Keep.Duration == 0 || d.archived.Since.IsZero() {
		return nil
	}
	_, err := d.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE LAST_SEEN < ?::TIMESTAMP_LTZ", d.reads), d.archived.Since)
	return err
}
