// Package audit answers auditors' questions from the archive, and watches the rows that
// arrive in it. Every table of an answer is the result of one query, which can be printed
// instead of run, and every answer says what it covers and why it may be incomplete.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Question is what Reads, Writes, User, Logins, Grants, Tag, Exports and Spend return.
type Question struct {
	name, subject string
	write         func(*inquiry)
}

// Options says how to answer.
type Options struct {
	Period lineage.Period
	// Each lists statements or logins one by one, where they would be summed up.
	Each bool
	// Live adds the logins and queries that the archive does not have yet.
	Live bool
	// Limit is the most rows that a section may have. Zero means all.
	Limit int
	// SQLOnly writes each section's query and does not run it.
	SQLOnly bool
}

// Answer is what the archive says to a question.
type Answer struct {
	Question, Subject string
	// Coverage is the period that the answer speaks for, and the reasons why it may lack rows.
	lineage.Coverage
	// Notes help to read the answer. They do not make it incomplete.
	Notes    []string
	Sections []Section
}

// Section is one table of an answer.
type Section struct {
	Name, Title, SQL string
	snowflake.Table
}

// Header names the section's columns.
func (s Section) Header() []string {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = string(column.Name)
	}
	return names
}

// Records yields each row as text, by column. NULL is the empty text.
func (s Section) Records() iter.Seq[map[string]string] {
	return func(yield func(map[string]string) bool) {
		for _, row := range s.Rows {
			record := make(map[string]string, len(row))
			for i, cell := range row {
				if cell != nil {
					record[string(s.Columns[i].Name)] = fmt.Sprint(cell)
				}
			}
			if !yield(record) {
				return
			}
		}
	}
}

// Section returns the section of that name, or an empty one.
func (a *Answer) Section(name string) Section {
	if i := slices.IndexFunc(a.Sections, func(s Section) bool { return s.Name == name }); i >= 0 {
		return a.Sections[i]
	}
	return Section{}
}

// Ask answers a question. A view or column that the archive lacks is no error, but a
// reason in Incomplete.
func Ask(ctx context.Context, from lineage.Reader, question Question, options Options) (*Answer, error) {
	q := newInquiry(ctx, from, options)
	answer := &q.answer
	answer.Question, answer.Subject = question.name, question.subject
	question.write(q)
	if q.err != nil {
		return nil, q.err
	}
	coverage, err := from.Coverage(ctx, q.Period, q.needed...)
	if err != nil {
		return nil, err
	}
	doubts := answer.Incomplete
	answer.Coverage = coverage
	if q.reachesBack {
		answer.From, answer.Through = q.opening(), cmp.Or(coverage.Through, q.instant())
	}
	for _, reason := range doubts {
		q.doubt("%s", reason)
	}
	q.noteLatency()
	for i := 0; i < len(answer.Sections) && !options.SQLOnly; i++ {
		if err := q.fill(&answer.Sections[i]); err != nil {
			return nil, err
		}
	}
	if q.ifEmpty != nil && !options.SQLOnly && len(answer.Sections[0].Rows) == 0 {
		q.ifEmpty()
	}
	return answer, q.err
}

// inquiry is a question on its way to becoming SQL. Its first error sticks, and ends it.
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
	// ledger holds each archive table's runs, once it has been read.
	ledger map[string]runs
	// reachesBack is set if the rows' own dates answer for a time before the archive began.
	reachesBack bool
	// ifEmpty, if set, looks for reasons that matter only when the first section has no rows.
	ifEmpty func()
	// batches, if set, narrows views to the rows that are new.
	batches map[sqltext.Ident]batchRange
}

func newInquiry(ctx context.Context, from lineage.Reader, options Options) *inquiry {
	return &inquiry{Reader: from, Options: options, ctx: ctx, answer: Answer{Notes: []string{}}, columns: map[sqltext.Ident][]sqltext.Column{}}
}

func (q *inquiry) section(name, title, query string) {
	q.answer.Sections = append(q.answer.Sections, Section{Name: name, Title: title, SQL: query})
}

func (q *inquiry) doubt(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(q.answer.Incomplete, reason) {
		q.answer.Incomplete = append(q.answer.Incomplete, reason)
	}
}

func (q *inquiry) note(format string, args ...any) {
	q.answer.Notes = append(q.answer.Notes, fmt.Sprintf(format, args...))
}

// each runs a query that the question needs before it can be written.
func (q *inquiry) each(query string, visit func(snowflake.Row)) {
	if q.err == nil {
		q.err = q.Session.Each(q.ctx, func(row snowflake.Row) error { visit(row); return nil }, query)
	}
}

// noteLatency tells of the time at the end of the period, whose rows may be yet to come.
func (q *inquiry) noteLatency() {
	var latency time.Duration
	for _, name := range q.needed {
		view, _ := q.view(name)
		latency = max(latency, view.Latency)
	}
	switch through := q.answer.Through; {
	case through.IsZero() && len(q.answer.Incomplete) == 0:
		q.doubt("the period starts after the archiver's last run")
	case !through.IsZero() && latency > 0 && q.runs(q.needed[0]).last.Sub(through) < latency:
		q.note("Snowflake publishes rows up to %s late, so the end of that may still grow.", config.Duration{Duration: latency})
	}
}

func (q *inquiry) fill(section *Section) (err error) {
	query := section.SQL
	if q.Limit > 0 {
		query += fmt.Sprintf("\nLIMIT %d", q.Limit+1)
	}
	if section.Table, err = q.Session.Query(q.ctx, query); err != nil {
		return fmt.Errorf("find the %s: %w", strings.ToLower(section.Title), err)
	}
	if q.Limit > 0 && len(section.Rows) > q.Limit {
		section.Rows = section.Rows[:q.Limit]
		q.doubt("%s has more than the %d rows that are shown: narrow the period, or raise --limit", section.Name, q.Limit)
	}
	return nil
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
