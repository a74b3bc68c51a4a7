package archive_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/wire"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
)

var sourceView = regexp.MustCompile(`"SNOWFLAKE"\."ACCOUNT_USAGE"\."(\w+)"`)

// viewsRead names a view for each time that statements select from it.
func viewsRead(statements ...wire.Statement) (views []string) {
	for _, statement := range statements {
		if strings.HasPrefix(statement.SQL, "DESCRIBE") {
			continue
		}
		for _, match := range sourceView.FindAllStringSubmatch(statement.SQL, -1) {
			views = append(views, match[1])
		}
	}
	return views
}

// firstNight sets the clock to the default schedule's next run, and plays it.
func (a archiving) firstNight() {
	a.SetNow(a.Env.Archive.Schedule.Next(a.Now()))
	a.TickAfter(0, config.Archiver)
	a.Sent(config.Archiver)
}

// narrowViews gives each view one row and only two columns. What a night sends does not depend on width, but a test's time does.
func (a archiving) narrowViews() {
	for _, view := range a.Env.Archive.Views {
		if view.Name == "ACCESS_HISTORY" || view.Name == "OBJECT_DEPENDENCIES" {
			a.addRow(view) // lineage needs their columns
			continue
		}
		a.change("CREATE OR REPLACE TABLE %s AS SELECT 0 AS N, %s AS %s", view.From, a.ago(1), timeOrAny(view))
	}
}

func timeOrAny(view config.View) sqltext.Ident {
	if view.Kind == config.StateView {
		return "AT"
	}
	return view.Time
}

func (a archiving) addRow(view config.View) {
	switch view.Name {
	case "ACCESS_HISTORY":
		a.change("INSERT INTO SRC.ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME) SELECT UUID_STRING(), %s", a.ago(0))
	case "OBJECT_DEPENDENCIES":
		a.change("INSERT INTO SRC.OBJECT_DEPENDENCIES (REFERENCED_OBJECT_NAME) SELECT UUID_STRING()")
	default:
		a.change("INSERT INTO %s SELECT %d, %s", view.From, a.Now().Unix(), a.ago(0))
	}
}

// Every view has a row here, so each week is like the first.
func TestArchiveReadsEveryViewNightlyOrWeekly(t *testing.T) {
	t.Parallel()
	nights := 7
	if *archiveLong {
		nights = 28
	}
	a := newArchiving(t, "archive: {small_view: 0}")
	a.narrowViews()
	a.firstNight()

	reads := map[string]int{}
	var allReads, mostReads, mostSignIns int
	for range nights {
		signIns := a.Snowflake.Logins()
		a.TickAfter(config.Day, config.Archiver)
		read := viewsRead(a.Sent(config.Archiver)...)
		for _, view := range read {
			reads[view]++
		}
		allReads += len(read)
		mostReads = max(mostReads, len(read))
		mostSignIns = max(mostSignIns, a.Snowflake.Logins()-signIns)
	}
	t.Logf("%d views: %.1f reads a night, and at most %d; at most %d sign-ins", len(reads), float64(allReads)/float64(nights), mostReads, mostSignIns)
	if allReads > 75*nights || mostSignIns > 10 {
		t.Error("over the limits of 75 reads and 10 sign-ins")
	}
	for _, view := range a.Env.Archive.Views {
		want := nights
		if view.Weekly {
			want = nights / 7
		}
		if got := reads[view.Name.Display()]; got != want {
			t.Errorf("%s was read %d times, want %d", view.Name, got, want)
		}
	}
	a.Equal(a.Alerts(), []string(nil))
}

func TestArchiveStatementsForTheCoreViews(t *testing.T) {
	t.Parallel()
	var names []string
	for _, view := range catalogue.Views() {
		if view.Core {
			names = append(names, view.Name.Display())
		}
	}
	a := newArchiving(t, "archive: {small_view: 0, views: ["+strings.Join(names, ", ")+"]}")
	a.narrowViews()
	a.firstNight()
	night := func() int {
		a.TickAfter(config.Day, config.Archiver)
		// Lineage and the watches are jobs of their own.
		return len(slices.DeleteFunc(a.Sent(config.Archiver), func(s wire.Statement) bool {
			return strings.Contains(s.Tag, ":lineage") || strings.Contains(s.Tag, ":watch")
		}))
	}
	quiet := night()

	// Every view gains a row, and every bucket and state view has one that changes.
	for _, view := range a.Env.Archive.Views {
		if view.Kind != config.EventView && view.Name != "OBJECT_DEPENDENCIES" {
			a.change("UPDATE %s SET N = N + 1", view.From)
		}
		a.addRow(view)
	}
	busy := night()
	t.Logf("%d views: %d statements on a quiet night, and %d on a busy one", len(names), quiet, busy)
	// Sealing may add two for each view that changed.
	if len(names) != 42 || busy > 300+2*42 {
		t.Error("over the limit")
	}
}

