package ledger

import (
	"context"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Holdings is what the archive holds at one moment, and what it lacks.
type Holdings struct {
	// Absent is set if the ledger does not exist yet, or is hidden from the role.
	Absent bool
	// Summaries and Gaps are by archive table. Gaps are in order of time.
	Summaries map[sqltext.Name]Summary
	Gaps      map[sqltext.Name][]Gap

	ledger Ledger
	now    time.Time
}

// Holdings reads the ledger, in two statements. An archive that does not exist yet is no error.
func (l Ledger) Holdings(ctx context.Context, session *snowflake.Session, now time.Time) (Holdings, error) {
	summaries, err := l.Summaries(ctx, session)
	h := Holdings{Absent: snowflake.NotFound(err), Summaries: summaries, Gaps: map[sqltext.Name][]Gap{}, ledger: l, now: now}
	if h.Absent {
		return h, nil
	}
	if err != nil {
		return h, err
	}
	query := sqltext.Fill(`
		SELECT TABLE_NAME, GAP_FROM, GAP_TO, REASON
		FROM {gaps}
		ORDER BY GAP_FROM`, sqltext.Parts{"gaps": l.gaps})
	err = l.eachRow(ctx, session, query, func(table sqltext.Name, row snowflake.Row) {
		h.Gaps[table] = append(h.Gaps[table], Gap{From: row.Time("GAP_FROM"), To: row.Time("GAP_TO"), Reason: row.Text("REASON")})
	})
	return h, err
}

// Cause is a kind of reason why the archive lacks something.
type Cause int

// The causes.
const (
	// NeverArchived means that no run has read the view.
	NeverArchived Cause = iota + 1
	// Unavailable means that the account is in use, and its edition leaves the view empty.
	Unavailable
	// NeverFilled means that a view which some editions leave empty has had no row so far.
	NeverFilled
	// StartsLater means that the period starts before the archive does.
	StartsLater
	// Behind means that a scheduled run is overdue, and the period reaches past the last one.
	Behind
	// HasGap means that the source forgot some of the period before it was archived.
	HasGap
	// Tampered means that somebody has changed rows of the period, or the ledger, and nobody has restored them.
	Tampered
)

// Reason is one reason why an answer from the archive may be incomplete.
type Reason struct {
	Cause Cause
	// Text is a clause for people, which names the view.
	Text string
}

// Reasons says why the archive of a view may lack rows of a period. Every answer
// and the report go by this list, so a new cause belongs here.
func (h Holdings) Reasons(view config.View, period Period) []Reason {
	var reasons []Reason
	name := view.Name.Display()
	add := func(cause Cause, format string, args ...any) {
		reasons = append(reasons, Reason{cause, fmt.Sprintf(format, args...)})
	}

	s := h.Summaries[view.Table]
	const remedy = "`firn verify --repair` restores it"
	for _, table := range h.ledger.Tables() {
		if len(h.Summaries[table.Name].Tampered) > 0 {
			add(Tampered, "the ledger's table %s differs from its evidence: %s", table.Name.Object.Display(), remedy)
		}
	}
	for _, tampered := range s.Tampered {
		if period.meets(tampered) {
			add(Tampered, "%s differs from its evidence (%s): %s", name, tampered.Reason, remedy)
		}
	}
	if s.Through.IsZero() {
		add(NeverArchived, "%s has never been archived, or this role cannot read %s: `firn archive` tells more", name, h.ledger.Name())
		return reasons
	}
	switch {
	case s.Unavailable:
		add(Unavailable, "%s is empty although the account is in use, as on Standard Edition, so reads and writes are unknown", name)
	case view.Witness != "" && !s.Filled:
		add(NeverFilled, "%s has never had a row, as on Standard Edition, so reads and writes are unknown", name)
	}
	if !s.Unavailable && h.startsLater(view, period) {
		add(StartsLater, "%s is archived only from %s", name, stamp(s.Since))
	}
	overdue := view.NextRun(s.Through, s.Unavailable || view.Weekly && s.Rows == 0).Add(job.Grace).Before(h.now)
	if overdue && s.Through.Before(period.End(h.now)) {
		add(Behind, "the archive is behind: %s was last read up to %s", name, stamp(s.Through))
	}
	for _, gap := range h.Gaps[view.Table] {
		if period.meets(gap) {
			add(HasGap, "%s has a gap %s", name, gap)
		}
	}
	return reasons
}

// startsLater asks of a state view only that it is known at the period's end.
func (h Holdings) startsLater(view config.View, period Period) bool {
	since := h.Summaries[view.Table].Since
	if since.After(period.End(h.now)) || since.Equal(period.Until) {
		return true
	}
	return view.Kind != config.StateView && !period.Since.IsZero() && since.After(period.Since)
}
