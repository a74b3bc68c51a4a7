package quality

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

// A visit is one table's part in a run: the rules that are due, and what came of them.
type visit struct {
	*table
	due []*rule
	inspection
	// outcomes is nil if the run did not reach the table.
	outcomes []outcome
	// points are the new rows of SERIES, by series.
	points map[string][]newPoint
}

// waitingSince is when the table's due rules last ran.
func (v *visit) waitingSince() time.Time {
	if len(v.due) == 0 {
		return time.Time{}
	}
	return v.memory.Rules[v.due[0].id].Checked
}

// inspection is what is known of a table's rules before any is measured.
type inspection struct {
	// faults says why a rule cannot be measured.
	faults map[*rule]error
	// attached says what each native rule is attached as, by its id.
	attached map[string]native.Attachment
	// leftover says why a DMF that no rule wants is still attached.
	leftover error
}

// inspect reads the table's columns, and finds the rules that do not fit them.
func inspect(ctx context.Context, session *snowflake.Session, t *table) inspection {
	t.describe(ctx, session)
	faults := map[*rule]error{}
	for _, r := range t.rules {
		faults[r] = t.checkColumns(r)
	}
	return inspection{faults: faults}
}

// maxSessions is how many statements a warehouse runs at once by default. Filling it keeps it awake for less long.
const maxSessions = 8

// eachTable works on the tables side by side. It fails only when no session can be had.
func eachTable(ctx context.Context, pool *snowflake.Pool, visits []*visit, work func(context.Context, *snowflake.Session, *visit)) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(maxSessions)
	for _, v := range visits {
		group.Go(func() error {
			if err := failed.Err(); err != nil { // a refused sign-in, repeated, would lock the user out
				return err
			}
			return pool.With(ctx, func(session *snowflake.Session) error {
				work(snowflake.WithItem(ctx, v.label), session, v)
				return nil
			})
		})
	}
	return group.Wait()
}
