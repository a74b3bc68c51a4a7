package quality

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// seriesPerQuery bounds a result, which the driver holds in far more memory than the points take.
const seriesPerQuery = 100

// history reads from SERIES what anomaly detection needs of each series at about this time, oldest point first. That is
// the points that anomaly.Sample would keep, and the very first, before which the table's past can be learnt.
func (s store) history(ctx context.Context, wanted map[string]*rule, now time.Time) (map[string][]anomaly.Point, error) {
	byZone := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		zone := wanted[id].check.Schedule.Zone().String()
		byZone[zone] = append(byZone[zone], id)
	}
	history := map[string][]anomaly.Point{}
	places := map[string]int64{} // of each series' last point so far
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		for ids := range slices.Chunk(byZone[zone], seriesPerQuery) {
			err := s.session.Each(ctx, func(row snowflake.Row) error {
				id, place := row.Text("SERIES_ID"), row.Int("PLACE")
				point := anomaly.Point{Time: row.Time("MEASURED_AT"), Value: row.Float("VALUE"), AfterOmitted: place > places[id]+1}
				history[id] = append(history[id], point)
				places[id] = place
				return nil
			}, s.sampleQuery(ids, now.In(wanted[ids[0]].check.Schedule.Zone())))
			if err != nil {
				return nil, fmt.Errorf("read the history of measurements: %w", err)
			}
		}
	}
	return history, nil
}

// sampleQuery counts days by the wall clock of now's time zone.
func (s store) sampleQuery(ids []string, now time.Time) string {
	return sqltext.Fill(`
		WITH POINTS AS (
		  SELECT SERIES_ID, MEASURED_AT, VALUE,
		    FLOOR(DATE_PART(EPOCH_SECOND, MEASURED_AT) / 3600) AS CLOCK_HOUR,
		    DATEDIFF(SECOND, CONVERT_TIMEZONE('UTC', {zone}, MEASURED_AT::TIMESTAMP_NTZ), {wall_clock}::TIMESTAMP_NTZ)::FLOAT / 86400 AS DAYS_AGO
		  FROM {series}
		  WHERE MEASURED_AT BETWEEN {horizon} AND {now} AND SERIES_ID IN ({ids})
		), RANKED AS (
		  SELECT *,
		    ROW_NUMBER() OVER (PARTITION BY SERIES_ID ORDER BY MEASURED_AT) AS PLACE,
		    LEAD(CLOCK_HOUR) OVER (PARTITION BY SERIES_ID ORDER BY MEASURED_AT) AS NEXT_HOUR,
		    ROW_NUMBER() OVER (PARTITION BY SERIES_ID, ROUND(DAYS_AGO) ORDER BY ABS(DAYS_AGO - ROUND(DAYS_AGO)), MEASURED_AT) AS NEARNESS
		  FROM POINTS
		)
		SELECT SERIES_ID, MEASURED_AT, VALUE, PLACE
		FROM RANKED
		WHERE PLACE = 1 OR NEXT_HOUR IS NULL OR NEARNESS <= {near_older}
		  OR MEASURED_AT >= {recent} AND (NEARNESS <= {near_recent} OR NEXT_HOUR > CLOCK_HOUR)
		ORDER BY SERIES_ID, PLACE`, sqltext.Parts{
		"series": s.schema.With("SERIES"), "ids": sqltext.List(ids, sqltext.Literal),
		"zone": sqltext.Literal(now.Location().String()), "wall_clock": sqltext.Literal(now.Format(time.DateTime)),
		"now": sqltext.Literal(now), "recent": sqltext.Literal(now.Add(-anomaly.Recent)),
		"horizon": sqltext.Literal(now.Add(-anomaly.Horizon)), "near_recent": anomaly.NearRecent, "near_older": anomaly.NearOlder,
	})
}
