package evidence_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/wire"
	"firn/shared/archive"
	"firn/shared/config"
)

var seeds = flag.Int("evidence.seeds", 2, "how many lives TestEveryTamperingIsFoundAndNothingElse plays")

// life plays a model against firn.
type life struct {
	sealing
	*model
	// tampered holds the tables that somebody has changed since the last repair.
	tampered map[string]bool
}

func TestEveryTamperingIsFoundAndNothingElse(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newSealing(t, "  keep: 130d\n")
			l := life{s, &model{random: rand.New(rand.NewPCG(seed, 16)), now: s.Now()}, map[string]bool{}}
			for night := 0; night < 12 && !t.Failed(); night++ {
				l.live(3 * (1 + l.random.IntN(12))) // never 130 days in all, so no version closes on the edge of keep
				l.SetNow(l.now)
				l.Exec(l.sourceSQL())
				if night == 0 {
					l.Exec("GRANT SELECT ON FUTURE TABLES IN SCHEMA SRC.PUBLIC TO ROLE FIRN_ARCHIVER")
				} else if l.random.IntN(2) == 0 {
					l.tamper()
				}
				l.withFault(func() { _ = l.Tick(t.Context(), config.Archiver) })
				l.expectTampered(slices.Collect(maps.Keys(l.tampered))...)
				switch l.random.IntN(4) {
				case 0, 1:
					l.restore()
				case 2:
					l.forget()
				}
			}
			l.restore()
			l.Exec("DROP TABLE " + events + "; DROP TABLE " + usage + "; DROP TABLE " + things)
			l.restore()
			l.expectIn(l.sealed(), false, l.erased...)
		})
	}
}

// withFault fails a random statement or S3 call of some work, and then lets the archiver recover.
func (l life) withFault(work func()) {
	nth := 1 + l.random.IntN(60)
	disarm := func() bool { return false }
	switch kind := l.random.IntN(6); kind {
	case 0:
		l.FailNth(config.Archiver, nth, wire.Fault{Before: wire.Internal})
	case 1:
		l.FailNth(config.Archiver, nth, wire.Fault{After: wire.Internal})
	case 2, 3, 4:
		ofArchiver := func(call cloud.Call) bool {
			return call.Principal == "archiver" && strings.HasPrefix(call.Action, "s3:")
		}
		disarm = l.Cloud.Inject(cloud.Fault{Match: ofArchiver, Nth: nth, Lasting: kind != 2, Denied: kind == 2, After: kind == 3})
	}
	work()
	disarm()
	l.Snowflake.Intercept(nil)
	l.TickAfter(35*time.Minute, config.Archiver)
	l.settle()
	// A command that failed, and a failure that needs a person, wait for the schedule or for that person.
	isFailure := func(title string) bool { return !strings.HasSuffix(title, "differs from its evidence") }
	if l.record().Failures > 0 || slices.ContainsFunc(l.standing(), isFailure) {
		l.ask(handler.ActionArchive, archive.Request{})
	}
}

// tamper changes rows that keep will not delete for a while, and that an earlier night has archived.
func (l life) tamper() {
	recent := fmt.Sprintf("HAPPENED > %s AND ID = (SELECT MAX(ID) FROM # WHERE HAPPENED IS NOT NULL)", l.ago(100))
	deeds := [][2]string{
		{events, "UPDATE # SET RATIO = RATIO * 1.0000000000000002::FLOAT WHERE " + recent},
		{events, "UPDATE # SET BIG = BIG - 1 WHERE " + recent},
		{events, "UPDATE # SET FINE = FINE - 0.00000000000000000001 WHERE " + recent},
		{events, "UPDATE # SET DOC = OBJECT_INSERT(DOC, 'list', ARRAY_CONSTRUCT(), TRUE) WHERE " + recent},
		{events, "DELETE FROM # WHERE " + recent},
		{events, "INSERT INTO # (ID, HAPPENED, _ROW_ID, _LAST_BATCH) SELECT 999, " + l.ago(0) + ", 'x', MAX(_LAST_BATCH) + 1 FROM #"},
		{usage, "TRUNCATE TABLE #"},
		{usage, "INSERT INTO # SELECT * FROM # QUALIFY ROW_NUMBER() OVER (ORDER BY HOUR_START DESC, CREDITS) = 1"},
		{things, "UPDATE # SET _VALID_FROM = DATEADD(DAY, -1, _VALID_FROM) WHERE _VALID_TO IS NULL"},
		{things, "DROP TABLE #"},
		{batches, "UPDATE # SET ROWS_ADDED = ROWS_ADDED + 1"},
	}
	deed := deeds[l.random.IntN(len(deeds))]
	table, script := deed[0], strings.ReplaceAll(deed[1], "#", deed[0])
	if l.tampered[table] {
		return
	}
	changed, err := l.Session.Exec(l.T.Context(), script)
	l.Must(err)
	l.T.Log(l.now.Format(time.DateOnly), script)
	if changed > 0 || !strings.Contains(script, "WHERE") {
		l.tampered[table] = true
	}
}

func (l life) restore() {
	request := handler.Request{Action: handler.ActionVerify, Request: archive.Request{Repair: true}}
	l.withFault(func() { _ = l.Invoke(l.T.Context(), config.Archiver, request, nil) })
	l.repair()
	clear(l.tampered)
	l.expectTampered()
	for got, want := range l.archived() {
		l.Equal(l.snapshot("("+got+")"), l.snapshot("("+want+")"))
	}
}

// forget erases the person of an event, unless that table has been tampered with.
func (l life) forget() {
	person := l.events[l.random.IntN(len(l.events))].person
	id := fmt.Sprint("E", l.now.Unix())
	if l.tampered[events] {
		l.Equal(l.erase(id, person), false)
		return
	}
	l.withFault(func() { l.erase(id+"-first", person) })
	l.Equal(l.erase(id, person), true)
	l.erased = append(l.erased, person)
	sealed := l.sealed()
	l.expectIn(sealed, false, person)
	l.expectIn(sealed, true, `"request `+id+`"`)
}
