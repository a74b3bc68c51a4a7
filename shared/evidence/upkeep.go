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

// Wants reports whether Upkeep has anything to do. identified says that each of the table's rows has its id.
func (g *Guard) Wants(identified bool) bool {
	g.wanted = g.sealer.run.Env.Seals() && (identified || g.active()) && g.due()
	return g.wanted
}

func (g *Guard) due() bool {
	return !g.active() || g.watch.Untold || len(g.exempt()) > 0 || g.reviewDue() || len(g.rewritable()) > 0
}

// Upkeep does what is too long for a batch's transaction: it seals a table's past, compares, and rewrites stale files.
// It goes in slices for as long as the time allows. A failure is kept for the report.
func (g *Guard) Upkeep(ctx context.Context, session *snowflake.Session, subject Subject) {
	g.attempt(func() error {
		if !g.active() {
			if err := g.survey(ctx, session, subject); err != nil {
				return err
			}
		}
		return g.catchUp(ctx, session)
	})
	if g.reviewDue() && !g.unsettled {
		g.reviewIfAble(ctx, session)
	}
	g.attempt(func() error { return g.rewrite(ctx, session) })
}

func (g *Guard) reviewDue() bool {
	quarterly := g.sinceCompared() >= quarter && len(g.sealed.Files) > 0
	return g.active() && (g.watch.Doubted || quarterly || g.watch.Comparison.Next != "")
}

// reviewIfAble compares a table in doubt even after sealing has failed, since reading the evidence may still work.
func (g *Guard) reviewIfAble(ctx context.Context, session *snowflake.Session) {
	review := func() error {
		if g.sinceCompared() >= quarter && g.sealed.Shape.Lasting {
			if err := g.purge(ctx); err != nil {
				return err
			}
		}
		return g.review(ctx, session)
	}
	if g.watch.Doubted {
		g.keepFailure(review())
	} else {
		g.attempt(review)
	}
}

// survey begins the evidence of a table that already has rows.
func (g *Guard) survey(ctx context.Context, session *snowflake.Session, subject Subject) error {
	if err := g.describe(ctx, session); err != nil {
		return err
	}
	if g.table.columns == nil {
		g.wanted = false // the archiver makes it again when its view is next read
		return nil
	}
	if !hasColumn(g.table.columns, subject.Time) {
		return fmt.Errorf("%s has no column %s", g.name.Display(), subject.Time.Display())
	}
	if err := g.ownChange(ctx, session); err != nil {
		return err
	}
	days, err := g.countRows(ctx, session, subject.Time.String(), true, "TRUE")
	if err != nil {
		return err
	}
	var rows int64
	for _, count := range days {
		rows += count
	}
	daily, backlog := rows > sliceRows, slices.Collect(maps.Keys(days))
	if g.sealed.Begun() {
		daily = g.sealed.Shape.Daily // or the old files' periods would overlap the new ones
	}
	for i, day := range backlog {
		if !daily && day != chain.Undated {
			backlog[i] = day[:len("2006-01")]
		}
	}
	g.watch.Rows = &rows
	return g.begin(ctx, subject, daily, backlog)
}

func (g *Guard) countRows(ctx context.Context, session *snowflake.Session, at string, daily bool, condition string) (map[chain.Period]int64, error) {
	counts := map[chain.Period]int64{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		counts[chain.Period(row.Text("PERIOD"))] = row.Int("N")
		return nil
	}, sqltext.Fill(`
		SELECT {period} AS PERIOD, COUNT(*) AS N
		FROM {table}
		WHERE {condition}
		GROUP BY 1`, sqltext.Parts{"period": periodOf(at, daily), "table": g.table.relation(), "condition": condition}))
	if err != nil {
		return nil, fmt.Errorf("count the rows of %s: %w", g.name.Display(), err)
	}
	return counts, nil
}

