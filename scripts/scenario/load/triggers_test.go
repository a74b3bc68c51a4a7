package load_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"firn/events"
	"firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/batch"
)

func (l loading) payload(name string) json.RawMessage {
	l.t.Helper()
	text, err := events.Payloads.ReadFile("payloads/loader/" + name)
	l.Must(err)
	return json.RawMessage(strings.ReplaceAll(string(text), events.LandingBucket, l.landing.Bucket))
}

func TestLoadSamplePayloads(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "sweep: 0 0 1 1 * UTC")
	l.batch("first", `{"sample":"first"}`)
	l.Cloud.DropNotifications(true)
	names, err := fs.Glob(events.Payloads, "payloads/loader/*.json")
	l.Must(err)
	for _, name := range names {
		t.Run(path.Base(name), func(t *testing.T) {
			l, name := l.in(t), path.Base(name)
			l.Advance(2 * time.Hour)
			l.drop("web/dt=2026-03-02/page views.ndjson", `{"sample":"`+name+`"}`)
			var reply json.RawMessage
			l.Must(l.Invoke(t.Context(), config.Loader, l.payload(name), &reply))
			if strings.Contains(string(reply), "itemIdentifier") || strings.Contains(string(reply), `"error"`) {
				t.Errorf("reply: %s", reply)
			}
			want := "0"
			if strings.HasPrefix(name, "drop-") || name == "load.json" || name == "sweep.json" {
				want = "1"
			}
			l.Expect("SELECT COUNT(*) FROM FIRN.PUBLIC.EVENTS WHERE \"SAMPLE\" = '"+name+"'", want)
		})
	}
}

func TestLoadTellsRawKeysFromEncoded(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Cloud.DropNotifications(true)
	l.drop("web/a b", `{"n":1}`)
	raw := l.drop("web/a+b", `{"n":2}`)
	event := fmt.Sprintf(`{"source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":%q},"object":{"key":%q,"version-id":%q}}}`,
		l.landing.Bucket, raw.Key, raw.Version)
	l.Must(l.Invoke(t.Context(), config.Loader, json.RawMessage(event), new(any)))
	l.Expect("SELECT _FILE, N FROM FIRN.PUBLIC.EVENTS", "web/a+b|2")
}

func TestLoadFailsOnlyTheMessagesThatItCannotNote(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.drop("web/dt=2026-03-02/page views.ndjson", `{"n":1}`)
	good := string(l.payload("drop-s3.json"))
	var event lambdaevents.SQSEvent
	for _, m := range [][2]string{
		{"junk", "hello"},
		{"good", good},
		{"other bucket", strings.ReplaceAll(good, l.landing.Bucket, "elsewhere")},
		{"removal", strings.ReplaceAll(good, "ObjectCreated:Put", "ObjectRemoved:Delete")},
	} {
		event.Records = append(event.Records, lambdaevents.SQSMessage{MessageId: m[0], Body: m[1], EventSource: "aws:sqs"})
	}
	failures := func() (ids []string) {
		var response lambdaevents.SQSEventResponse
		l.Must(l.Invoke(t.Context(), config.Loader, event, &response))
		for _, failure := range response.BatchItemFailures {
			ids = append(ids, failure.ItemIdentifier)
		}
		return ids
	}
	disarm := l.Cloud.Inject(cloud.Fault{Lasting: true})
	l.Equal(failures(), []string{"junk", "good", "other bucket"})
	disarm()
	l.Equal(failures(), []string{"junk", "other bucket"})
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "1")
}

func TestLoadIgnoresWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	l := newLoading(t, `exclude: ["*.crc", _temporary]`)
	l.ExpectSilence(func() {
		for _, key := range []string{"web/folder/", "web/a.crc", "web/day/_temporary/0/part", "website/a", "other/a"} {
			l.drop(key, "{}")
		}
		l.Notify()
		l.TickAfter(config.Day, config.Loader)
	})
	l.Equal(l.Keys(l.State(), "loads/"), []string(nil))
}

