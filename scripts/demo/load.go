package demo

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/events"
	"firn/shared/config"
	"firn/shared/store"
)

const loadConfig = `
loads:
  - name: web
    table: EVENTS
    key: messageId
    drop: [context.ip]
  - name: orders
    table: ORDER_EXPORTS
  - name: app
    table: APP_EVENTS
`

func (d *demo) load(ctx context.Context) error {
	d.heading("Load: files dropped in S3 become typed rows, once each")
	steps := []func(context.Context) error{
		d.loadDays, d.loadDrops, d.loadTrouble, d.loadWidened, d.loadRetract, d.loadDirect, d.loadStream, d.loadMerge,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	d.suggest(`sql "SELECT TYPE, USER_ID, CONTEXT_PAGE_TITLE, _FILE, _LINE FROM EVENTS LIMIT 5"`)
	d.suggest("quarantine")
	return d.Tick(ctx, config.Loader)
}

// loadDays gives one load a past: a file a day. The last few have text for a build number, too seldom to widen its column.
func (d *demo) loadDays(ctx context.Context) error {
	const days, changed = 10, 3
	for ago := days; ago > 0; ago-- {
		d.setNow(d.present.AddDate(0, 0, -ago))
		var content []byte
		for i := range 300 + 40*int(d.now().Weekday()) + ago*37%50 {
			build := "41"
			if ago <= changed && i%150 == 0 {
				build = `"42-beta"`
			}
			content = fmt.Appendf(content, `{"event":"Screen Viewed","userId":"u%d","app":{"build":%s}}`+"\n", i%90, build)
		}
		if err := d.drop(ctx, "app/"+d.now().Format(time.DateOnly)+".ndjson", content); err != nil {
			return err
		}
		if err := d.Deliver(ctx); err != nil {
			return err
		}
	}
	d.say("The shop's app has sent a file a day for %d days. Now two more loads begin.", days)
	return nil
}

func (d *demo) loadDrops(ctx context.Context) error {
	d.setNow(d.present.Add(-2 * time.Hour))
	if err := d.dropFiles(ctx, "web/1-morning.ndjson", "web/2-noon.json", "orders/export.csv"); err != nil {
		return err
	}
	d.say("NDJSON, a JSON array and a spreadsheet's CSV are dropped. Nested fields become columns:")
	return d.show(ctx, `SELECT MESSAGE_ID, USER_ID, "TIMESTAMP", CONTEXT_PAGE_TITLE, PROPERTIES_PRICE, _FILE, _LINE
		FROM EVENTS WHERE TYPE = 'track' ORDER BY MESSAGE_ID LIMIT 3`)
}

func (d *demo) loadTrouble(ctx context.Context) error {
	d.setNow(d.present.Add(-time.Hour))
	if err := d.dropFiles(ctx, "web/1-morning.ndjson", "web/3-evening.ndjson"); err != nil {
		return err
	}
	d.say("An hour later the first file comes again, with one that repeats some events, has a broken line, and has prices with cents:")
	err := d.show(ctx, `SELECT f.FILE, f.RECORDS, COALESCE(e.N, o.N) AS ROWS_STORED, f.QUARANTINED, f.UNMAPPED
		FROM FIRN.LOADS.FILES f
		LEFT JOIN (SELECT _FILE, COUNT(*) AS N FROM EVENTS GROUP BY _FILE) e ON e._FILE = f.FILE
		LEFT JOIN (SELECT _FILE, COUNT(*) AS N FROM ORDER_EXPORTS GROUP BY _FILE) o ON o._FILE = f.FILE
		WHERE f.LOAD_NAME <> 'app' ORDER BY f.FILE`)
	if err != nil {
		return err
	}
	return d.show(ctx, "SELECT FILE, LINE, REASON FROM FIRN.LOADS.QUARANTINE")
}

func (d *demo) loadWidened(ctx context.Context) error {
	d.say("The price column held integers until then. It has widened by itself, and has the cents:")
	return d.show(ctx, `SELECT MESSAGE_ID, PROPERTIES_PRICE FROM EVENTS
		WHERE PROPERTIES_PRICE <> ROUND(PROPERTIES_PRICE) ORDER BY MESSAGE_ID`)
}

// dropFiles puts samples in the landing bucket, and has SQS tell the loader.
func (d *demo) dropFiles(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		content, err := events.Files.ReadFile("files/" + key)
		if err != nil {
			return err
		}
		if err := d.drop(ctx, key, content); err != nil {
			return err
		}
	}
	return d.Deliver(ctx)
}

func (d *demo) drop(ctx context.Context, key string, content []byte) error {
	landing := store.New(d.Cloud.Config("producer"), d.Env.LandingBucket())
	if _, err := landing.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: &landing.Bucket, Key: &key, Body: bytes.NewReader(content)}); err != nil {
		return fmt.Errorf("drop %s: %w", key, err)
	}
	return nil
}
