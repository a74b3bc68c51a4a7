// Package audit answers auditors' questions from the archive, and watches the rows that
// arrive in it. Every table of an answer is the result of one query, which can be printed
// instead of run, and every answer says what it covers and why it may be incomplete.
package audit

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
	"firn/shared/snowflake"
)

// Question is what Reads, Writes, User, Logins, Grants, Tag, Exports, Spend and Review return.
type Question struct {
	name, subject string
	write         func(*inquiry)
}

// Options says how to answer.
type Options struct {
	Period ledger.Period
	// Each lists statements or logins one by one, where they would be summed up.
	Each bool
	// Live adds the logins and queries that the archive does not have yet.
	Live bool
	// Origin narrows the logins and queries of User and Logins.
	Origin Origin
	// Limit is the most rows that a section may have. Zero means all.
	Limit int
	// SQLOnly writes each section's query and does not run it.
	SQLOnly bool
}

// Answer is what the archive says to a question.
type Answer struct {
	Question, Subject string
	// Coverage is the period that the answer speaks for, and the reasons why it may lack rows.
	ledger.Coverage
	// Notes help to read the answer. They do not make it incomplete.
	Notes    []string
	Sections []Section
}

// Section is one table of an answer.
type Section struct {
	Name, Title, SQL string
	// Unasked, if set, says why the section is empty whatever the archive holds.
	Unasked string
	snowflake.Table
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
	answer := q.answer
	answer.Question, answer.Subject = question.name, question.subject
	question.write(q)
	coverage := fetch(q.db, func(ctx context.Context, r lineage.Reader) (ledger.Coverage, error) {
		return r.Coverage(ctx, q.period.Period, answer.needed...)
	})
	if q.db.err != nil {
		return nil, q.db.err
	}
	answer.cover(coverage, q.period)
	answer.noteLatency(q.archive)
	if options.SQLOnly {
		return &answer.Answer, q.db.err
	}
	if err := answer.run(q.db, options.Limit); err != nil {
		return nil, err
	}
	hasRows := func(s Section) bool { return len(s.Rows) > 0 }
	if answer.ifEmpty != nil && !slices.ContainsFunc(answer.Sections, hasRows) {
		answer.ifEmpty()
	}
	return &answer.Answer, q.db.err
}