func TestLoadWaitsForEvery(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.drop("web/0", `{"n":0}`)
	l.Notify()
	l.ExpectSilence(func() {
		for n := 1; n < 15; n++ {
			l.TickAfter(time.Minute, config.Loader)
			l.drop(fmt.Sprint("web/", n), fmt.Sprintf(`{"n":%d}`, n))
			l.Notify()
		}
	})
	l.TickAfter(time.Minute, config.Loader)
	l.Expect("SELECT COUNT(*), COUNT(DISTINCT _LOADED_AT) FROM FIRN.PUBLIC.EVENTS", "15|2")
	l.expectNoWakeUp(func() {
		for range 4 {
			l.TickAfter(config.Day/2, config.Loader)
		}
	})
}

func TestLoadTakesTheSameBytesOnce(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	first := l.drop("web/a", `{"n":1}`)
	newest := l.drop("web/a", `{"n":1}`)
	unlabelled := l.drop("web/a", `{"n":1}`)
	unlabelled.ETag = "" // so that only its SHA-256 gives it away
	l.Equal(l.loadNow(first, newest, unlabelled).Tables[0].Rows, int64(1))
	l.ExpectSilence(func() { l.Advance(20 * time.Minute); l.Notify() }) // their notifications, late

	l.Equal(l.loadNow(l.drop("web/a", `{"n":1}`)).Files[0].Status, batch.Repeat)
	l.Equal(l.loadNow(newest).Files[0], load.FileResult{File: "web/a", Status: batch.Loaded, Records: 1})
	l.batch("a", `{"n":2}`, "a", `{"n":3}`, "a", `{"n":1}`, "b", `{"n":1}`)
	l.Expect("SELECT _FILE, N FROM FIRN.PUBLIC.EVENTS ORDER BY 1, 2", "web/a|1", "web/a|2", "web/a|3", "web/b|1")
	l.Equal(l.Keys(l.State(), config.StagePrefix), []string(nil))
}

func TestLoadTagsWhatMayExpire(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	corrupt := sandboxtest.Gzip("{}")[:12]
	for _, f := range [][3]string{{"web/good", `{"n":1}`, "team=shop"}, {"web/cut", corrupt, "team=shop"}, {"web/copy", corrupt, "firn=loaded"}} {
		_, err := l.landing.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &l.landing.Bucket, Key: &f[0], Body: strings.NewReader(f[1]), Tagging: &f[2]})
		l.Must(err)
	}
	l.Notify()
	l.Equal([][]string{l.tags("web/good"), l.tags("web/cut"), l.tags("web/copy")}, [][]string{{"team=shop", "firn=loaded"}, {"team=shop"}, nil})
}

func (l loading) tags(key string) (pairs []string) {
	l.t.Helper()
	out, err := l.landing.Client.GetObjectTagging(l.t.Context(), &s3.GetObjectTaggingInput{Bucket: &l.landing.Bucket, Key: &key})
	l.Must(err)
	for _, tag := range out.TagSet {
		pairs = append(pairs, *tag.Key+"="+*tag.Value)
	}
	return pairs
}

func TestLoadKeepsTheFileOfARecordThatIsTooLong(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "drop: [padding]")
	wrapper := `{"Records":[` + strings.Repeat(`{"n":1,"padding":"`+strings.Repeat("x", 1<<20)+`"},`, 17) + `{"n":1}]}`
	l.batch("alone", sandboxtest.Gzip(wrapper), "among", sandboxtest.Gzip(ndjson(`{"n":2}`, wrapper)))
	l.Expect("SELECT FILE, LINE, WHOLE_FILE FROM FIRN.LOADS.QUARANTINE ORDER BY 1", "web/alone|1|true", "web/among|2|false")
	l.Equal([][]string{l.tags("web/alone"), l.tags("web/among")}, [][]string{nil, nil})

	l.Reconfigure(webLoad("drop: [padding]", "records: Records"))
	l.ask(handler.Request{Action: handler.ActionReplay})
	l.Expect("SELECT _FILE, COUNT(*) FROM EVENTS GROUP BY 1 ORDER BY 1", "web/alone|18", "web/among|1")
	l.Equal([][]string{l.tags("web/alone"), l.tags("web/among")}, [][]string{{"firn=loaded"}, nil})
}

