package erase_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	archiver "firn/functions/archiver/handler"
	loader "firn/functions/loader/handler"
	"firn/scripts/erase"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/evidence/chain"
)

const ada = "ada@example.com"

// account is one in which people ask to be forgotten.
type account struct {
	*sandboxtest.Account
	asked *int
}

func newAccount(t *testing.T, yaml string) account {
	t.Helper()
	t.Parallel()
	return account{sandboxtest.New(t, yaml), new(0)}
}

func (a account) request(request erasure.Request) erase.Erasure {
	*a.asked++
	request.ID = fmt.Sprint("E", *a.asked)
	return erase.Erasure{Env: a.Env, Request: request, Reason: "request 7", AskedBy: "the test", Invoke: a.Invoke, Waiting: a.T.Logf}
}

// find returns the counts, each as TABLE.COLUMN ROWS ACTION.
func (a account) find(request erasure.Request) []string {
	a.T.Helper()
	asked := a.request(request)
	a.Must(asked.Check(a.T.Context()))
	return a.counts(asked.Find(a.T.Context()))
}

func (a account) erase(values ...string) []string {
	a.T.Helper()
	return a.counts(a.apply(erasure.Request{Values: values}).Findings)
}

func (a account) apply(request erasure.Request) erasure.Receipt {
	a.T.Helper()
	request.Apply = true
	asked := a.request(request)
	a.Must(asked.Check(a.T.Context()))
	receipt, err := asked.Apply(a.T.Context())
	a.Must(err)
	return receipt
}

func (a account) counts(found erasure.Findings) (lines []string) {
	a.T.Helper()
	if len(found.Failures) > 0 {
		a.T.Fatalf("the search failed: %q", found.Failures)
	}
	for _, c := range found.Counts {
		lines = append(lines, fmt.Sprintf("%s.%s %d %s", c.Table.Object.Display(), c.Column.Display(), c.Rows, c.Action))
	}
	return lines
}

// archive runs the archiver, and expects each view to end with the status.
func (a account) archive(request archiver.Request, want archive.Status) {
	a.T.Helper()
	a.Advance(time.Hour)
	var response archiver.Response
	a.Call(config.Archiver, request, &response)
	for _, o := range response.Views {
		if o.Status != want {
			a.T.Errorf("%s is %s: %s %v", o.View, o.Status, o.Reason, o.Days)
		}
	}
}

func (a account) archiveNow() {
	a.T.Helper()
	a.archive(archiver.Request{Action: archiver.ActionArchive}, archive.Archived)
}

// compareAll reads the whole source again, in each way that there is.
func (a account) compareAll() {
	a.T.Helper()
	a.archiveNow()
	a.archive(archiver.Request{Action: archiver.ActionVerify, Request: archive.Request{Repair: true}}, archive.Verified)
	a.archive(archiver.Request{Action: archiver.ActionVerify}, archive.Verified)
}

// load drops files, given as names and contents, and loads each in a batch of its own.
func (a account) load(files ...string) {
	a.T.Helper()
	for i := 0; i < len(files); i += 2 {
		a.Advance(time.Hour)
		a.Drop("web/"+files[i], files[i+1])
		a.Notify()
	}
}

func (a account) ask(action string, files ...string) loader.Response {
	a.T.Helper()
	a.Advance(time.Hour)
	var response loader.Response
	corrects := action == loader.ActionReload || action == loader.ActionRetract
	a.Call(config.Loader, loader.Request{Action: action, Load: "web", Files: files, Apply: corrects}, &response)
	a.Equal(response.Error, "")
	return response
}

// sealed returns the text of the evidence's data files and manifests, in lower case.
func (a account) sealed() string {
	a.T.Helper()
	bucket := chain.Open(a.Cloud.Config("person"), a.Env)
	var text strings.Builder
	for _, key := range a.Keys(bucket.Store, "") {
		object, err := bucket.Client.GetObject(a.T.Context(), &s3.GetObjectInput{Bucket: &bucket.Bucket, Key: &key})
		a.Must(err)
		var content io.Reader = object.Body
		if strings.HasSuffix(key, ".gz") {
			content, err = gzip.NewReader(content)
			a.Must(err)
		}
		_, err = io.Copy(&text, content)
		a.Must(errors.Join(err, object.Body.Close()))
	}
	return strings.ToLower(text.String())
}

func (a account) expectNotSealed(text string) {
	a.T.Helper()
	if strings.Contains(a.sealed(), text) {
		a.T.Errorf("the evidence holds %s", text)
	}
}

// expectNowhere looks for a text in the evidence, in every table of firn's, in the state bucket and in each statement.
func (a account) expectNowhere(text string) {
	a.T.Helper()
	a.expectNotSealed(text)
	look := func(where string, content any) {
		a.T.Helper()
		if strings.Contains(strings.ToLower(fmt.Sprint(content)), text) {
			a.T.Errorf("%s holds %s: %.600v", where, text, content)
		}
	}
	for _, table := range a.Rows("SELECT TABLE_SCHEMA || '.' || TABLE_NAME FROM FIRN.INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE = 'BASE TABLE'") {
		look(table[0], a.Rows("SELECT * FROM FIRN."+table[0]))
	}
	for _, key := range a.Keys(a.State(), "") {
		var record json.RawMessage
		if _, err := a.State().Read(context.WithoutCancel(a.T.Context()), key, &record); err == nil {
			look(key, string(record))
		}
	}
	for _, statement := range a.Snowflake.Statements() {
		if strings.HasPrefix(statement.Tag, "firn:") {
			look("a statement", statement.SQL)
		}
	}
}

// send delivers messages to the stream web.
func (a account) send(bodies ...string) {
	a.T.Helper()
	queue := a.Cloud.QueueURL(a.Env.StreamQueue(&a.Env.Loads[0]))
	for _, body := range bodies {
		_, err := sqs.NewFromConfig(a.Cloud.Config("producer")).SendMessage(a.T.Context(), &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body})
		a.Must(err)
	}
	a.Notify()
}
