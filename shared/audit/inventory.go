package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// inventory says which views and columns the archive has, and since when.
type inventory struct {
	db  *querier
	env *config.Env
	// summaries is nil until the ledger has been read.
	summaries map[sqltext.Name]ledger.Summary
}

// view returns a view's settings, which are zero if it is not to be archived.
func (in *inventory) view(name sqltext.Ident) config.View {
	view, _ := in.env.Archive.View(name)
	return view
}

// derived names one of lineage's tables, which cost far less to read than ACCESS_HISTORY.
func (in *inventory) derived(table sqltext.Ident) sqltext.Name {
	return in.env.Schema("LINEAGE").With(table)
}

// archived reports whether a view has a table that firn keeps.
func (in *inventory) archived(name sqltext.Ident) bool { return in.has(name, "_BATCH") }

// has reports whether the archive has a column.
func (in *inventory) has(name, column sqltext.Ident) bool {
	columns := fetch(in.db, func(ctx context.Context, r lineage.Reader) ([]sqltext.Column, error) { return r.Columns(ctx, name) })
	return slices.ContainsFunc(columns, func(c sqltext.Column) bool { return c.Name == column })
}

// keeps reports whether new rows have a column too. One that was excluded later on is NULL in those.
func (in *inventory) keeps(name, column sqltext.Ident) bool {
	return in.has(name, column) && !slices.Contains(in.view(name).Exclude, column)
}

// require fails a watch that would find nothing because a column is not archived.
func (in *inventory) require(view sqltext.Ident, columns ...sqltext.Ident) {
	for _, column := range columns {
		if !in.keeps(view, column) && in.db.err == nil {
			in.db.err = fmt.Errorf("the column %s of %s is not archived", column.Display(), view.Display())
		}
	}
}

// summary is what the ledger says of a view. The ledger is read when it is first needed.
func (in *inventory) summary(name sqltext.Ident) ledger.Summary {
	if in.summaries == nil && in.archived(name) {
		holdings := fetch(in.db, func(ctx context.Context, r lineage.Reader) (ledger.Holdings, error) { return r.Holdings(ctx) })
		in.summaries = holdings.Summaries
	}
	return in.summaries[in.view(name).Table]
}

// runBefore returns the start of the last day, before a run's own, on which a state view was read.
// What the run found changed had changed since then.
func (in *inventory) runBefore(view sqltext.Ident, run time.Time) time.Time {
	before := in.summary(view).FirstThrough.Truncate(config.Day)
	days := fetch(in.db, func(ctx context.Context, r lineage.Reader) (map[sqltext.Name][]time.Time, error) {
		return ledger.Of(r.Env).SnapshotDays(ctx, r.Session)
	})
	for _, taken := range days[in.view(view).Table] {
		if taken.After(before) && taken.Before(run.Truncate(config.Day)) {
			before = taken
		}
	}
	return before
}

// loginsKnownSince is SQL for the time from which the archive would have a user's logins. It is NULL if that is not known.
func (in *inventory) loginsKnownSince(createdOn string) string {
	since := in.summary(loginHistory.view).Since
	if since.IsZero() {
		return "NULL::TIMESTAMP_LTZ"
	}
	return "GREATEST(" + createdOn + ", " + sqltext.Literal(since) + ")"
}
