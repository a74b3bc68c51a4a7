package audit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// inquiry is a question on its way to becoming SQL. After its first error it sends nothing more.
type inquiry struct {
	lineage.Reader
	Options
	ctx    context.Context
	err    error
	answer Answer

	// needed lists the views whose coverage is the answer's.
	needed []sqltext.Ident
	// columns holds those of each archive table that was looked at; none if it is absent.
	columns map[sqltext.Ident][]sqltext.Column
	// summaries is nil until the ledger has been read.
	summaries map[sqltext.Name]ledger.Summary
	// known is nil until the names of objects have been read.
	known *lineage.Names
	// reachesBack is set if the rows' own dates answer for a time before the archive began.
	reachesBack bool
	// ifEmpty, if set, looks for reasons that matter only when no section has a row.
	ifEmpty func()
	// batches, if set, narrows views to the rows that are new.
	batches map[sqltext.Ident]ledger.Cursor
}

func newInquiry(ctx context.Context, from lineage.Reader, options Options) *inquiry {
	return &inquiry{
		Reader: from, Options: options, ctx: ctx,
		answer: Answer{Notes: []string{}}, columns: map[sqltext.Ident][]sqltext.Column{},
	}
}

func (q *inquiry) section(name, title, query string) {
	q.answer.Sections = append(q.answer.Sections, Section{Name: name, Title: title, SQL: query})
}

// lacks adds a reason why the answer may be incomplete.
func (q *inquiry) lacks(format string, args ...any) { q.answer.Lacks(format, args...) }

func (q *inquiry) note(format string, args ...any) {
	q.answer.Notes = append(q.answer.Notes, fmt.Sprintf(format, args...))
}

// each runs a query that the question needs before it can be written.
func (q *inquiry) each(query string, visit func(snowflake.Row)) {
	if q.err == nil {
		q.err = q.Session.Each(q.ctx, func(row snowflake.Row) error {
			visit(row)
			return nil
		}, query)
	}
}

// noteLatency tells of the time at the end of the period, whose rows may be yet to come.
func (q *inquiry) noteLatency() {
	var latency time.Duration
	for _, name := range q.needed {
		latency = max(latency, q.view(name).Latency)
	}
	switch through := q.answer.Through; {
	case through.IsZero() && len(q.answer.Incomplete) == 0:
		q.lacks("the period starts after the archiver's last run")
	case !through.IsZero() && latency > 0 && q.summary(q.needed[0]).Through.Sub(through) < latency:
		q.note("Snowflake publishes rows up to %s late, so the end of that may still grow.", config.Duration{Duration: latency})
	}
}

// run gives a section its rows, unless it was made with them.
func (q *inquiry) run(section *Section) (err error) {
	query := section.SQL
	if q.Limit > 0 {
		query += fmt.Sprintf("\nLIMIT %d", q.Limit+1)
	}
	if section.Columns == nil {
		section.Table, err = q.Session.Query(q.ctx, query)
	}
	if err != nil {
		return fmt.Errorf("find the %s: %w", strings.ToLower(section.Title), err)
	}
	if q.Limit > 0 && len(section.Rows) > q.Limit {
		section.Rows = section.Rows[:q.Limit]
		q.lacks("%s has more than the %d rows that are shown: narrow the period, or raise --limit", section.Name, q.Limit)
	}
	return nil
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
