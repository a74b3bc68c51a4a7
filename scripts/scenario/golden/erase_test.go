package golden_test

import (
	"testing"

	"firn/scripts/erase"
	"firn/shared/config"
	"firn/shared/erasure"
)

func erasePerson(t *testing.T) *transcript {
	r := newTranscript(t, `
archive: {views: [{name: NOTES, from: FIRN.PUBLIC.NOTES, kind: event, time: AT, key: [ID]}]}
loads: [{name: web, table: EVENTS}]`)
	r.Exec(`CREATE TABLE NOTES (ID NUMBER, AT TIMESTAMP_LTZ, USER_NAME VARCHAR, NOTE VARCHAR);
		INSERT INTO NOTES SELECT 1, CURRENT_TIMESTAMP(), 'BOB', 'call ada@example.com'`)
	r.Drop("web/1.json", `[{"id": 1, "email": "ada@example.com"}, {"id": 2}]`+"\n"+`{"email": "ada@example.com" oops`)
	r.Notify()
	r.TickAfter(config.Day, config.Archiver)

	asked := erase.Erasure{
		Env: r.Env, Request: erasure.Request{ID: "E1", Values: []string{"ada@example.com"}}, Reason: "why", AskedBy: "who", Invoke: r.Invoke,
	}
	r.step("firn erase", func() { r.Equal(len(asked.Find(t.Context()).Counts), 3) })
	asked.Request.Apply = true
	r.step("firn erase --apply", func() {
		receipt, err := asked.Apply(t.Context())
		r.Must(err)
		r.Equal(receipt.Complete, true)
	})
	r.step("The next night", func() { r.TickAfter(config.Day, config.Archiver) })
	r.step("firn reload --apply", func() { r.Call(config.Loader, map[string]any{"action": "reload", "load": "web", "apply": true}, nil) })
	return r
}
