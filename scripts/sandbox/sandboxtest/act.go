package sandboxtest

import (
	"bytes"
	"compress/gzip"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// Call invokes a function, which must not fail. result may be nil.
func (a *Account) Call(function config.Function, payload, result any) {
	a.T.Helper()
	a.Must(a.Invoke(a.T.Context(), function, payload, result))
}

// TickAfter moves the clock on and plays Scheduler, for the given functions or for all.
func (a *Account) TickAfter(wait time.Duration, functions ...config.Function) {
	a.T.Helper()
	a.Advance(wait)
	a.Must(a.Tick(a.T.Context(), functions...))
}

// Notify delivers what waits in the loader's queues.
func (a *Account) Notify() {
	a.T.Helper()
	a.Must(a.Deliver(a.T.Context()))
}

// Command opens a session like that of a firn command, whose statements count as firn's own.
func (a *Account) Command() *snowflake.Session {
	a.T.Helper()
	session, err := a.Connect(a.T.Context(), "firn:"+a.Env.Name+":command")
	a.Must(err)
	a.T.Cleanup(session.Close)
	return session
}

// State is the state bucket, with a person's rights.
func (a *Account) State() *store.Store {
	return store.New(a.Cloud.Config("person"), a.Env.StateBucket())
}

// Landing is the landing bucket, with a producer's rights.
func (a *Account) Landing() *store.Store {
	return store.New(a.Cloud.Config("producer"), a.Env.LandingBucket())
}

// Keys lists a folder of a bucket.
func (a *Account) Keys(bucket *store.Store, prefix string) (keys []string) {
	a.T.Helper()
	for object, err := range bucket.List(a.T.Context(), prefix) {
		a.Must(err)
		keys = append(keys, *object.Key)
	}
	return keys
}

// Drop puts a file in the landing bucket, as a producer would.
func (a *Account) Drop(key, content string) *s3.PutObjectOutput {
	a.T.Helper()
	landing := a.Landing()
	stored, err := landing.Client.PutObject(a.T.Context(),
		&s3.PutObjectInput{Bucket: &landing.Bucket, Key: &key, Body: strings.NewReader(content)})
	a.Must(err)
	return stored
}

// Gzip compresses a file's content.
func Gzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a buffer cannot fail
	_ = w.Close()
	return packed.String()
}
