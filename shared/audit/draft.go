package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// draft is an answer whose sections have their queries, but no rows yet.
type draft struct {
	Answer
	// needed lists the views whose coverage is the answer's.
	needed []sqltext.Ident
	// reachesBack is set if the rows' own dates answer for a time before the archive began.
	reachesBack bool
	// ifEmpty, if set, looks for reasons that matter only when no section has a row.
	ifEmpty func()
}

func (d *draft) section(name, title, query string) {
	d.Sections = append(d.Sections, Section{Name: name, Title: title, SQL: query})
}

func (d *draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// cover gives the answer the coverage of the views that it needs, whose reasons come before its own.
func (d *draft) cover(coverage ledger.Coverage, period *timeframe) {
	reasons := d.Incomplete
	d.Coverage = coverage
	if d.reachesBack {
		d.From = period.window().opening
		d.Through = cmp.Or(coverage.Through, period.instant())
	}
	for _, reason := range reasons {
		d.Lacks("%s", reason)
	}
}

// noteLatency tells of the time at the end of the period, whose rows may be yet to come.
func (d *draft) noteLatency(archive *inventory) {
	var latency time.Duration
	for _, name := range d.needed {
		latency = max(latency, archive.view(name).Latency)
	}
	switch {
	case d.Through.IsZero() && len(d.Incomplete) == 0:
		d.Lacks("the period starts after the archiver's last run")
	case !d.Through.IsZero() && latency > 0 && archive.summary(d.needed[0]).Through.Sub(d.Through) < latency:
		d.note("Snowflake publishes rows up to %s late, so the end of that may still grow.", config.Duration{Duration: latency})
	}
}

// run gives each section its rows, unless it was made with them. A limit of zero means all.
func (d *draft) run(db *querier, limit int) (err error) {
	for i := range d.Sections {
		section := &d.Sections[i]
		query := section.SQL
		if limit > 0 {
			query += fmt.Sprintf("\nLIMIT %d", limit+1)
		}
		if section.Columns == nil {
			section.Table, err = db.reader.Session.Query(db.ctx, query)
		}
		if err != nil {
			return fmt.Errorf("find the %s: %w", strings.ToLower(section.Title), err)
		}
		if limit > 0 && len(section.Rows) > limit {
			section.Rows = section.Rows[:limit]
			d.Lacks("%s has more than the %d rows that are shown: narrow the period, or raise --limit", section.Name, limit)
		}
	}
	return nil
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

func day(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }
