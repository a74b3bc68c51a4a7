package load_test

import (
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/shared/config"
)

// fences names the tables that are the loads' own fences.
func (l loading) fences() (names []string) {
	for _, row := range l.Rows("SHOW TABLES LIKE '_FENCE_%' IN SCHEMA FIRN.LOADS") {
		names = append(names, "FIRN.LOADS."+row[1])
	}
	return names
}

func TestALongTransactionHoldsUpNoOtherLoad(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.Reconfigure(webLoad() + "  - {name: orders}\n")
	l.batch("1", `{"n":1}`)
	l.Exec("BEGIN; UPDATE " + l.fences()[0] + " SET BATCH = 'still at work'")
	l.drop("orders/1", `{"n":2}`)
	l.Advance(4 * time.Minute) // not long enough for Snowflake to abort it
	l.Notify()
	l.Exec("COMMIT")
	l.TickAfter(15 * time.Minute)
	l.Expect("SELECT N FROM ORDERS", "2")
	l.Equal(len(l.fences()), 2)
}

func TestLoadWaitsForALateCommitOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.batch("0", `{"n":0}`)
	l.Exec("DROP TABLE " + l.fences()[0])
	l.Advance(pastLease)

	object := l.drop("web/1", `{"n":1}`)
	l.Exec(`BEGIN; UPDATE LOADS._FENCE SET BATCH = 'old'; INSERT INTO EVENTS (N) VALUES (1);
		INSERT INTO LOADS.FILES (FILE, ETAG, LOAD_NAME, BATCH) VALUES ('web/1', '` + strings.Trim(object.ETag, `"`) + `', 'web', 'old')`)
	committed := make(chan error, 1)
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.Contains(s.SQL, `"_FENCE" SET`) {
			time.AfterFunc(100*time.Millisecond, func() { // time enough to load twice, were there no wait
				_, err := l.Session.Exec(t.Context(), "COMMIT")
				committed <- err
			})
		}
		return wire.Fault{}
	})
	l.Equal(l.loadNow(object).Repeats, int64(1))
	l.Must(<-committed)
	l.Expect("SELECT N FROM EVENTS ORDER BY N", "0", "1")
}

func TestLoadStoresNoNullForAValueThatSnowflakeCannotRead(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.SandboxOnly()
	l.batch("0", `{"n":0}`)
	l.garbleStagedParts(`"12345"`, `"12x45"`)
	l.batch("1", `{"n":12345}`, "2", `{"n":2}`)
	l.Expect("SELECT N FROM EVENTS ORDER BY N", "0", "2")
	l.Expect("SELECT FILE, CONTAINS(REASON, 'could not read a value') FROM LOADS.QUARANTINE", "web/1|true")
}

// garbleStagedParts changes the stage's files just before each COPY.
func (l loading) garbleStagedParts(from, to string) {
	state := l.State()
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if !strings.HasPrefix(s.SQL, "COPY") {
			return wire.Fault{}
		}
		for _, key := range l.Keys(state, config.StagePrefix) {
			part, err := state.Client.GetObject(l.t.Context(), &s3.GetObjectInput{Bucket: &state.Bucket, Key: &key})
			l.Must(err)
			unpacked, err := gzip.NewReader(part.Body)
			l.Must(err)
			text, err := io.ReadAll(unpacked)
			l.Must(errors.Join(err, part.Body.Close()))
			garbled := strings.NewReader(sandboxtest.Gzip(strings.ReplaceAll(string(text), from, to)))
			_, err = state.Client.PutObject(l.t.Context(), &s3.PutObjectInput{Bucket: &state.Bucket, Key: &key, Body: garbled})
			l.Must(err)
		}
		return wire.Fault{}
	})
}
