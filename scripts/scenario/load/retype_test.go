package load_test

import (
	"strings"
	"testing"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/wire"
)

func (l loading) describeColumn(name string) []string {
	l.t.Helper()
	for _, row := range l.Rows("DESCRIBE TABLE EVENTS") {
		if row[0] == name {
			return row
		}
	}
	l.t.Fatalf("EVENTS has no column %s", name)
	return nil
}

func (l loading) commentOf(column string) string {
	l.SandboxOnly() // Snowflake's DESCRIBE has more columns
	return l.describeColumn(column)[5]
}

// expectRefusal asks for a retype of a column of EVENTS, with no flag.
func (l loading) expectRefusal(column, to, want string) {
	l.t.Helper()
	if got := l.try(handler.Request{Action: handler.ActionRetype, Table: "EVENTS", Column: column, Type: to}).Error; !strings.Contains(got, want) {
		l.t.Errorf("retype %s %s: got %q, want %q", column, to, got, want)
	}
}

func TestATaggedOrMaskedColumnIsLeftAlone(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.SandboxOnly()
	l.batch("1", `{"tagged":1,"masked":1,"plain":1}`)
	l.Exec(`CREATE TAG PII; CREATE MASKING POLICY HIDE AS (V NUMBER) RETURNS NUMBER -> 0; ALTER TAG PII SET MASKING POLICY HIDE;
		ALTER TABLE EVENTS MODIFY COLUMN TAGGED SET TAG PII = 'pay'; ALTER TABLE EVENTS MODIFY COLUMN MASKED SET MASKING POLICY HIDE;
		ALTER TABLE EVENTS MODIFY COLUMN PLAIN COMMENT 'it''s kept'; ALTER TABLE EVENTS MODIFY COLUMN PLAIN SET NOT NULL`)
	l.batch("2", `{"tagged":1.5,"masked":1.5,"plain":1.5}`)
	l.expectColumns("TAGGED NUMBER(38,0)", "MASKED NUMBER(38,0)", "PLAIN FLOAT")
	l.Equal(l.describeColumn("PLAIN"), []string{"PLAIN", "FLOAT", "COLUMN", "N", "NULL", "it's kept", "NULL"})
	l.Equal(l.strays(), []string{"TAGGED", "MASKED"})
	l.ExpectAlerts("TAGGED has the tag FIRN.PUBLIC.PII", 1)
	l.expectRefusal("TAGGED", "float", "TAGGED has the tag FIRN.PUBLIC.PII")
	l.expectRefusal("MASKED", "float", "MASKED has the policy FIRN.PUBLIC.HIDE")

	l.Exec("ALTER TABLE EVENTS MODIFY COLUMN _UNMAPPED_DATA SET TAG PII = 'any'")
	l.expectRefusal("PLAIN", "text", "_UNMAPPED_DATA has the tag")
	l.Exec("ALTER TABLE EVENTS MODIFY COLUMN _UNMAPPED_DATA UNSET TAG PII; ALTER SCHEMA PUBLIC SET TAG PII = 'all'")
	l.expectRefusal("PLAIN", "text", "--unmasked")
	l.ask(handler.Request{Action: handler.ActionRetype, Table: "EVENTS", Column: "PLAIN", Type: "text", Unmasked: true})
	l.Equal(l.commentOf("PLAIN"), "it's kept")
}

