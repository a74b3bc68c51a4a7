package load_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
	"firn/shared/load"
)

// hand invokes the loader with messages, given as ids and bodies, as its stream's poller would.
func (l loading) hand(messages ...string) error {
	var event events.SQSEvent
	for i := 0; i < len(messages); i += 2 {
		event.Records = append(event.Records, events.SQSMessage{
			MessageId: messages[i], Body: messages[i+1], EventSource: "aws:sqs", EventSourceARN: l.Env.ARN("sqs", l.Env.StreamQueue(&l.Env.Loads[0])),
		})
	}
	var reply events.SQSEventResponse
	if err := l.Invoke(l.t.Context(), config.Loader, event, &reply); err != nil || len(reply.BatchItemFailures) > 0 {
		return errors.Join(err, fmt.Errorf("not acknowledged: %v", reply.BatchItemFailures))
	}
	return nil
}

func TestStreamRedeliveryDoublesNothing(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream", "keep_quarantine: 1y")
	messages := []string{"m1", `{"n":1}`, "m2", `{"n":1}`, "m3", "{\"n\":2}\n{broken", "m4", `[{"n":3},`, "m1", `{"n":1}`, "m5", "plain text"}
	for _, wait := range []time.Duration{0, 0, 14 * config.Day} {
		l.Advance(wait)
		l.Must(l.hand(messages...))
		l.Expect("SELECT _FILE, N FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "sqs:web/m1|1", "sqs:web/m2|1", "sqs:web/m3|2")
		l.Expect("SELECT FILE, WHOLE_FILE, RAW FROM FIRN.LOADS.QUARANTINE ORDER BY 1", "sqs:web/m3|false|{broken", `sqs:web/m4|true|[{"n":3},`, "sqs:web/m5|false|plain text")
	}
	l.Equal(l.Keys(l.State(), "loads/web/"), []string{"loads/web/mark.json"})

	l.Advance(18 * config.Day)
	l.Must(l.hand("m6", `{"n":6}`))
	l.Expect("SELECT FILE FROM FIRN.LOADS.FILES", "sqs:web/m6")
}

func TestStreamNeverForgetsANamedMessage(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	for _, id := range []string{"m1", "m2", "m3"} {
		l.Call(config.Loader, events.SQSEvent{Records: []events.SQSMessage{{
			MessageId: id, Body: `{"n":1}`, EventSource: "aws:sqs", EventSourceARN: l.Env.ARN("sqs", l.Env.StreamQueue(&l.Env.Loads[0])),
			MessageAttributes: map[string]events.SQSMessageAttribute{load.NameAttribute: {StringValue: new("orders#1")}},
		}}}, nil)
		l.Advance(60 * config.Day)
	}
	l.Expect("SELECT _FILE FROM EVENTS", "sqs:web/orders#1")
}

func TestStreamSurvivesAFaultAtEachStep(t *testing.T) {
	t.Parallel()
	statement := func(fault wire.Fault) func(loading, int) func() bool {
		return func(l loading, n int) func() bool {
			fired := l.FailNth(config.Loader, n, fault)
			return func() bool { l.Snowflake.Intercept(nil); return fired() }
		}
	}
	call := func(after bool) func(loading, int) func() bool {
		return func(l loading, n int) func() bool {
			return l.Cloud.Inject(cloud.Fault{Nth: n, After: after, Lasting: true, Match: func(c cloud.Call) bool { return c.Principal == string(config.Loader) }})
		}
	}
	for name, arm := range map[string]func(loading, int) func() bool{
		"before a statement": statement(wire.Fault{Before: wire.Internal}), "after a statement": statement(wire.Fault{After: wire.Internal}),
		"before a call": call(false), "after a call": call(true),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, "mode: stream", "keep_quarantine: 1y", "sweep: 0 0 1 1 * UTC")
			l.TickAfter(0, config.Loader)
			n := 0
			for struck := true; struck; {
				n++
				l.Advance(pastLease)
				l.post(fmt.Sprintf("{\"n\":%d,\"new%d\":true}\n{broken", n, n))
				l.post(fmt.Sprintf(`[{"cut":%d}`, n))
				disarm := arm(l, n)
				_ = l.Deliver(t.Context())
				struck = disarm()
				l.recover()
			}
			if n < 10 {
				t.Errorf("only %d steps were tried", n)
			}
			l.Expect("SELECT COUNT(*), COUNT(DISTINCT N) FROM FIRN.PUBLIC.EVENTS", fmt.Sprintf("%d|%d", n, n))
			l.Expect("SELECT COUNT(*), COUNT(DISTINCT FILE) FROM FIRN.LOADS.QUARANTINE", fmt.Sprintf("%d|%d", 2*n, 2*n))
		})
	}
}

