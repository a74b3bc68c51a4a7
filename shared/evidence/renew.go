package evidence

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// renewal writes whole periods of a table's evidence anew: from the table, or from their own files.
type renewal struct {
	*Guard
	session *snowflake.Session
}

// survey begins the evidence of a table that already has rows.
func (r renewal) survey(ctx context.Context, subject Subject) error {
	if err := r.describe(ctx, r.session); err != nil {
		return err
	}
	if r.table.columns == nil {
		r.wanted = false // the archiver makes it again when its view is next read
		return nil
	}
	if !hasColumn(r.table.columns, subject.Time) {
		return fmt.Errorf("%s has no column %s", r.name.Display(), subject.Time.Display())
	}
	if err := r.ownChange(ctx, r.session); err != nil {
		return err
	}
	days, err := r.countRows(ctx, subject.Time.String(), true, "TRUE")
	if err != nil {
		return err
	}
	var rows int64
	for _, count := range days {
		rows += count
	}
	daily, backlog := rows > sliceRows, slices.Collect(maps.Keys(days))
	if r.sealed.Begun() {
		daily = r.sealed.Shape.Daily // or the old files' periods would overlap the new ones
	}
	for i, day := range backlog {
		if !daily && day != chain.Undated {
			backlog[i] = day[:len("2006-01")]
		}
	}
	r.watch.Rows = &rows
	return r.begin(ctx, subject, daily, backlog)
}

func (r renewal) countRows(ctx context.Context, at string, daily bool, condition string) (map[chain.Period]int64, error) {
	counts := map[chain.Period]int64{}
	err := r.session.Each(ctx, func(row snowflake.Row) error {
		counts[chain.Period(row.Text("PERIOD"))] = row.Int("N")
		return nil
	}, sqltext.Fill(`
		SELECT {period} AS PERIOD, COUNT(*) AS N
		FROM {table}
		WHERE {condition}
		GROUP BY 1`, sqltext.Parts{"period": periodOf(at, daily), "table": r.table.relation(), "condition": condition}))
	if err != nil {
		return nil, fmt.Errorf("count the rows of %s: %w", r.name.Display(), err)
	}
	return counts, nil
}

// catchUp seals the exempt periods from the table, oldest first, in place of any files that they have.
func (r renewal) catchUp(ctx context.Context) error {
	if !r.active() || len(r.exempt()) == 0 {
		return nil
	}
	if r.table.columns == nil {
		if err := r.describe(ctx, r.session); err != nil {
			return err
		}
	}
	s := r.shape()
	var rows map[chain.Period]int64
	if r.watch.Rows == nil || *r.watch.Rows > sliceRows {
		var err error
		if rows, err = r.countRows(ctx, r.time(s), s.Daily, r.isExempt(s)); err != nil {
			return err
		}
	}
	for len(r.exempt()) > 0 {
		if r.sealer.OutOfTime() {
			return ErrOutOfTime
		}
		if err := r.renew(ctx, s, firstPeriods(r.exempt(), rows)); err != nil {
			return err
		}
	}
	return nil
}

func (r renewal) renew(ctx context.Context, s shape, periods []chain.Period) error {
	lines := sqltext.Fill("SELECT {line} AS LINE FROM {table} WHERE {inPeriods}",
		sqltext.Parts{"line": s.encode(r.table.columns), "table": r.table.relation(), "inPeriods": inPeriods(r.time(s), periods)})
	files, err := r.sealer.transfer.unload(ctx, r.session, r.name, s, lines)
	if err != nil {
		return err
	}
	if len(without(periods, r.sealed.Backlog)) > 0 {
		// These rows are believed only because nobody else has written since they were committed.
		token, err := r.readToken(ctx, r.session)
		if err != nil {
			return err
		}
		if r.Notice(token) {
			r.stumble()
			return nil
		}
	}
	return r.replace(ctx, r.withShape(chain.Change{Reason: chain.Sealed}, s), periods, files)
}

// replace makes some files the only ones of their periods.
func (r renewal) replace(ctx context.Context, change chain.Change, periods []chain.Period, files []unloaded) error {
	change.Files = filesOf(files)
	change.Dropped = keysOf(r.sealed.FilesOf(func(p chain.Period) bool { return slices.Contains(periods, p) }))
	change.Renewed = periods
	return r.record(ctx, change)
}

// rewrite leaves stale periods only the newest version of each row that is left. It reads the files and not the table.
func (r renewal) rewrite(ctx context.Context) error {
	rows := map[chain.Period]int64{}
	for _, file := range r.sealed.Files {
		rows[file.Period] += file.Rows
	}
	for r.active() && len(r.rewritable()) > 0 {
		if r.sealer.OutOfTime() {
			return ErrOutOfTime
		}
		s, periods := shape{r.sealed.Shape}, firstPeriods(r.rewritable(), rows)
		lines, err := r.loadLines(ctx, r.session, func(p chain.Period) bool { return slices.Contains(periods, p) })
		if err != nil {
			return err
		}
		files, err := r.sealer.transfer.unload(ctx, r.session, r.name, s, "SELECT LINE FROM ("+r.newest(s, lines)+")")
		if err != nil {
			return err
		}
		if err := r.replace(ctx, chain.Change{Reason: chain.Rewrote}, periods, files); err != nil {
			return err
		}
	}
	return nil
}
