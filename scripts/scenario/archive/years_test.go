package archive_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

var (
	archiveSeed  = flag.Uint64("archive.seed", 1, "the seed of TestArchiveThreeYears")
	archiveLong  = flag.Bool("archive.long", false, "play more nights in the tests that play many, as make soak does")
	archiveDaily = flag.Bool("archive.daily", false, "make TestArchiveThreeYears miss few runs, which takes minutes")

	worldViews = []string{"LOGIN_HISTORY", "QUERY_HISTORY", "ACCESS_HISTORY", "METERING_HISTORY", "GRANTS_TO_USERS"}
)

// years drives firn, and the nightly recipe beside it, through a world.
type years struct {
	archiving
	*world
	random *rand.Rand

	grants    versions
	snapshots int
	// rows is GRANTS_TO_USERS as the source has it today.
	rows             []values
	faults, overlaps int
}

func worldSettings(keep string) string {
	return "archive: {small_view: 0, parallel: 1, keep: " + keep + ", views: [" + strings.Join(worldViews, ", ") + "]}"
}

func TestArchiveThreeYears(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*archiveSeed, 0))
	// With no view counted as small, windows and reconciliation must find everything.
	a := newArchiving(t, worldSettings("100d"))
	y := &years{archiving: a, world: newWorld(random, sandboxtest.Start), random: random}

	// Rows stop in the third year's last days; the latest take 30 more to appear.
	for day := 0; day < worldDays+35; day += y.pause(day) {
		y.changeKeep(day)
		y.night(day)
	}
	y.night(worldDays + 35)
	y.night(worldDays + 35 + 28)
	if y.faults < 5 || y.overlaps < 2 {
		t.Errorf("only %d faults and %d overlaps were staged", y.faults, y.overlaps)
	}

	for _, view := range worldViews[:4] {
		if diff := y.compare("FIRN.ACCOUNT_USAGE."+view, view, y.archived(view)); diff != "" {
			t.Errorf("%s (-model +archive):\n%s", view, diff)
		}
	}
	if diff := y.compare("FIRN.ACCOUNT_USAGE.GRANTS_TO_USERS", "GRANTS_TO_USERS", y.grants, "_VALID_FROM", "_VALID_TO"); diff != "" {
		t.Errorf("GRANTS_TO_USERS (-model +archive):\n%s", diff)
	}
	a.Expect("SELECT COUNT(*) FROM FIRN.ARCHIVE.GAPS", "0")
	for _, outcome := range a.verify() {
		if outcome.Status != "verified" {
			t.Errorf("verify: %+v", outcome)
		}
	}

	// The same model convicts the recipe.
	a.Exec("ALTER TABLE FIRN.PUBLIC.LOGIN_HISTORY ADD COLUMN LOGIN_DETAILS VARCHAR")
	for _, view := range []string{"LOGIN_HISTORY", "METERING_HISTORY"} {
		if y.compare("FIRN.PUBLIC."+view, view, y.archived(view)) == "" {
			t.Errorf("the recipe's %s equals the model, which is therefore too weak", view)
		}
	}
	for flaw, query := range map[string]string{
		"doubled rows":      "SELECT COUNT(*) FROM (SELECT 1 FROM FIRN.PUBLIC.LOGIN_HISTORY WHERE EVENT_TYPE IS NOT NULL GROUP BY EVENT_ID, USER_NAME HAVING COUNT(*) > 1)",
		"unsettled credits": "SELECT COUNT(*) FROM FIRN.PUBLIC.METERING_HISTORY WHERE CREDITS_USED = 1",
	} {
		if a.Int(query) == 0 {
			t.Errorf("the recipe has no %s", flaw)
		}
	}
}

// changeKeep begins with short keeps, which delete rows and leave others unread. It lengthens them while the source
// still has every row, so in the end nothing may be missing. The later keeps are longer than the world is old.
func (y *years) changeKeep(day int) {
	switch {
	case day < shortKeepDays/2:
	case day < shortKeepDays:
		y.Reconfigure(worldSettings("200d"))
	case day < worldDays/2:
		y.Reconfigure(worldSettings("7y"))
	default:
		y.Reconfigure(worldSettings("forever"))
	}
}

// shortKeepDays ends before the world's first rows, of 300 days before the start, expire.
const shortKeepDays = 40

// pause is the number of days to the next run. Most are missed, to keep the test quick.
func (y *years) pause(day int) int {
	if day < shortKeepDays {
		return 10 + y.random.IntN(10)
	}
	if *archiveDaily && y.random.IntN(50) > 0 || y.random.IntN(3) == 0 {
		return 1
	}
	if *archiveLong || *archiveDaily {
		return 25 + y.random.IntN(54)
	}
	return 90 + y.random.IntN(70)
}

