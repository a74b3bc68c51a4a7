package load_test

import (
	"fmt"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/inbox"
)

func TestOldReceiptsAreCompacted(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	for day := range 2 {
		for n := range 3 {
			l.batch(fmt.Sprint(day, "/", n), `{"n":1}`)
		}
		l.expectNoWakeUp(func() { l.TickAfter(2*config.Day, config.Loader) })
		l.Equal(len(l.Keys(l.State(), "loads/web/receipts/")), 1)
	}
	l.expectNoWakeUp(func() { l.Equal(l.ask(handler.Request{Action: handler.ActionSweep}).Result.Found, int64(0)) })
}

func TestTheMarkLosesNoNote(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.TickAfter(0, config.Loader)
	l.batch("first", `{"n":1}`)

	// A producer's file is noted by a run whose clock is a day slow.
	l.Advance(-config.Day)
	l.drop("web/skewed", `{"n":2}`)
	l.Notify()
	l.TickAfter(config.Day+15*time.Minute, config.Loader)
	l.Expect("SELECT N FROM EVENTS ORDER BY N", "1", "2")

	// A note behind the mark is not listed, until the sweep looks from the start. No sweep could find its message.
	note := inbox.Note{Version: 1, Files: []load.Object{inbox.Message(&l.Env.Loads[0], "late", `{"n":3}`)}}
	l.Must(l.State().Write(t.Context(), "loads/web/pending/"+inbox.Stamp(l.Now().Add(-config.Day))+".json", note))
	l.ExpectSilence(func() { l.TickAfter(3*job.Tick, config.Loader) })
	l.TickAfter(config.Day, config.Loader)
	l.Expect("SELECT N FROM EVENTS ORDER BY N", "1", "2", "3")
}
