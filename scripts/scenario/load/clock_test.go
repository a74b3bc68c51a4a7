package load_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/scripts/setup"
	"firn/shared/config"
	"firn/shared/job"
)

func newLoads(t *testing.T, yaml string) loading {
	t.Helper()
	a := sandboxtest.New(t, yaml)
	return loading{a, t, a.Landing()}
}

// A whole day is 480 batches, so it is left to `make soak`.
var steadyHours = flag.Int("steady.hours", 2, "how many hours TestSteadyFilesWakeTheWarehouseAsValidateSays simulates")

func TestSteadyFilesWakeTheWarehouseAsValidateSays(t *testing.T) {
	t.Parallel()
	l := newLoads(t, `
archive: {views: [LOGIN_HISTORY]}
checks: [{table: ORDERS, rules: [{metric: ROW_COUNT, expect: VALUE >= 0}]}]
loads: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}]`)
	l.SandboxOnly()
	l.Exec("CREATE TABLE ORDERS (ID NUMBER)")
	start := l.Now()
	length := time.Duration(*steadyHours) * time.Hour
	promised := setup.LeastSpend(l.Env, start)[0].BusyWakeUps * *steadyHours / (30 * 24)

	random := rand.New(rand.NewPCG(18, 18))
	drops := map[time.Duration][]string{}
	gap := func() time.Duration { return time.Duration(120+random.IntN(600)) * time.Second }
	for _, load := range l.Env.Loads {
		for after := gap(); after < length; after += gap() {
			drops[after] = append(drops[after], fmt.Sprint(load.Prefix, after))
		}
	}

	// The warehouse suspends as soon as it is idle, so each moment at which it is used is billed as a wake-up.
	wakeUps, dropped := 0, 0
	seen := len(l.Snowflake.Statements())
	for after := time.Duration(0); after < length; after += time.Second {
		ticks := after%job.Tick == 0
		if !ticks && drops[after] == nil {
			continue
		}
		l.SetNow(start.Add(after))
		for _, key := range drops[after] {
			l.drop(key, `{"n":1}`)
			l.Notify()
			dropped++
		}
		if ticks {
			l.TickAfter(0)
		}
		sent := l.Snowflake.Statements()
		if slices.ContainsFunc(sent[seen:], func(s wire.Statement) bool { return s.UsedWarehouse }) {
			wakeUps++
		}
		seen = len(sent)
	}
	t.Logf("%d files, %d wake-ups, and validate says %d", dropped, wakeUps, promised)
	l.Equal(promised, 4**steadyHours)
	l.Equal(wakeUps, promised+1) // the very first file loads at once, and not on a boundary
	l.TickAfter(job.Tick, config.Loader)
	l.Expect("SELECT COUNT(*) FROM FIRN.LOADS.FILES", fmt.Sprint(dropped))
}

// expectNoWakeUp allows a sign-in, as for the daily count of a table's rows.
func (l loading) expectNoWakeUp(do func()) {
	l.t.Helper()
	seen := len(l.Snowflake.Statements())
	do()
	for _, statement := range l.Snowflake.Statements()[seen:] {
		if statement.UsedWarehouse {
			l.t.Errorf("the warehouse woke for %s", statement.SQL)
		}
	}
}

func TestLoadsShareTheWakeUpOfAPeriod(t *testing.T) {
	t.Parallel()
	l := newLoads(t, "loads: [{name: a}, {name: b}, {name: slow, every: 1h}]")
	dropAt := func(minute time.Duration, key string) {
		l.SetNow(sandboxtest.Start.Add(minute * time.Minute))
		l.drop(key, `{"n":1}`)
		l.Notify()
	}
	dropAt(3, "a/1")
	l.ExpectSilence(func() {
		dropAt(4, "b/2")
		dropAt(5, "slow/3")
		l.TickAfter(job.Tick, config.Loader)
	})
	dropAt(16, "a/4") // no tick has come since the boundary, so this drop's wake-up serves b too
	dropAt(31, "b/5")
	l.TickAfter(29*time.Minute, config.Loader)
	l.Expect("SELECT FILE, TO_VARCHAR(LOADED_AT, 'HH24:MI') FROM FIRN.LOADS.FILES ORDER BY 2, 1",
		"a/1|12:03", "a/4|12:16", "b/2|12:16", "b/5|12:31", "slow/3|13:00")
}

func TestAStreamsWarehouseDoesNotSuspendBetweenBatches(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	l.SandboxOnly()
	fixes := func() (fixes []string) {
		var checkup job.Checkup
		l.Call(config.Loader, job.CheckupRequest{Action: job.ActionDoctor}, &checkup)
		for _, finding := range checkup.Findings {
			if strings.HasPrefix(finding.Link, "warehouse") && finding.Status != job.LinkOK {
				fixes = append(fixes, finding.Fix)
			}
		}
		return fixes
	}
	l.Equal(fixes(), []string(nil))
	l.Exec("ALTER WAREHOUSE FIRN_WH SET AUTO_SUSPEND = 1")
	l.Equal(fixes(), []string{`ALTER WAREHOUSE "FIRN_WH" SET AUTO_SUSPEND = 60;`})

	l.Reconfigure(webLoad("mode: stream", "every: 15m"))
	l.Equal(fixes(), []string(nil))
	l.Reconfigure(webLoad("mode: stream"))
	l.Equal(fixes(), []string(nil))
}
