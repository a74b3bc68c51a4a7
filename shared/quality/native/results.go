package native

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Measurement is one run of a DMF.
type Measurement struct {
	// Value is not a number where the DMF gave NULL.
	Value json.Number
	At    time.Time
	// Verdict is that of Snowflake's anomaly detection, once it is trained.
	Verdict *anomaly.Verdict
}

// Latest reads each association's newest result, by its id. Ids are new after CREATE OR REPLACE, so a result of
// the table that was replaced is never taken for one of its successor.
func Latest(ctx context.Context, session *snowflake.Session, associations []string, since time.Time) (map[string]Measurement, error) {
	latest := map[string]Measurement{}
	if len(associations) == 0 {
		return latest, nil
	}
	err := session.Each(ctx, func(row snowflake.Row) error {
		m := Measurement{Value: json.Number(row.Text("VALUE")), At: row.Time("MEASUREMENT_TIME").Truncate(time.Second)}
		value, err := m.Value.Float64()
		if err == nil && !row.Null("IS_ANOMALY") && !row.Null("LOWERBOUND") && !row.Null("UPPERBOUND") {
			m.Verdict = &anomaly.Verdict{Value: value, Low: row.Float("LOWERBOUND"), High: row.Float("UPPERBOUND"), Anomaly: row.Bool("IS_ANOMALY")}
		}
		// FRESHNESS counts up to the scheduled time, so rows that came before it ran would seem to be from the future.
		if err == nil && row.Text("METRIC_NAME") == "FRESHNESS" {
			m.Value = json.Number(strconv.FormatFloat(value+m.At.Sub(row.Time("SCHEDULED_TIME")).Seconds(), 'f', 0, 64))
		}
		latest[row.Text("REFERENCE_ID")] = m
		return nil
	}, sqltext.Fill(`
		SELECT R.REFERENCE_ID, R.METRIC_NAME, R.SCHEDULED_TIME, R.MEASUREMENT_TIME, R.VALUE, A.IS_ANOMALY, A.LOWERBOUND, A.UPPERBOUND
		FROM SNOWFLAKE.LOCAL.DATA_QUALITY_MONITORING_RESULTS R
		LEFT JOIN SNOWFLAKE.LOCAL.DATA_QUALITY_MONITORING_ANOMALY_DETECTION_STATUS A
		  ON A.REFERENCE_ID = R.REFERENCE_ID AND A.SCHEDULED_TIME = R.SCHEDULED_TIME AND A.MEASUREMENT_TIME >= {since}
		WHERE R.MEASUREMENT_TIME >= {since} AND R.REFERENCE_ID IN ({associations})
		QUALIFY ROW_NUMBER() OVER (PARTITION BY R.REFERENCE_ID ORDER BY R.MEASUREMENT_TIME DESC) = 1`,
		sqltext.Parts{"since": sqltext.Literal(since), "associations": sqltext.List(associations, sqltext.Literal)}))
	if err != nil {
		return nil, fmt.Errorf("read the results of attached DMFs: %w", err)
	}
	return latest, nil
}