// night is one scheduled run, with whatever befalls it, and the ticks that follow
// until nothing is due.
func (y *years) night(day int) {
	y.SetNow(y.day(day))
	for _, view := range worldViews {
		y.Exec(y.sql(view, y.Now()))
	}
	y.rows = y.shows("GRANTS_TO_USERS", y.Now())
	y.recipe(day == 0)

	before, fired := y.snapshots, func() bool { return false }
	switch y.random.IntN(6) {
	case 0, 1, 2:
		faults := []wire.Fault{{Before: wire.Internal}, {After: wire.Internal}, {Before: wire.Timeout}, {After: wire.Timeout}}
		fired = y.FailNth(config.Archiver, 1+y.random.IntN(45), faults[y.random.IntN(len(faults))])
	case 3:
		y.overlap(1 + y.random.Int64N(4))
	}
	for try := 0; ; try++ {
		y.invoke()
		y.Snowflake.Intercept(nil)
		if y.caughtUp() {
			break
		}
		if try == 3 {
			y.T.Fatalf("day %d: the archiver did not recover: %+v", day, y.record())
		}
		y.Advance(time.Hour)
	}
	if fired() {
		y.faults++
	}
	if y.snapshots == before {
		y.T.Fatalf("day %d: no snapshot was taken", day)
	}
}

// overlap stalls a run just before one of its transactions, with its rows already
// staged, until its lease has run out and another run has done the same work.
func (y *years) overlap(nth int64) {
	var begun atomic.Int64
	first := y.Now()
	y.Snowflake.Intercept(func(statement wire.Statement) wire.Fault {
		if statement.SQL == "BEGIN" && begun.Add(1) == nth {
			y.observe(first)
			y.Advance(time.Hour)
			y.invoke()
			y.overlaps++
		}
		return wire.Fault{}
	})
}

func (y *years) invoke() {
	began := y.Now()
	// A run may fail; the ticks after it must mend that.
	_ = y.Tick(y.T.Context(), config.Archiver)
	y.observe(began)
}

// observe lets the model see the source whenever a run has. Only the ledger can
// tell, since a COMMIT whose answer was lost may have taken effect.
func (y *years) observe(at time.Time) {
	if !y.hasLedger() {
		return
	}
	for taken := y.Int("SELECT COUNT(*) FROM FIRN.ARCHIVE.BATCHES WHERE PURPOSE = 'snapshot'"); y.snapshots < taken; y.snapshots++ {
		y.grants.observe(y.rows, at)
	}
}

func (y *years) hasLedger() bool {
	_, err := y.Session.Describe(y.T.Context(), y.Env.Schema("ARCHIVE").With("BATCHES"))
	return err == nil
}

// recipe is the nightly task that firn replaces: the whole view, insert-only,
// with the columns it had on the first night.
func (y *years) recipe(first bool) {
	if first {
		y.Exec(`CREATE TABLE FIRN.PUBLIC.LOGIN_HISTORY (EVENT_ID NUMBER, EVENT_TIMESTAMP TIMESTAMP_LTZ, EVENT_TYPE VARCHAR, USER_NAME VARCHAR, ERROR_CODE VARCHAR);
			CREATE TABLE FIRN.PUBLIC.METERING_HISTORY (START_TIME TIMESTAMP_LTZ, SERVICE_TYPE VARCHAR, ENTITY_ID NUMBER, NAME VARCHAR, CREDITS_USED NUMBER(38,9))`)
	}
	y.Exec(recipeMerge("FIRN.PUBLIC", "LOGIN_HISTORY", "EVENT_ID EVENT_TIMESTAMP EVENT_TYPE", "USER_NAME ERROR_CODE"))
	y.Exec(recipeMerge("FIRN.PUBLIC", "METERING_HISTORY", "START_TIME SERVICE_TYPE", "ENTITY_ID NAME CREDITS_USED"))
}

func recipeMerge(schema, view, key, others string) string {
	var on []string
	for _, column := range strings.Fields(key) {
		on = append(on, "a."+column+" = s."+column)
	}
	columns := strings.Fields(key + " " + others)
	return fmt.Sprintf("MERGE INTO %s.%s a USING SNOWFLAKE.ACCOUNT_USAGE.%s s ON %s WHEN NOT MATCHED THEN INSERT (%s) VALUES (s.%s)",
		schema, view, view, strings.Join(on, " AND "), strings.Join(columns, ", "), strings.Join(columns, ", s."))
}

// compare returns how a table differs from the rows that it should hold.
func (y *years) compare(table, view string, model []values, extra ...string) string {
	var columns, want, got []string
	for _, column := range append(y.columns(view, y.Now()), extra...) {
		columns = append(columns, strings.Fields(column)[0])
	}
	for _, row := range model {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if cells[i] = row[column]; cells[i] == "" {
				cells[i] = "NULL"
			}
		}
		want = append(want, strings.Join(strings.Fields(strings.Join(cells, "|")), ""))
	}
	for _, cells := range y.Rows(fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), table)) {
		got = append(got, strings.Join(strings.Fields(strings.Join(cells, "|")), ""))
	}
	slices.Sort(want)
	slices.Sort(got)
	return cmp.Diff(want, got)
}
