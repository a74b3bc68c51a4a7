package load_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

const onGoogle = "google: {gcs_bucket: acme-stage, key_secret: firn/google}\n"

func newGoogleLoading(t *testing.T, settings ...string) loading {
	t.Helper()
	l := newLoading(t, settings...)
	l.SandboxOnly()
	l.Reconfigure(onGoogle + webLoad(settings...))
	return l
}

// post sends a message to the queue of the load web, as a producer would.
func (l loading) post(body string) {
	l.t.Helper()
	queue := l.Cloud.QueueURL(l.Env.StreamQueue(&l.Env.Loads[0]))
	_, err := sqs.NewFromConfig(l.Cloud.Config("producer")).SendMessage(l.t.Context(), &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body})
	l.Must(err)
}

// pinnedN keeps a widening, which has a COMMIT of its own, out of playTroubles.
const pinnedN = "columns: {n: integer}"

// playTroubles sends duplicates, a new column and a bad record, and loses one run before its COMMIT and one after.
// Events without the key are among them, since the key would hide a double load.
func (l loading) playTroubles(send func(name, events string)) {
	l.t.Helper()
	crashed := func(fault wire.Fault, name, events string) {
		l.Advance(pastLease)
		send(name, events)
		struck := false
		l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
			if s.SQL != "COMMIT" {
				return wire.Fault{}
			}
			struck = true
			return fault
		})
		l.Notify()
		l.Snowflake.Intercept(nil)
		l.Equal(struck, true)
		l.recover()
	}
	send("1", `{"id":"a","n":1,"note":""}
{"id":"b","n":2,"note":"say \"hi\",\r\n\\N é😀"}
{"id":"a","n":-1}`)
	l.Notify()
	crashed(wire.Fault{Before: wire.Internal}, "2", `{"id":"b","n":-2}
{"id":"c","n":3,"page":{"seenAt":"2026-03-01T10:00:00+01:00","tags":["x",1]}}
{"n":4}`)
	crashed(wire.Fault{After: wire.Internal}, "3", `{"id":"d","n":5.5}
{"id":"e","n":
{"n":6}`)

	l.Expect("SELECT ID, N, NOTE, PAGE_SEEN_AT, TO_JSON(PAGE_TAGS), TO_JSON(_UNMAPPED_DATA), _LINE FROM FIRN.PUBLIC.EVENTS ORDER BY N NULLS LAST",
		"a|1||NULL|NULL|NULL|1",
		"b|2|say \"hi\",\r\n\\N é😀|NULL|NULL|NULL|2",
		`c|3|NULL|2026-03-01T09:00:00Z|["x",1]|NULL|2`,
		"NULL|4|NULL|NULL|NULL|NULL|3",
		"NULL|6|NULL|NULL|NULL|NULL|3",
		`d|NULL|NULL|NULL|NULL|{"N":5.5}|1`)
	l.Expect("SELECT LISTAGG(COLUMN_NAME || ' ' || DATA_TYPE, ', ') WITHIN GROUP (ORDER BY COLUMN_NAME) FROM FIRN.INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'EVENTS'",
		"ID TEXT, N NUMBER, NOTE TEXT, PAGE_SEEN_AT TIMESTAMP_TZ, PAGE_TAGS VARIANT, _FILE TEXT, _LINE NUMBER, _LOADED_AT TIMESTAMP_LTZ, _UNMAPPED_DATA VARIANT")
	l.Expect("SELECT LINE, RAW FROM FIRN.LOADS.QUARANTINE", `2|{"id":"e","n":`)
	l.Expect("SELECT COUNT(*), SUM(RECORDS), SUM(QUARANTINED) FROM FIRN.LOADS.FILES", "3|8|1")
	l.ExpectAlerts("quarantined records", 1)
}

func (l loading) dropAs(name, events string) { l.drop("web/"+name, events) }

// copies counts the loader's COPY statements so far.
func (l loading) copies() (count int) {
	for _, statement := range l.Sent(config.Loader) {
		if strings.HasPrefix(statement.SQL, "COPY") {
			count++
		}
	}
	return count
}

// stagedOnS3 reports whether anybody has touched the stage's folder of the state bucket.
func (l loading) stagedOnS3() bool {
	for _, call := range l.Cloud.Calls() {
		if strings.Contains(call.Resource, "/"+config.StagePrefix) {
			return true
		}
	}
	return false
}

func (l loading) playTroublesOnGoogle() {
	l.t.Helper()
	l.playTroubles(l.dropAs)
	l.Equal(l.stagedOnS3(), false)
	left, err := l.Google.List(l.t.Context(), "acme-stage", "")
	l.Must(err)
	l.Equal(len(left), 0)
}

func TestLoadGivesOneTableInEveryMode(t *testing.T) {
	t.Parallel()
	t.Run("batch on S3", func(t *testing.T) {
		t.Parallel()
		l := newLoading(t, "key: id", pinnedN)
		l.playTroubles(l.dropAs)
		l.Equal(l.stagedOnS3(), true)
		l.Equal(l.copies(), 5)
	})
	t.Run("batch on GCS", func(t *testing.T) {
		t.Parallel()
		newGoogleLoading(t, "key: id", pinnedN).playTroublesOnGoogle()
	})
	t.Run("stream", func(t *testing.T) {
		t.Parallel()
		l := newLoading(t, "key: id", pinnedN, "mode: stream")
		l.playTroubles(func(_, events string) { l.post(events) })
		l.Equal(l.stagedOnS3(), false)
		l.Equal(l.copies(), 0)
	})
}