var stretchInSQL = regexp.MustCompile(`"QUERY_START_TIME" >= '([^']+)'::TIMESTAMP_LTZ(?: AND "QUERY_START_TIME" < '([^']+)')?`)

// ACCESS_HISTORY has the longest window. The stretches come from the statements' own conditions.
func TestArchiveComparesEachDayMonthlyAndLittleEachNight(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, unsealed+"archive: {small_view: 0, views: [ACCESS_HISTORY]}")
	a.addRow(a.Env.Archive.Views[0])
	a.firstNight()
	began := a.Now()
	compared := map[time.Time]time.Time{} // when each hour last was
	var most time.Duration
	for range 60 {
		a.addRow(a.Env.Archive.Views[0])
		a.TickAfter(config.Day, config.Archiver)
		comparisons := slices.DeleteFunc(a.Sent(config.Archiver), func(s wire.Statement) bool { return viewsRead(s) == nil })
		a.Equal(len(comparisons), 1)
		source, table, _ := strings.Cut(comparisons[0].SQL, `FROM "FIRN"."ACCOUNT_USAGE"`)
		stretches := stretchInSQL.FindAllStringSubmatch(source, -1)
		a.Equal(stretchInSQL.FindAllStringSubmatch(table, -1), stretches)

		var read time.Duration
		for _, stretch := range stretches {
			from, err := time.Parse(sqltext.TimeLayout, stretch[1])
			a.Must(err)
			to := a.Now()
			if stretch[2] != "" {
				to, err = time.Parse(sqltext.TimeLayout, stretch[2])
				a.Must(err)
			}
			read += to.Sub(from)
			for hour := from.UTC().Add(time.Hour - 1).Truncate(time.Hour); hour.Before(to); hour = hour.Add(time.Hour) {
				compared[hour] = a.Now()
			}
		}
		most = max(most, read)
		for hour := a.Now().Add(-365 * config.Day); hour.Before(a.Now()); hour = hour.Add(time.Hour) {
			if a.Now().Sub(slices.MaxFunc([]time.Time{began, compared[hour]}, time.Time.Compare)) >= 28*config.Day {
				t.Fatalf("on %s, %s has not been compared for 28 days", a.Now(), hour)
			}
		}
	}
	share := float64(most) / float64(365*config.Day)
	t.Logf("a night reads at most %.1f%% of the year", 100*share)
	if share > 0.06 {
		t.Error("over the limit of 6%")
	}
}

func TestArchiveCadence(t *testing.T) {
	t.Parallel()
	// Only a view that is not named keeps the catalogue's cadence, so the others are skipped.
	a := newArchiving(t, unsealed+fmt.Sprintf(`
archive: {also: [{name: SEQUENCES, schedule: 0 1 1 * * UTC}], %s}
watch: [{name: tasks, view: TASKS, query: "NAME = 'X'"}]`, onlyThese("ACCESS_HISTORY", "QUERY_HISTORY", "PIPES", "STREAMS", "SEQUENCES", "TASKS")))
	a.change("INSERT INTO SRC.PIPES (PIPE_ID) VALUES (1); INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, END_TIME) SELECT 'q', %s", a.ago(0))
	a.SetNow(time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC))
	a.firstNight()
	reads := map[string]int{}
	for range 28 {
		a.TickAfter(config.Day, config.Archiver)
		for _, view := range viewsRead(a.Sent(config.Archiver)...) {
			reads[view]++
		}
	}
	// ACCESS_HISTORY is empty as on Standard Edition, and STREAMS has always been.
	a.Equal(reads, map[string]int{"QUERY_HISTORY": 28, "TASKS": 28, "PIPES": 4, "ACCESS_HISTORY": 4, "STREAMS": 1, "SEQUENCES": 1})
	a.ExpectAlerts("as on Standard Edition", 1)
}
