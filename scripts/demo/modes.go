package demo

import (
	"context"

	"firn/events"
	"firn/shared/config"
)

const modesConfig = `  - name: trips
    mode: direct
    key: tripId
  - name: live
    mode: stream
` + mergeConfig

func (d *demo) loadDirect(ctx context.Context) error {
	d.setNow(d.present) // the loads before have used the wake-up of their quarter of an hour
	content, err := events.Direct.ReadFile("direct/trips.parquet")
	if err != nil {
		return err
	}
	if err := d.drop(ctx, "trips/trips.parquet", content); err != nil {
		return err
	}
	if err := d.Deliver(ctx); err != nil {
		return err
	}
	d.say("In direct mode Snowflake reads the file itself, here Parquet:")
	return d.show(ctx, "SELECT TRIP_ID, FARE, STARTED_AT, _FILE FROM TRIPS ORDER BY TRIP_ID LIMIT 3")
}

func (d *demo) loadStream(ctx context.Context) error {
	payload, err := events.Stream.ReadFile("stream/live.json")
	if err != nil {
		return err
	}
	const deliveries = 2
	for range deliveries {
		if err := d.Invoke(ctx, config.Loader, payload, nil); err != nil {
			return err
		}
	}
	d.say("In stream mode events come from a queue, with no stage. SQS delivers these messages %d times:", deliveries)
	return d.show(ctx, "SELECT EVENT, USER_ID, PROPERTIES_PLAN, _FILE FROM LIVE ORDER BY _FILE")
}
