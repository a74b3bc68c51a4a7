package load_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/load"
	"firn/shared/load/table"
	"firn/shared/store"
)

// loading is an account with the load web, which takes web/ to EVENTS.
type loading struct {
	*sandboxtest.Account
	t       *testing.T
	landing *store.Store
}

func webLoad(settings ...string) string {
	if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, "table:") }) {
		settings = append(settings, "table: EVENTS")
	}
	return "loads:\n  - name: web\n    " + strings.Join(settings, "\n    ") + "\n"
}

func newLoading(t *testing.T, settings ...string) loading {
	t.Helper()
	a := sandboxtest.New(t, webLoad(settings...))
	return loading{a, t, a.Landing()}
}

// in reports to a subtest.
func (l loading) in(t *testing.T) loading {
	l.Account, l.t = l.In(t), t
	return l
}

// drop puts a file in the landing bucket, as a producer would.
func (l loading) drop(key, content string) load.Object {
	l.t.Helper()
	out := l.Drop(key, content)
	return load.Object{Key: key, Version: *out.VersionId, ETag: *out.ETag, Size: int64(len(content))}
}

// batch drops files, given as keys under web/ and contents, when the load is due, and delivers their notifications.
func (l loading) batch(files ...string) {
	l.t.Helper()
	l.Advance(15 * time.Minute)
	for pair := range slices.Chunk(files, 2) {
		l.drop("web/"+pair[0], pair[1])
	}
	l.Notify()
}

// try sends a command's request for the load web.
func (l loading) try(request handler.Request) (response handler.Response) {
	l.t.Helper()
	request.Load = "web"
	l.Must(l.Invoke(l.t.Context(), config.Loader, request, &response))
	return response
}

func (l loading) ask(request handler.Request) handler.Response {
	l.t.Helper()
	response := l.try(request)
	if response.Error != "" {
		l.t.Fatalf("%s: %s", request.Action, response.Error)
	}
	return response
}

func (l loading) loadNow(objects ...load.Object) load.Result {
	l.t.Helper()
	return l.ask(handler.Request{Action: handler.ActionLoad, Objects: objects}).Result
}

// retype goes on however few values fit.
func (l loading) retype(table, column, to string) table.Retyped {
	l.t.Helper()
	return l.ask(handler.Request{Action: handler.ActionRetype, Table: table, Column: column, Type: to, Force: true}).Retyped
}
