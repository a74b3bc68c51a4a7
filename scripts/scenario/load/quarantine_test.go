package load_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/shared/config"
)

func TestLoaderRefusesAPayloadThatItCouldMisread(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", "{broken", "b", "{broken")
	for payload, want := range map[string]string{
		`{"action":"discard","load":"web","file":["a"]}`:               `"file"`,
		`{"action":"discard","load":"web"}`:                            "must name each file",
		`{"action":"discard","load":"web","files":[]}`:                 "must name each file",
		`{"action":"replay","load":"web","objects":[{"key":"web/a"}]}`: `takes no "objects"`,
		`{"action":"load","load":"web","files":["web/a"]}`:             `takes no "files"`,
		`{"action":"load","load":"web","objects":[{"kee":"web/a"}]}`:   `"kee"`,
	} {
		var response handler.Response
		if err := l.Invoke(t.Context(), config.Loader, json.RawMessage(payload), &response); err != nil {
			response.Error = err.Error()
		}
		if !strings.Contains(response.Error, want) {
			t.Errorf("%s: got %q, want an error with %s", payload, response.Error, want)
		}
	}
	l.Equal(l.ask(handler.Request{Action: handler.ActionDiscard, Files: []string{"a"}}).Discarded, int64(1))
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE", "web/b")
}

func TestQuarantineIsKeptUnlessALimitIsSet(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("a", "{broken")
	l.ExpectAlerts("until they are replayed or discarded", 1)
	l.expectNoWakeUp(func() { l.TickAfter(400*config.Day, config.Loader) })
	l.batch("b", "{broken")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE ORDER BY 1", "web/a", "web/b")

	l.Reconfigure(webLoad("keep_quarantine: 30d"))
	l.TickAfter(time.Hour, config.Loader)
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE", "web/b")
}

func TestLateReplayKnowsAKeyThatWasSentAgain(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "key: id")
	l.batch("broken", `{"id":1`)
	l.batch("resent", `{"id":1}`)
	l.Advance(60 * config.Day)
	l.Exec(`UPDATE FIRN.LOADS.QUARANTINE SET RAW = '{"id":1}'`)
	l.Equal(l.ask(handler.Request{Action: handler.ActionReplay}).Result.Duplicates, int64(1))
	l.Expect("SELECT _FILE FROM FIRN.PUBLIC.EVENTS", "web/resent")
}

func TestLateReplayKnowsAMessageThatWasSentAgain(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	l.Must(l.hand("m1", `[{"n":1}`))
	l.Must(l.hand("m1", `[{"n":1}]`))
	l.Advance(60 * config.Day)
	l.Must(l.hand("m2", `{"n":2}`))
	l.Exec("UPDATE FIRN.LOADS.QUARANTINE SET RAW = RAW || ']'")
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "1", "2")
	l.Expect("SELECT FILE FROM FIRN.LOADS.QUARANTINE")
}

func TestReplayDoublesNoFileThatWasMendedByAnUpload(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("mended.csv", "id,name\n1,Jos\xe9\n", "daily.csv", "id,name\n2,Ren\xe9\n", "left.csv", "id,name\n3,Zo\xe9\n")
	l.batch("mended.csv", "\ufeffid,name\n1,José\n", "daily.csv", "id,name\n4,Ann\n")
	l.Reconfigure(webLoad("encoding: windows-1252"))
	replayed := l.ask(handler.Request{Action: handler.ActionReplay}).Result
	l.Equal(statuses(replayed), []string{"web/daily.csv kept", "web/mended.csv kept", "web/left.csv loaded"})
	l.reload()
	l.expectIDs("1", "3", "4")
	l.ask(handler.Request{Action: handler.ActionReplay, Files: []string{"daily.csv"}})
	l.expectIDs("1", "2", "3", "4")
}