func TestStreamTakesUpWhatMetItsLease(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	var once sync.Once
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if s.SQL == "COMMIT" {
			once.Do(func() {
				if err := l.hand("late", `{"n":2}`, "early", `{"n":1}`); err != nil {
					t.Error(err)
				}
			})
		}
		return wire.Fault{}
	})
	l.Must(l.hand("early", `{"n":1}`))
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "1", "2")
}

func TestStreamReplaysAMessageFromQuarantine(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream", "drop: [card]")
	l.Exec("CREATE TABLE FIRN.PUBLIC.EVENTS (N NUMBER NOT NULL); GRANT OWNERSHIP ON TABLE FIRN.PUBLIC.EVENTS TO ROLE FIRN_LOADER")
	l.Must(l.hand("good", `{"n":1}`, "cut", "[{\"n\":2,\"card\":\"4111\"},\r\n{\"n\":3}", "rejected", `{"card":"4111"}`))
	l.Expect("SELECT FILE, RAW FROM FIRN.LOADS.QUARANTINE ORDER BY 1", "sqs:web/cut|[{\"n\":2,\"card\":null},\r\n{\"n\":3}", `sqs:web/rejected|{"card":null}`)

	l.Exec("UPDATE FIRN.LOADS.QUARANTINE SET RAW = RAW || ']' WHERE FILE = 'sqs:web/cut'")
	for range 2 {
		l.ask(handler.Request{Action: handler.ActionReplay})
		l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY N", "1", "2", "3")
		l.Expect("SELECT RAW FROM FIRN.LOADS.QUARANTINE", `{"card":null}`)
	}
	l.Equal(l.copies(), 0)
}

func TestStreamKeepsEveryCharacterInStatementsOfBoundedSize(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	random := rand.New(rand.NewPCG(8, 8))
	pieces := []string{`"`, `""`, ",", "\n", "\r\n", `\`, `\N`, "?", "'", " ", "é", "😀", "NULL", "\t"}
	var messages, want []string
	for n := range 1500 {
		var text strings.Builder
		for range random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if n%100 == 0 {
			text.WriteString(strings.Repeat("x", 90_000))
		}
		body, err := json.Marshal(map[string]any{"n": n, "text": text.String()})
		l.Must(err)
		messages, want = append(messages, fmt.Sprint("m", n), string(body)), append(want, text.String())
	}
	l.Must(l.hand(messages...))
	l.Expect("SELECT TEXT FROM FIRN.PUBLIC.EVENTS ORDER BY N", want...)

	inserts := 0
	for _, statement := range l.Sent(config.Loader) {
		if strings.Contains(statement.SQL, "xxx") {
			t.Errorf("a value is in the text of %.100s", statement.SQL)
		}
		if strings.HasPrefix(statement.SQL, `INSERT INTO "FIRN"."LOADS"."_STAGED"`) {
			inserts++
		}
	}
	if inserts < 3 || inserts > 6 {
		t.Errorf("3,000 rows of 1.5 MB took %d INSERTs", inserts)
	}
}

func TestStreamTakesFilesToo(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream", "key: id", "every: 1h", "exclude: ['*']")
	l.Must(l.hand("m1", `{"id":1,"by":"queue"}`))
	l.Must(l.hand("m2", `{"id":2,"by":"queue"}`))
	l.Expect("SELECT ID FROM FIRN.PUBLIC.EVENTS", "1")

	// What waits is still loaded after the load has left stream mode.
	l.Reconfigure(webLoad("key: id"))
	l.batch("backfill", `{"id":2,"by":"file"} {"id":3,"by":"file"}`)
	l.Expect(`SELECT COUNT(*), COUNT(DISTINCT ID) FROM FIRN.PUBLIC.EVENTS`, "3|3")

	l.Reconfigure(webLoad("key: id", "mode: stream"))
	l.batch("more", `{"id":4,"by":"file"}`)
	l.Expect(`SELECT "BY" FROM FIRN.PUBLIC.EVENTS WHERE ID = 4`, "file")
}

func TestStreamDoctorWarnsAgainstPurgingDeadEvents(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "mode: stream")
	l.SandboxOnly()
	l.Equal(l.failedLinks(), []string(nil))
	_, err := sqs.NewFromConfig(l.Cloud.Config("person")).SendMessage(t.Context(),
		&sqs.SendMessageInput{QueueUrl: new(l.Cloud.QueueURL(l.Env.DeadEventQueue())), MessageBody: new("{}")})
	l.Must(err)
	l.expectFailedLink("1 dead letters", "start-message-move-task")
}