func TestRetypeReadsAsTheLoadWould(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "columns: {day: text, at: text, cost: text, epoch: integer, qty: text}")
	l.batch("1.csv", "day;at;cost;epoch;qty\n"+
		"12/31/2025;2026-01-02 10:00:00;1.234;1767225600000;N/A\n"+
		"01/02/2026;2026-01-02T10:00:00Z;1.234,50 €;1767225600;NULL\n"+
		"2026-03-04;01/02/2026 10:00;7;;9\n")
	l.expectRefusal("DAY", "date", "2 of the 3 values of DAY would not become DATE, so nothing was changed")
	l.Expect("SELECT COUNT(DAY), COUNT(_UNMAPPED_DATA) FROM EVENTS", "3|0")

	l.Reconfigure(webLoad("date_order: mdy", `decimal_mark: ","`, "timezone: Asia/Tokyo"))
	for column, to := range map[string]string{"DAY": "date", "AT": "timestamp_tz", "COST": "number(12,2)", "EPOCH": "timestamp_tz", "QTY": "integer"} {
		l.ask(handler.Request{Action: handler.ActionRetype, Table: "EVENTS", Column: column, Type: to})
	}
	l.Expect(`SELECT DAY::VARCHAR, "AT", COST, EPOCH, QTY FROM EVENTS ORDER BY _LINE`,
		"2025-12-31|2026-01-02T01:00:00Z|1234.00|2026-01-01T00:00:00Z|NULL",
		"2026-01-02|2026-01-02T10:00:00Z|1234.50|2026-01-01T00:00:00Z|NULL",
		"2026-03-04|2026-01-02T01:00:00Z|7.00|NULL|9")
}

func TestRetypeReadsUnmappedValuesAsTheLoadWould(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "new_columns: unmapped", "date_order: dmy")
	l.batch("1.csv", "day,cost\n31/12/2025,\"$1,234.50\"\n")
	l.Equal(l.retype("EVENTS", "day", "date").Restored, int64(1))
	l.Equal(l.retype("EVENTS", "cost", "number(12,2)").Restored, int64(1))
	l.Expect("SELECT DAY::VARCHAR, COST, _UNMAPPED_DATA FROM EVENTS", "2025-12-31|1234.50|NULL")
}

func TestAClassifiedColumnIsLeftAlone(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.SandboxOnly()
	l.batch("1", `{"age":1,"age_group":1}`)
	l.Exec(`ALTER TABLE EVENTS MODIFY COLUMN AGE SET TAG SNOWFLAKE.CORE.SEMANTIC_CATEGORY = 'AGE';
		COMMENT ON COLUMN EVENTS.AGE_GROUP IS 'not WITH TAG (any)'`)
	l.batch("2", `{"age":1.5,"age_group":1.5}`)
	l.expectColumns("AGE NUMBER(38,0)", "AGE_GROUP FLOAT")
	l.Equal(l.strays(), []string{"AGE"})
	l.expectRefusal("AGE", "float", "AGE has a tag or a policy that firn's role may not read")
}

// The sandbox has no row access policies. A row that goes between SHOW TABLES and the count looks the same.
func TestNothingIsRewrittenWhileRowsAreHidden(t *testing.T) {
	t.Parallel()
	l := newLoading(t)
	l.SandboxOnly()
	l.batch("1", ndjson(`{"v":1}`, `{"v":2}`))
	l.Snowflake.Intercept(func(s wire.Statement) wire.Fault {
		if strings.HasSuffix(s.SQL, `SELECT COUNT(*) AS N FROM "FIRN"."PUBLIC"."EVENTS"`) {
			l.Exec("DELETE FROM EVENTS WHERE V = 3")
		}
		return wire.Fault{}
	})
	for _, request := range []handler.Request{
		{Action: handler.ActionRetype, Table: "EVENTS", Column: "V", Type: "text"},
		{Action: handler.ActionReload, Apply: true},
		{Action: handler.ActionRetract, Files: []string{"web/1"}, Apply: true},
	} {
		l.Exec("INSERT INTO EVENTS (V, _FILE) VALUES (3, 'web/1')")
		if got := l.try(request).Error; !strings.Contains(got, "sees 2 of the 3 rows") {
			t.Errorf("%s: got %q", request.Action, got)
		}
	}
	l.expectColumns("V NUMBER(38,0)")
	l.Expect("SELECT SUM(V) FROM EVENTS", "3")
}
