package ledger

import (
	"slices"
	"testing"
	"time"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

func day(n int) time.Time { return time.Date(2026, 1, n, 1, 0, 0, 0, time.UTC) }

// holding has one summary for every view, and a gap from the 12th to the 14th.
func holding(t *testing.T, s Summary, now time.Time) Holdings {
	file, err := config.Parse("firn.yaml", []byte("archive: {views: [LOGIN_HISTORY, ACCESS_HISTORY, USERS]}"), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	h := Holdings{Summaries: map[sqltext.Name]Summary{}, Gaps: map[sqltext.Name][]Gap{}, ledger: Of(file.Envs[0]), now: now}
	for _, view := range file.Envs[0].Archive.Views {
		h.Summaries[view.Table] = s
		h.Gaps[view.Table] = []Gap{{From: day(12), To: day(14)}}
	}
	return h
}

func TestReasons(t *testing.T) {
	t.Parallel()
	usual := Summary{Since: day(10), Through: day(20), Filled: true}
	empty := Summary{Since: day(10), Through: day(20)}
	unavailable := Summary{Since: day(20), Through: day(20), Unavailable: true}
	late := Period{Since: day(15)}
	for name, c := range map[string]struct {
		view    sqltext.Ident
		summary Summary
		period  Period
		overdue time.Duration
		want    []Cause
	}{
		"complete":                    {"LOGIN_HISTORY", usual, late, 0, nil},
		"never archived":              {"LOGIN_HISTORY", Summary{}, Period{}, 0, []Cause{NeverArchived}},
		"all time":                    {"LOGIN_HISTORY", usual, Period{}, 0, []Cause{HasGap}},
		"up to the gap":               {"LOGIN_HISTORY", usual, Period{Until: day(12)}, 0, nil},
		"from before the archive":     {"LOGIN_HISTORY", usual, Period{day(9), day(11)}, 0, []Cause{StartsLater}},
		"state, known at the end":     {"USERS", usual, Period{day(9), day(11)}, 0, nil},
		"state, before the archive":   {"USERS", usual, Period{Until: day(10)}, 0, []Cause{StartsLater}},
		"a run may still be going":    {"LOGIN_HISTORY", usual, late, job.Grace, nil},
		"a run is overdue":            {"LOGIN_HISTORY", usual, late, job.Grace + 1, []Cause{Behind}},
		"overdue, after the period":   {"LOGIN_HISTORY", usual, Period{day(15), day(19)}, config.Day, nil},
		"a quiet view":                {"LOGIN_HISTORY", empty, late, 0, nil},
		"a view that may be withheld": {"ACCESS_HISTORY", empty, late, 0, []Cause{NeverFilled}},
		"Standard Edition":            {"ACCESS_HISTORY", unavailable, late, 0, []Cause{Unavailable}},
	} {
		h := holding(t, c.summary, day(21).Add(c.overdue))
		view, _ := h.ledger.env.Archive.View(c.view)
		var got []Cause
		for _, reason := range h.Reasons(view, c.period) {
			got = append(got, reason.Cause)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got the causes %v, want %v", name, got, c.want)
		}
	}
}

func TestCoverageIsWhatTheArchiveHasOfThePeriod(t *testing.T) {
	t.Parallel()
	h := holding(t, Summary{Since: day(10), Through: day(20)}, day(21))
	for period, want := range map[Period]string{
		{}:                 "Covers 2026-01-10T01:00:00Z to 2026-01-20T01:00:00Z.",
		{day(15), day(16)}: "Covers 2026-01-15T01:00:00Z to 2026-01-16T01:00:00Z.",
		{day(1), day(2)}:   "The archive covers none of this period.",
	} {
		if got := h.Cover(period, "LOGIN_HISTORY", "SESSIONS").String(); got != want {
			t.Errorf("%v: got %q, want %q", period, got, want)
		}
	}
}

func TestCursor(t *testing.T) {
	t.Parallel()
	s := Summary{LastBatch: 9, lastChange: 7, lastRunAt: day(20), beforeLastRun: 6}
	if !s.Changes(7).Done() || s.Changes(6).Done() || s.Additions(8).Done() || (Summary{}).Changes(Beginning).Done() {
		t.Error("a cursor is done only once its last batch has been seen")
	}
	if s.BeforeRun(day(20)) != 6 || s.BeforeRun(day(21)) != 9 {
		t.Error("a run starts from the last batch that it did not write")
	}
	want := "(_LAST_BATCH IS NULL OR _LAST_BATCH > -1 AND _LAST_BATCH <= 7)"
	if got := s.Changes(Beginning).Changed(); got != want {
		t.Errorf("got %s, which must take in adopted rows", got)
	}
}

func TestParsePeriodIncludesItsLastDay(t *testing.T) {
	t.Parallel()
	period, err := ParsePeriod("2026-01-05", "2026-01-05")
	if err != nil || period.Until.Sub(period.Since) != config.Day {
		t.Errorf("got %v, %v", period, err)
	}
	if _, err := ParsePeriod("2026-01-06", "2026-01-05"); err == nil {
		t.Error("a period ends before it starts")
	}
}
