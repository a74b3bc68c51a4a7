package evidence_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"firn/functions/archiver/handler"
	"firn/scripts/sandbox"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

// BenchmarkSealingMemory measures the peak resident memory of the real bootstrap, in a process
// of its own, while it archives and seals a year of logins and then restores the dropped table.
func BenchmarkSealingMemory(b *testing.B) {
	few, many := sealAndRestore(b, 1_000), sealAndRestore(b, 100_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few/1e6, "few-peak-MB")
	b.ReportMetric(many/1e6, "many-peak-MB")
	if many > 1.15*few {
		b.Errorf("a hundred times the rows took the archiver from %.0f MB to %.0f MB", few/1e6, many/1e6)
	}
}

func sealAndRestore(b *testing.B, logins int64) (peakBytes float64) {
	b.Helper()
	const settings = "watch: []\narchive: {views: [LOGIN_HISTORY]}"
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	file, err := config.Parse("firn.yaml", []byte(settings), catalogue.Views())
	check(err)
	box, err := sandbox.Open(b.Context(), file.Envs[0], sandbox.Options{Now: time.Now})
	check(err)
	defer box.Close()
	session, err := box.Connect(b.Context(), "test")
	check(err)
	defer session.Close()

	archiver := sandboxtest.StartProcess(b, box, config.Archiver, settings)
	after := func(statement, payload string) (response handler.Response) {
		_, err := session.Exec(b.Context(), statement)
		check(err)
		reply, err := archiver.Invoke(b.Context(), []byte(payload))
		check(err)
		check(json.Unmarshal(reply, &response))
		return response
	}
	after(fmt.Sprintf(`
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME)
		SELECT N, DATEADD(HOUR, -1 - N %% 8000, CURRENT_TIMESTAMP()), 'USER_' || N
		FROM (SELECT SEQ8() AS N FROM TABLE(GENERATOR(ROWCOUNT => %d)))`, logins), `{"action": "archive"}`)
	var restored int64
	for _, o := range after("DROP TABLE FIRN.ACCOUNT_USAGE.LOGIN_HISTORY", `{"action": "verify", "repair": true}`).Views {
		for _, difference := range o.Tampered {
			restored += difference.Deleted
		}
	}
	if restored != logins {
		b.Fatalf("%d of %d logins were restored", restored, logins)
	}
	_, peakBytes = archiver.Stop()
	return peakBytes
}
