// Package report writes one HTML file that says how an environment is doing and what it holds.
//
// Snowflake sums everything up, so the statements are few and the file stays small however long the
// history is. Words and tables are written here. The page's scripts add only plots and the graph.
package report

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"firn/scripts/health"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/lineage"
)

// Source is what a report is read from.
type Source struct {
	// Reader's Templated lacks a load whose tables could not be listed.
	lineage.Reader
	// Since starts the period, which ends at Now. Zero means all that firn holds.
	Since time.Time
	// Status reads the run records.
	Status func(context.Context) (health.Status, error)
	// Progress is told of each part, before it is read.
	Progress func(what string, done, total int)
}

// Report is what was read. Its JSON is the verdict on each part, without the part's data.
type Report struct {
	Environment string `json:"environment"`
	Account     string `json:"account"`
	// From is zero if nothing has been recorded.
	From    time.Time `json:"from,omitzero"`
	Through time.Time `json:"through"`
	// State is the worst of the parts'.
	State State   `json:"state"`
	Parts []*Part `json:"parts"`
	// Head is that of the evidence's chain. It is zero if nothing is sealed.
	Head chain.Head `json:"head,omitzero"`

	content content
}

// content is what the page shows below the verdicts.
type content struct {
	Jobs     jobs
	Archive  coverage
	Checks   checks
	Loads    loads
	Lineage  graph
	Access   access
	Evidence evidence
}

// Gather reads every part. One that cannot be read says so, and does not stop the others.
func Gather(ctx context.Context, source Source) (*Report, error) {
	r := &Report{Environment: source.Env.Name, Account: source.Env.Snowflake.Account, From: source.Since, Through: source.Now}
	source.Reader = source.Cached()
	readStatus := source.Status
	status := sync.OnceValues(func() (health.Status, error) { return readStatus(ctx) })
	source.Status = func(context.Context) (health.Status, error) { return status() }
	c := &r.content
	steps := []struct {
		part        *Part
		name, title string
		read        func(context.Context, Source) error
	}{
		{&c.Archive.Part, "archive", "Archive", c.Archive.read},
		{&c.Checks.Part, "checks", "Checks", c.Checks.read},
		{&c.Loads.Part, "loads", "Loads", c.Loads.read},
		{&c.Lineage.Part, "lineage", "Lineage", func(ctx context.Context, s Source) error { return c.Lineage.read(ctx, s, c.Checks.Rules) }},
		{&c.Jobs.Part, "jobs", "Jobs", func(ctx context.Context, s Source) error { return c.Jobs.read(ctx, s, c.Checks.State) }},
		{&c.Access.Part, "access", "Access", c.Access.read},
		{&c.Evidence.Part, "evidence", "Evidence", c.Evidence.read},
	}
	for i, step := range steps {
		source.Progress("parts", i, len(steps))
		*step.part = Part{Name: step.name, Title: step.title, Findings: []Finding{}, Incomplete: []string{}}
		err := step.read(ctx, source)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		step.part.conclude(err)
		r.Parts = append(r.Parts, step.part)
		r.State = max(r.State, step.part.State)
		if source.Since.IsZero() {
			r.From = config.Earlier(r.From, step.part.from)
		}
	}
	r.Head = c.Evidence.Head
	if r.State == Unused {
		r.State = Unknown
	}
	return r, nil
}

// Unread returns a part of which something could not be read, or nil.
func (r *Report) Unread() *Part {
	if i := slices.IndexFunc(r.Parts, func(part *Part) bool { return part.Unread }); i >= 0 {
		return r.Parts[i]
	}
	return nil
}

// Table sums the report up for a terminal.
func (r *Report) Table() (header []string, rows [][]any) {
	for _, part := range r.Parts {
		rows = append(rows, []any{part.Title, part.State.Label(), part.Summary})
	}
	return []string{"Part", "State", "Summary"}, rows
}

// Remark is a line of the summary.
type Remark struct {
	Finding
	Part *Part
}

// Remarks lists every finding, and each part's first reason to be incomplete, the worst first.
func (r *Report) Remarks() (remarks []Remark) {
	for _, part := range r.Parts {
		for _, finding := range part.Findings {
			remarks = append(remarks, Remark{finding, part})
		}
		if reasons := part.Incomplete; len(reasons) == 1 {
			remarks = append(remarks, Remark{Finding{Unknown, reasons[0], part.Name}, part})
		} else if len(reasons) > 1 {
			text := fmt.Sprintf("%s (and %s)", reasons[0], counted(len(reasons)-1, "more reason"))
			remarks = append(remarks, Remark{Finding{Unknown, text, part.Name}, part})
		}
	}
	slices.SortStableFunc(remarks, func(a, b Remark) int { return int(b.State - a.State) })
	return remarks
}