func TestLoadQuarantinesAFileDeletedTooSoon(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.drop("web/twin", `{"n":3}`)
	hidden, erased, twin := l.drop("web/hidden", `{"n":1}`), l.drop("web/erased", `{"n":2}`), l.drop("web/twin", `{"n":3}`)
	for _, input := range []*s3.DeleteObjectInput{{Key: &hidden.Key}, {Key: &erased.Key, VersionId: &erased.Version}, {Key: &twin.Key, VersionId: &twin.Version}} {
		input.Bucket = &l.landing.Bucket
		_, err := l.landing.Client.DeleteObject(t.Context(), input)
		l.Must(err)
	}
	l.Notify()
	l.TickAfter(15*time.Minute, config.Loader)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "1", "3")
	l.Expect("SELECT FILE, CONTAINS(REASON, 'was deleted') FROM FIRN.LOADS.QUARANTINE", "web/erased|true")
}

func TestLoadAlertsWhenTheProducerGoesQuiet(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "expect_every: 2h")
	l.TickAfter(0, config.Loader)
	l.batch("1", `{"n":1}`)
	l.TickAfter(2*time.Hour-job.Tick, config.Loader)
	l.ExpectAlerts("gone quiet", 0)
	l.ExpectSilence(func() { l.TickAfter(job.Tick, config.Loader); l.TickAfter(time.Hour, config.Loader) })
	l.ExpectAlerts("gone quiet", 1)
	l.batch("2", `{"n":2}`)
	l.ExpectAlerts("gone quiet", 2)
	l.ExpectAlerts("RESOLVED", 1)
}

func TestSweepLoadsFilesWhoseNotificationsWereLost(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("announced", `{"n":-1}`+"\n{broken")
	l.Cloud.DropNotifications(true)
	var drops errgroup.Group
	drops.SetLimit(4)
	for n := range 2500 {
		// Some keys have several versions, and one of those spans two pages of the listing.
		drops.Go(func() error { l.drop(fmt.Sprintf("web/é +%04d", n/7), fmt.Sprintf(`{"n":%d}`, n)); return nil })
	}
	l.Must(drops.Wait())
	l.drop("web/bad", "{}\n{broken")

	// The first sweep fails after one page, too soon after the last batch to load it, and the next goes on from there.
	l.Reconfigure(webLoad("every: 1y"))
	listing := func(c cloud.Call) bool { return c.Action == "s3:ListBucketVersions" }
	disarm := l.Cloud.Inject(cloud.Fault{Nth: 2, Denied: true, Match: listing})
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })
	l.Equal(disarm(), true)
	l.Reconfigure(webLoad())
	disarm = l.Cloud.Inject(cloud.Fault{Nth: 3, Match: listing})
	l.Sent(config.Loader)
	l.TickAfter(time.Hour, config.Loader)
	l.Equal(disarm(), false)
	if sent := l.Sent(config.Loader); len(sent) > 10 {
		t.Errorf("a steady batch took %d statements, want at most 10: %v", len(sent), sent)
	}
	l.Expect("SELECT COUNT(N), COUNT(DISTINCT N), COUNT(DISTINCT _LOADED_AT) FROM FIRN.PUBLIC.EVENTS", "2501|2501|2")
	l.expectNoWakeUp(func() {
		l.TickAfter(config.Day, config.Loader)
		l.Equal(l.ask(handler.Request{Action: handler.ActionSweep}).Result.Found, int64(0))
	})
}

func TestSweepStartsFromSince(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "since: 2026-03-05")
	l.Cloud.DropNotifications(true)
	l.drop("web/old", `{"n":1}`)
	l.Advance(10 * config.Day)
	l.drop("web/new", `{"n":2}`)
	l.TickAfter(10*config.Day, config.Loader)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS", "2")

	l.Reconfigure(webLoad("since: 2026-01-01"))
	l.TickAfter(time.Hour, config.Loader)
	l.Expect("SELECT N FROM FIRN.PUBLIC.EVENTS ORDER BY 1", "1", "2")
}
