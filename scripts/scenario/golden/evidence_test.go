package golden_test

import (
	"testing"

	"firn/shared/config"
)

func restoreFromEvidence(t *testing.T) *transcript {
	r := newTranscript(t, "watch: []\narchive: {views: [{name: NOTES, from: FIRN.PUBLIC.NOTES, kind: event, time: SEEN, key: [ID]}]}")
	r.Exec(`CREATE TABLE NOTES (ID NUMBER, SEEN TIMESTAMP_LTZ, RATIO FLOAT);
		INSERT INTO NOTES SELECT 1, CURRENT_TIMESTAMP(), 0.5`)
	r.TickAfter(config.Day, config.Archiver)
	r.Exec(`UPDATE FIRN.ACCOUNT_USAGE.NOTES SET RATIO = 1;
		INSERT INTO NOTES SELECT 2, CURRENT_TIMESTAMP(), 0.25`)
	r.step("The night after somebody has edited a row", func() { r.TickAfter(config.Day, config.Archiver) })
	r.step("firn verify --repair", func() { r.Call(config.Archiver, map[string]any{"action": "verify", "repair": true}, nil) })
	r.Expect("SELECT RATIO FROM FIRN.ACCOUNT_USAGE.NOTES ORDER BY ID", "0.5", "0.25")
	return r
}
