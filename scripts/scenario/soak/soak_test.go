//go:build soak

package soak_test

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/job"
)

var (
	soakSeed = flag.Uint64("soak.seed", 1, "the seed of TestSoak's rows, files and faults")
	soakDays = flag.Int("soak.days", 30, "how many days TestSoak simulates")
	soakOnly = flag.String("soak.only", "", "a part of the name of the only incidents that TestSoak stages")
)

// With no view counted as small, windows and reconciliation must find every row.
const soakSettings = `
archive:
  schedule: 0 */6 * * * UTC
  small_view: 0
  views: [LOGIN_HISTORY, QUERY_HISTORY, ACCESS_HISTORY, METERING_HISTORY, GRANTS_TO_USERS, GRANTS_TO_ROLES]
watch:
  - {name: analysts, granted: [ANALYST], severity: warn}
checks:
  - table: ORDERS
    rules:
      - {metric: NULL_COUNT, column: ID, expect: VALUE = 0}
      - {metric: ROW_COUNT, anomaly: true, severity: warn}
loads:
  - {name: web, sweep: 30 */6 * * * UTC, keep_quarantine: 1y, expect_every: 8h}
  - {name: app, sweep: 30 */6 * * * UTC, keep_quarantine: 1y, key: messageId}
  - {name: live, mode: stream, keep_quarantine: 1y}
  - {name: lake, mode: direct, sweep: 30 */6 * * * UTC, keep_quarantine: 1y}
`

// soak is an account in which all three functions run, tick by tick, while things go wrong.
type soak struct {
	*sandboxtest.Account
	// dice decides rows, files and incidents, and fate the faults. Fate is cast anew at each tick,
	// so that a race in one does not change the faults of all that follow.
	dice
	fate       dice
	start, end time.Time
	journal    *log.Logger

	promises  map[string][]*promise // by the query that shows them
	orders    []ordersState
	analysts  []string
	incidents []*incident
	news      []headline
	published int
	running   []*invocation

	mu       sync.Mutex
	agenda   map[time.Time][]func()
	down     map[string]bool
	strikes  map[config.Function][]time.Time
	staged   map[string]int
	lockedAt time.Time
	readings map[reading]float64
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	s.planUsage()
	s.planOrders()
	s.planFiles()
	s.planCorrections()
	s.planIncidents()

	// The last day brings nothing new, and lets all settle.
	for ; !s.Now().After(s.end.Add(config.Day)) && !t.Failed(); s.Advance(job.Tick) {
		s.fate = newDice(s.Now().Unix())
		s.keepAgenda()
		s.fate = newDice(s.Now().Unix() + 1)
		s.invokeAll()
		s.listen()
	}
	if t.Failed() {
		t.Fatalf("stopped at %s", timeText(s.Now()))
	}
	s.judgeAlerts()
	s.judgeChecks()
	s.judgeRest()

	// A row that came later than its view's window is found within one cycle of reconciliation.
	s.SetNow(s.reconciled())
	s.Must(s.Tick(t.Context(), config.Archiver))
	s.audit()
	s.judgeEvidence()
	s.summarise()
}

func newSoak(t *testing.T) *soak {
	t.Helper()
	t.Logf("to repeat this run, with its journal: go test -tags soak ./scripts/scenario/soak -run TestSoak -artifacts -soak.seed %d -soak.days %d", *soakSeed, *soakDays)
	a := sandboxtest.New(t, soakSettings)
	a.SandboxOnly()
	s := &soak{
		Account: a,
		dice:    newDice(0),
		start:   a.Now(), end: a.Now().AddDate(0, 0, *soakDays),
		promises: map[string][]*promise{}, agenda: map[time.Time][]func(){}, down: map[string]bool{},
		strikes: map[config.Function][]time.Time{}, staged: map[string]int{}, readings: map[reading]float64{},
	}
	file, err := os.Create(filepath.Join(t.ArtifactDir(), "journal.txt"))
	s.Must(err)
	t.Cleanup(func() { _ = file.Close() })
	s.journal = log.New(file, "", 0)
	return s
}

func (s *soak) note(format string, args ...any) {
	s.journal.Println(timeText(s.Now()), fmt.Sprintf(format, args...))
}

// at has something happen just before the first tick that is not earlier.
func (s *soak) at(moment time.Time, do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tick := s.start.Add(max(0, moment.Sub(s.start)+job.Tick-1).Truncate(job.Tick))
	s.agenda[tick] = append(s.agenda[tick], do)
}

func (s *soak) keepAgenda() {
	s.mu.Lock()
	due := s.agenda[s.Now()]
	s.mu.Unlock()
	for _, do := range due {
		do()
	}
}

// count notes that a fault was staged, so that a run which staged none cannot pass.
func (s *soak) count(fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged[fault]++
}

type dice struct{ random *rand.Rand }

func newDice(stream int64) dice { return dice{rand.New(rand.NewPCG(*soakSeed, uint64(stream)))} }

func (d dice) oneIn(n int) bool { return d.random.IntN(n) == 0 }

func (d dice) within(limit time.Duration) time.Duration {
	return time.Duration(d.random.Int64N(int64(limit))).Truncate(time.Second)
}

// moments returns times up to the end, on average a period apart.
func (s *soak) moments(from time.Time, period time.Duration) (times []time.Time) {
	for at := from; at.Before(s.end); at = at.Add(time.Second + s.within(2*period)) {
		times = append(times, at)
	}
	return times
}

func timeText(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