// catchUp seals the exempt periods from the table, oldest first, in place of any files that they have.
func (g *Guard) catchUp(ctx context.Context, session *snowflake.Session) error {
	if !g.active() || len(g.exempt()) == 0 {
		return nil
	}
	if g.table.columns == nil {
		if err := g.describe(ctx, session); err != nil {
			return err
		}
	}
	s := g.shape()
	var rows map[chain.Period]int64
	if g.watch.Rows == nil || *g.watch.Rows > sliceRows {
		var err error
		if rows, err = g.countRows(ctx, session, g.time(s), s.Daily, g.isExempt(s)); err != nil {
			return err
		}
	}
	for len(g.exempt()) > 0 {
		if g.sealer.OutOfTime() {
			return ErrOutOfTime
		}
		if err := g.renew(ctx, session, s, firstPeriods(g.exempt(), rows)); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) renew(ctx context.Context, session *snowflake.Session, s shape, periods []chain.Period) error {
	lines := sqltext.Fill("SELECT {line} AS LINE FROM {table} WHERE {inPeriods}",
		sqltext.Parts{"line": s.encode(g.table.columns), "table": g.table.relation(), "inPeriods": inPeriods(g.time(s), periods)})
	files, err := g.sealer.transfer.unload(ctx, session, g.name, s, lines)
	if err != nil {
		return err
	}
	if len(without(periods, g.sealed.Backlog)) > 0 {
		// These rows are believed only because nobody else has written since they were committed.
		token, err := g.readToken(ctx, session)
		if err != nil {
			return err
		}
		if g.Notice(token) {
			g.stumble()
			return nil
		}
	}
	return g.replace(ctx, g.withShape(chain.Change{Reason: chain.Sealed}, s), periods, files)
}

// replace makes some files the only ones of their periods.
func (g *Guard) replace(ctx context.Context, change chain.Change, periods []chain.Period, files []unloaded) error {
	change.Files = filesOf(files)
	change.Dropped = keysOf(g.sealed.FilesOf(func(p chain.Period) bool { return slices.Contains(periods, p) }))
	change.Renewed = periods
	return g.record(ctx, change)
}

// rewritable lists the stale periods that can be rewritten from their own files. A legal hold keeps every line.
func (g *Guard) rewritable() []chain.Period {
	if g.sealer.run.Env.Archive.Hold != "" {
		return nil
	}
	return without(g.sealed.Stale, chain.Union(g.sealed.Backlog, g.sealed.Unsealed))
}

// rewrite leaves stale periods only the newest version of each row that is left. It reads the files and not the table.
func (g *Guard) rewrite(ctx context.Context, session *snowflake.Session) error {
	rows := map[chain.Period]int64{}
	for _, file := range g.sealed.Files {
		rows[file.Period] += file.Rows
	}
	for g.active() && len(g.rewritable()) > 0 {
		if g.sealer.OutOfTime() {
			return ErrOutOfTime
		}
		s, periods := shape{g.sealed.Shape}, firstPeriods(g.rewritable(), rows)
		lines, err := g.loadLines(ctx, session, func(p chain.Period) bool { return slices.Contains(periods, p) })
		if err != nil {
			return err
		}
		files, err := g.sealer.transfer.unload(ctx, session, g.name, s, "SELECT LINE FROM ("+g.newest(s, lines)+")")
		if err != nil {
			return err
		}
		if err := g.replace(ctx, chain.Change{Reason: chain.Rewrote}, periods, files); err != nil {
			return err
		}
	}
	return nil
}

// purge has the files rewritten that hold rows which keep has deleted.
func (g *Guard) purge(ctx context.Context) error {
	if !g.watch.HoldsExpired {
		return nil
	}
	change := chain.Change{Reason: chain.Purge}
	for _, expiry := range g.sealed.Expiries {
		change.Stale = chain.Union(change.Stale, g.periodsBefore(expiry))
	}
	if len(change.Stale) > 0 {
		if err := g.record(ctx, change); err != nil {
			return err
		}
	}
	g.watch.HoldsExpired = false
	return nil
}

// periodsBefore lists the periods that have files and begin before an expiry's time.
func (g *Guard) periodsBefore(expiry chain.Expiry) []chain.Period {
	return chain.PeriodsOf(g.sealed.FilesOf(func(p chain.Period) bool {
		undatedCanExpire := expiry.Column != g.sealed.Shape.Time
		return p.Meets(dated.From, expiry.Before) && (p != chain.Undated || undatedCanExpire)
	}))
}
