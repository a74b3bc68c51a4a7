package golden_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"firn/shared/config"
)

const (
	firstEvents = `{"id": 1, "event": "signup", "at": "2026-03-02T11:00:00Z", "user": {"plan": "free"}}` + "\n"
	laterEvents = `{"id": 2, "event": "order", "at": "2026-03-02T12:10:00Z", "total": 12.5}` + "\n"
	badRecord   = `{"id": 3, "event": ` + "\n"
)

func loadBatches(t *testing.T) *transcript {
	r := newTranscript(t, "loads: [{name: web, table: EVENTS, key: id}, {name: logs}]")
	r.step("The first file", func() { r.load("web/1.ndjson", firstEvents) })
	r.step("A file with a new field and a bad record", func() { r.load("web/2.ndjson", laterEvents+badRecord) })
	r.load("logs/1.ndjson", firstEvents)
	r.step("A later file of a load that has no key", func() { r.load("logs/2.ndjson", firstEvents) })
	r.step("firn replay web", func() { r.command(map[string]any{"action": "replay", "load": "web"}) })
	r.step("firn retype EVENTS TOTAL VARCHAR", func() {
		r.command(map[string]any{"action": "retype", "table": "EVENTS", "column": "TOTAL", "type": "VARCHAR"})
	})
	r.step("Discarding a file's quarantine", func() {
		r.command(map[string]any{"action": "discard", "load": "web", "files": []string{"web/2.ndjson"}})
	})
	return r
}

func loadDirectly(t *testing.T) *transcript {
	r := newTranscript(t, "loads: [{name: trips, mode: direct, key: id}, {name: clicks, mode: direct, format: json}]")
	r.step("The first Parquet file", func() { r.load("trips/1.parquet", r.Parquet("SELECT 1 AS id, 9.5 AS fare")) })
	r.step("A Parquet file with a new column", func() {
		r.load("trips/2.parquet", r.Parquet("SELECT 2 AS id, 4.5 AS fare, 'card' AS payment"))
	})
	r.step("A JSON file of a load that has no key", func() { r.load("clicks/1.ndjson", firstEvents) })
	return r
}

func loadStream(t *testing.T) *transcript {
	r := newTranscript(t, "loads: [{name: live, mode: stream, key: id}]")
	send := func(body string) {
		queue := r.Cloud.QueueURL(r.Env.StreamQueue(&r.Env.Loads[0]))
		_, err := sqs.NewFromConfig(r.Cloud.Config("producer")).SendMessage(t.Context(),
			&sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body})
		r.Must(err)
		r.Advance(time.Minute)
		r.Notify()
	}
	r.step("The first message", func() { send(firstEvents) })
	r.step("A message with a new field and a bad record", func() { send(laterEvents + badRecord) })
	return r
}

func loadChanges(t *testing.T) *transcript {
	r := newTranscript(t, `loads:
  - {name: orders, write: merge, key: [shop, id], order_by: version, deleted_when: {field: op, is: D}}
  - {name: prices, write: replace}`)
	r.load("orders/1.csv", "op,shop,id,version,total\nI,north,1,1,9.5\nI,north,2,1,4.5\n")
	r.step("A merge", func() { r.load("orders/2.csv", "op,shop,id,version\nU,north,1,2\nD,north,2,2\n") })
	r.load("prices/daily.csv", "item,price\ntea,2\n")
	r.step("A snapshot", func() { r.load("prices/daily.csv", "item,price\ntea,3\n") })
	return r
}

// load drops a file when its load is due, and delivers the notification.
func (r *transcript) load(key, content string) {
	r.Advance(15 * time.Minute)
	r.Drop(key, content)
	r.Notify()
}

// command sends the loader a command's payload, which must succeed.
func (r *transcript) command(payload map[string]any) {
	var response struct{ Error string }
	r.Call(config.Loader, payload, &response)
	r.Equal(response.Error, "")
}
