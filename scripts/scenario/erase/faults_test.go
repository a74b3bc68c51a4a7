package erase_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	archiver "firn/functions/archiver/handler"
	loader "firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/erasure"
)

// appear gives a person a row in the archive, in a loaded table and in quarantine.
func (a account) appear(person string) {
	a.T.Helper()
	a.Exec(fmt.Sprintf(`INSERT INTO NOTES
		SELECT UUID_STRING(), CURRENT_TIMESTAMP(), 'call %s'`, person))
	a.archiveNow()
	a.load(fmt.Sprint(a.Now().Unix()), fmt.Sprintf(`[{"e": %q}, {"e": "stays"}]`+"\n"+`{"e": %q oops`, person, person))
}

// startAfresh has the loader forget its files, or each erasure would read all the earlier ones again.
func (a account) startAfresh() {
	a.T.Helper()
	if len(a.Keys(a.Landing(), "web/")) > 0 {
		a.ask(loader.ActionRetract, "web/")
		a.Exec("DELETE FROM LOADS.FILES")
	}
}

// notes archives a view of three columns, which keeps each round cheap.
const notes = `
archive: {views: [{name: NOTES, from: FIRN.PUBLIC.NOTES, kind: event, time: AT, key: [ID]}]}
loads: [{name: web, table: EVENTS}]`

func newSmallAccount(t *testing.T, yaml string) account {
	t.Helper()
	a := newAccount(t, yaml)
	a.Exec("CREATE TABLE NOTES (ID VARCHAR, AT TIMESTAMP_LTZ, NOTE VARCHAR)")
	return a
}

var onlyReads = regexp.MustCompile(`^(SELECT|SHOW|DESCRIBE)`)

var stride = flag.Int("erase.stride", 6, "how far apart the statements are that TestEraseSurvivesAFaultAtAStatement fails; 1 tries all")

// A statement that searches or writes fails once. Either the erasure says that it is complete, and is, or it says
// that it is not, and another completes it. The evidence's property test does this to a sealed archive.
func TestEraseSurvivesAFaultAtAStatement(t *testing.T) {
	a := newSmallAccount(t, sandboxtest.Unsealed(notes))
	rounds, resumed := 0, 0
	for fired := true; fired; rounds++ {
		n := 1 + *stride*rounds
		person := fmt.Sprintf("person%d@example.com", n)
		a.startAfresh()
		a.appear(person)
		var sent atomic.Int64
		a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
			switch {
			case onlyReads.MatchString(s.SQL) && !strings.Contains(s.SQL, "SOUGHT"), sent.Add(1) != int64(n):
				return wire.Fault{}
			case rounds%2 == 1:
				return wire.Fault{Before: wire.Internal}
			default:
				return wire.Fault{After: wire.Internal}
			}
		})
		receipt, err := a.request(erasure.Request{Values: []string{person}, Apply: true}).Apply(t.Context())
		a.Snowflake.Intercept(nil)
		fired = sent.Load() >= int64(n)

		a.TickAfter(time.Hour, config.Archiver)
		switch {
		case !receipt.Complete:
			a.erase(person)
		case err != nil:
			resumed++
		}
		a.ask(loader.ActionReload)
		a.Expect(`SELECT COUNT(*), (SELECT COUNT(*) FROM LOADS.QUARANTINE), (SELECT COUNT(NOTE) FROM ACCOUNT_USAGE.NOTES)
			FROM EVENTS`, "1|0|0")
	}
	a.compareAll()
	a.Expect("SELECT COUNT(*), COUNT(NOTE) FROM ACCOUNT_USAGE.NOTES", fmt.Sprint(rounds, "|0"))
	if rounds < 20 / *stride || resumed == 0 {
		t.Errorf("%d statements were tried, and ticks finished %d erasures", rounds, resumed)
	}
	a.ExpectAlerts("was cut short, and is now finished", resumed)
	a.ExpectAlerts("@example.com", 0)
}

func TestATickFinishesWhatADeadCommandHadFound(t *testing.T) {
	a := newSmallAccount(t, notes)
	a.appear(ada)
	asked := a.request(erasure.Request{Values: []string{ada}, Apply: true})
	asked.Invoke = func(ctx context.Context, function config.Function, request, response any) error {
		if receipt, ok := request.(archiver.ReceiptRequest); ok && receipt.Finish {
			return errors.New("the laptop was shut")
		}
		return a.Invoke(ctx, function, request, response)
	}
	if _, err := asked.Apply(t.Context()); err == nil || !strings.Contains(err.Error(), "is not finished") {
		t.Fatalf("got %v", err)
	}
	a.ExpectSilence(func() { a.TickAfter(5*time.Minute, config.Archiver) })
	a.TickAfter(30*time.Minute, config.Archiver)
	a.Exec("DELETE FROM NOTES")
	a.expectNowhere(ada)
	a.ExpectAlerts("The erasure E1 was cut short before it had searched everything", 1)
	a.ExpectSilence(func() { a.TickAfter(5*time.Minute, config.Archiver) })
}

func TestASearchOfTheArchiveThatRunsOutOfTimeGoesOn(t *testing.T) {
	a := newSmallAccount(t, sandboxtest.Unsealed(notes))
	a.Exec(`INSERT INTO NOTES SELECT COLUMN1, DATEADD(DAY, -COLUMN1, CURRENT_TIMESTAMP()), 'ada@example.com' FROM VALUES (0), (200), (360)`)
	var searches atomic.Int64
	a.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.Contains(s.SQL, "SOUGHT") && strings.Contains(s.SQL, "NOTES") {
			searches.Add(1)
			a.Advance(14 * time.Minute)
		}
		return wire.Fault{}
	})
	a.erase(ada)
	a.Snowflake.Intercept(nil)
	if searches.Load() < 2 {
		t.Errorf("the search took %d invocations", searches.Load())
	}
	a.Expect("SELECT COUNT(*) FROM ARCHIVE.ERASED", "3")
	a.archiveNow()
	a.Expect("SELECT COUNT(*), COUNT(NOTE) FROM ACCOUNT_USAGE.NOTES", "3|0")
}
