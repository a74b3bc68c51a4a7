package load_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/events"
	"firn/functions/loader/handler"
	"firn/scripts/sandbox/cloud"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// put writes to any bucket, with or without versions.
func (l loading) put(bucket, key, content string) {
	l.t.Helper()
	_, err := l.landing.Client.PutObject(l.t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(content)})
	l.Must(err)
}

// newLakes has a folder of one name in three buckets.
func newLakes(t *testing.T) loading {
	a := sandboxtest.New(t, `loads:
  - {name: web, prefix: dt=1}
  - {name: flat, prefix: dt=1, bucket: lake}
  - {name: whole, prefix: dt=1, bucket: pond, mode: direct, format: json}`)
	a.SandboxOnly()
	return loading{a, t, store.New(a.Cloud.Config("producer"), a.Env.LandingBucket())}
}

func TestExistingBucketsAreOnlyRead(t *testing.T) {
	t.Parallel()
	l := newLakes(t)
	for _, bucket := range []string{l.landing.Bucket, "lake", "pond"} {
		l.put(bucket, "dt=1/a+b 100%", `{"n":1}`)
		l.put(bucket, "dt=1/c+d", `{"n":2}`)
		l.put(bucket, "elsewhere/e+f", `{"n":-1}`)
	}
	l.Notify()
	const sums = "SELECT (SELECT SUM(N) FROM WEB), (SELECT SUM(N) FROM FLAT), (SELECT SUM(DATA:n::INT) FROM WHOLE)"
	l.Expect(sums, "3|3|3")
	l.Expect("SELECT DISTINCT LOAD_NAME, BUCKET FROM LOADS.FILES ORDER BY 1", "flat|lake", "web|NULL", "whole|pond")

	l.Cloud.DropNotifications(true)
	for _, bucket := range []string{"lake", "pond"} {
		l.Advance(pastLease)
		l.put(bucket, "dt=1/g h", `{"n":10}`)
		l.Must(l.Invoke(t.Context(), config.Loader, json.RawMessage(fmt.Sprintf(
			`{"source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":%q},"object":{"key":%q}}}`, bucket, url.QueryEscape("dt=1/g h"))), nil))
		l.put(bucket, "dt=1/unannounced", `{"n":100}`)
	}
	l.Expect(sums, "3|13|13")
	l.TickAfter(config.Day, config.Loader)
	l.Expect(sums, "3|113|113")
	l.expectNoWakeUp(func() { l.TickAfter(config.Day, config.Loader) })

	for _, call := range l.Cloud.Calls() {
		foreign := strings.Contains(call.Resource, ":::lake") || strings.Contains(call.Resource, ":::pond")
		if foreign && call.Principal != "producer" && !strings.HasPrefix(call.Action, "s3:Get") && !strings.HasPrefix(call.Action, "s3:List") {
			t.Errorf("the %s called %s on %s", call.Principal, call.Action, call.Resource)
		}
	}
}

func TestExistingBucketWithoutVersionsLosesNoFileInSilence(t *testing.T) {
	t.Parallel()
	l := newLakes(t)
	for _, bucket := range []string{"lake", "pond"} {
		l.put(bucket, "dt=1/latest", `{"n":1}`)
		l.put(bucket, "dt=1/latest", `{"n":2}`)
	}
	l.Notify()
	l.Expect("SELECT N FROM FLAT UNION ALL SELECT DATA:n::INT FROM WHOLE", "2", "2")
	l.Expect("SELECT LOAD_NAME FROM LOADS.QUARANTINE WHERE CONTAINS(REASON, 'overwritten') ORDER BY 1", "flat", "whole")

	// The old bytes come back in one bucket, which settles nothing for the other.
	l.Advance(config.Day)
	l.put("lake", "dt=1/latest", `{"n":1}`)
	l.Notify()
	l.Expect("SELECT SUM(N), (SELECT LISTAGG(LOAD_NAME) FROM LOADS.QUARANTINE) FROM FLAT", "3|whole")
}

func TestSweepLeavesWhatAnExistingBucketsOwnerWithdrew(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Cloud.DropNotifications(true)
	l.drop("web/replaced", `{"n":1}`)
	l.drop("web/replaced", `{"n":2}`)
	l.drop("web/deleted", `{"n":3}`)
	l.Must(l.landing.Delete(t.Context(), "web/deleted"))
	l.Env.Loads[0].Bucket = l.landing.Bucket // the sandbox's only bucket with versions
	l.ask(handler.Request{Action: handler.ActionSweep})
	l.Expect("SELECT N FROM EVENTS", "2")
	tags, err := l.landing.Client.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &l.landing.Bucket, Key: aws.String("web/replaced")})
	l.Must(err)
	l.Equal(len(tags.TagSet), 0)
}

func TestDoctorReadsAFileOfEachFolder(t *testing.T) {
	t.Parallel()
	l := newLakes(t)
	stage := "COPY from " + l.Env.FolderStage(&l.Env.Loads[2]).Display()
	expectFailing := func(want ...string) {
		t.Helper()
		var checkup job.Checkup
		l.Must(l.Invoke(t.Context(), config.Loader, job.CheckupRequest{Action: job.ActionDoctor}, &checkup))
		var got []string
		for _, finding := range checkup.Findings {
			if isFault(finding) {
				got = append(got, finding.Link)
			}
		}
		l.Equal(got, want)
	}
	deny := func(action string) func() bool {
		return l.Cloud.Inject(cloud.Fault{Denied: true, Lasting: true, Match: func(c cloud.Call) bool {
			return strings.HasPrefix(c.Action, action) && !strings.Contains(c.Resource, l.Env.Stack())
		}})
	}
	expectFailing()
	allow := deny("s3:List")
	expectFailing("folder s3://lake/dt=1/", "folder s3://pond/dt=1/", stage)
	allow()

	l.Cloud.DropNotifications(true)
	l.put("lake", "dt=1/a", "{}")
	l.put("pond", "dt=1/a", "{corrupt")
	expectFailing()
	deny("s3:GetObject")
	expectFailing("folder s3://lake/dt=1/", stage)
}

func TestDirectSamples(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "bucket: acme-lake", "prefix: trips", "key: tripId")
	trips, err := events.Direct.ReadFile("direct/trips.parquet")
	l.Must(err)
	payload, err := events.Direct.ReadFile("direct/drop-existing-bucket.json")
	l.Must(err)
	l.put("acme-lake", "trips/dt=2026-03-02/trips.parquet", string(trips))
	l.Must(l.Invoke(t.Context(), config.Loader, payload, nil))
	l.Expect("SELECT TRIP_ID, FARE FROM EVENTS ORDER BY 1", "t-1|12.00", "t-2|7.40", "t-3|31.95")
}
