package audit_test

import (
	"testing"
	"time"

	"firn/shared/audit"
)

func TestAuditLogins(t *testing.T) {
	a := newAuditing(t, "archive: {views: [LOGIN_HISTORY, USERS]}")
	a.insert("LOGIN_HISTORY", "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, IS_SUCCESS, FIRST_AUTHENTICATION_FACTOR, SECOND_AUTHENTICATION_FACTOR, ERROR_MESSAGE",
		"1, '2025-06-01', 'ANA', '192.0.2.1', 'YES', 'PASSWORD', 'TOTP', NULL",
		"2, '2026-01-02', 'ANA', '192.0.2.1', 'YES', 'PASSWORD', 'TOTP', NULL",
		"3, '2026-01-03', 'ANA', '2001:db8::1', 'NO', 'PASSWORD', NULL, 'WRONG'",
		"18260702004593907, '2026-01-04', 'ANA', '2001:db8::1', 'YES', 'PASSWORD', NULL, NULL",
		"5, '2026-01-05', 'ANA', 'INTERNAL_SNOWFLAKE_IP/0.0.0.0', 'YES', 'PASSWORD', NULL, NULL",
		"6, '2026-01-06', NULL, '203.0.113.9', 'NO', 'RSA_KEYPAIR', NULL, 'JWT'",
		"7, '2026-01-07', 'ROBOT', '192.0.2.7', 'YES', 'RSA_KEYPAIR', NULL, NULL",
		"8, '2026-02-08', 'ana', '192.0.2.8', 'YES', 'SAML2_ASSERTION', NULL, NULL")
	a.insert("USERS", "NAME, EMAIL", "'ANA', 'ana@example.com'")
	a.archive()

	january := a.between("2026-01-01", "2026-01-31")
	a.ask(audit.Logins(), january).has("failures", "USER_NAME CLIENT_IP ERROR LOGINS", "ANA|2001:db8::1|WRONG|1", "NULL|203.0.113.9|JWT|1").
		has("new_addresses", "USER_NAME CLIENT_IP FIRST_SEEN", "ANA|2001:db8::1|2026-01-04").has("no_second_factor", "USER_NAME LOGINS", "ANA|1").doubts()
	january.Each = true
	a.ask(audit.Logins(), january).has("no_second_factor", "EVENT_ID", "18260702004593907")
	a.ask(audit.Logins(), a.between("2026-01-05", "")).has("new_addresses", "USER_NAME")
	a.ask(audit.User(`"ana"`)).has("logins", "CLIENT_IP", "192.0.2.8")
	a.ask(audit.User("Ana"), a.between("2026-01-05", "")).has("logins", "USER_NAME", "ANA", "ana")
	a.ask(audit.User("ana@example.com")).has("logins", "USER_NAME").doubts("of the user ANA")
	a.ask(audit.User(`x' OR 'a'='a\`)).has("logins", "USER_NAME")
}

func TestAuditLiveAddsEachRecentRowOnce(t *testing.T) {
	a := newAuditing(t, "archive: {views: [LOGIN_HISTORY, QUERY_HISTORY]}")
	a.SandboxOnly() // the real table functions cannot see rows that were typed in
	const queries = "QUERY_ID, START_TIME, END_TIME, USER_NAME, EXECUTION_STATUS, IS_CLIENT_GENERATED_STATEMENT"
	a.insert("LOGIN_HISTORY", "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, IS_SUCCESS", "0, '2026-03-02 11:30', 'ANA', 'NO'")
	a.insert("QUERY_HISTORY", queries, "'archived', '2026-03-02 11:30', '2026-03-02 11:31', 'ANA', 'SUCCESS', FALSE")
	a.archive()
	a.Advance(6 * time.Hour)
	// More than a call returns, and one on the very moment at which the range is halved.
	a.insert("LOGIN_HISTORY", "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, IS_SUCCESS",
		"SEQ4() + 1, DATEADD(SECOND, SEQ4(), '2026-03-02 12:00'::TIMESTAMP_LTZ), 'ANA', 'NO' FROM TABLE(GENERATOR(ROWCOUNT => 10500))")
	a.insert("QUERY_HISTORY", queries, "'failed', '2026-03-02 13:00', '2026-03-02 13:01', 'ANA', 'FAIL', TRUE", "'running', '2026-03-02 14:00', NULL, 'ANA', 'RUNNING', FALSE")

	a.ask(audit.Logins()).has("failures", "LOGINS", "1")
	a.ask(audit.Logins(), a.between("2026-03-02T13:00:00Z", "")).has("failures", "LOGINS").doubts("after the archiver's last run")
	a.ask(audit.User("ANA"), audit.Options{Live: true}).has("logins", "LOGINS", "10501").
		has("queries", "QUERY_ID STATUS", "running|RUNNING", "failed|FAIL", "archived|SUCCESS").doubts("your role may monitor")
	a.ask(audit.Exports(), audit.Options{Live: true}).has("unloads", "QUERY_ID")

	const call = "SELECT COUNT(*) FROM TABLE(FIRN.INFORMATION_SCHEMA.LOGIN_HISTORY("
	if page := a.Int(call + "))"); page != 100 {
		t.Errorf("with no RESULT_LIMIT, a call gives %d rows", page)
	}
	for _, arguments := range []string{"RESULT_LIMIT => 10001", "TIME_RANGE_START => DATEADD(DAY, -8, CURRENT_TIMESTAMP())"} {
		if _, err := a.Session.Query(t.Context(), call+arguments+"))"); err == nil {
			t.Errorf("the sandbox takes %s", arguments)
		}
	}
	a.Advance(30 * 24 * time.Hour)
	a.ask(audit.Logins(), audit.Options{Live: true}).has("failures", "LOGINS", "1").doubts("the archive is behind")
}

func TestAuditSpendCountsEachCreditOnce(t *testing.T) {
	a := newAuditing(t, "archive: {views: [METERING_DAILY_HISTORY, METERING_HISTORY, WAREHOUSE_METERING_HISTORY, DATA_QUALITY_MONITORING_USAGE_HISTORY, QUERY_ATTRIBUTION_HISTORY]}")
	a.insert("METERING_DAILY_HISTORY", "USAGE_DATE, SERVICE_TYPE, CREDITS_USED, CREDITS_BILLED",
		"'2026-01-30', 'WAREHOUSE_METERING', 0.1, 0.1", "'2026-01-31', 'WAREHOUSE_METERING', 0.2, 0.15", "'2026-01-31', 'DATA_QUALITY_MONITORING', 2, 2")
	a.insert("METERING_HISTORY", "START_TIME, SERVICE_TYPE, NAME, CREDITS_USED", "'2026-01-31 23:00', 'WAREHOUSE_METERING', 'FIRN_WH', 0.05", "'2026-02-01', 'PIPE', NULL, 7")
	a.insert("WAREHOUSE_METERING_HISTORY", "START_TIME, WAREHOUSE_NAME, CREDITS_USED",
		"'2026-01-31 23:00', 'FIRN_WH', 0.05", "'2026-02-01 05:00', 'FIRN_WH', 1", "'2026-02-01 05:00', 'SHOP_WH', 3")
	a.insert("DATA_QUALITY_MONITORING_USAGE_HISTORY", "START_TIME, CREDITS_USED", "'2026-01-31', 2", "'2026-02-02', 0.5")
	a.insert("QUERY_ATTRIBUTION_HISTORY", "QUERY_ID, END_TIME, QUERY_TAG, CREDITS_ATTRIBUTED_COMPUTE",
		"'a', '2026-02-01', 'firn:local:loader:web', 0.25", "'b', '2026-02-01', 'firn:prod:loader', 9", "'c', '2026-02-01', 'dbt', 9")
	a.archive()

	a.ask(audit.Spend()).has("services", "MONTH SERVICE CREDITS CREDITS_BILLED", "2026-01|DATA_QUALITY_MONITORING|2|2", "2026-01|WAREHOUSE_METERING|0.3|0.25",
		"2026-02|DATA_QUALITY_MONITORING|0.5|NULL", "2026-02|PIPE|7|NULL", "2026-02|WAREHOUSE_METERING|4|NULL").
		has("firn", "MONTH MEASURE NAME CREDITS", "2026-01|warehouse|FIRN_WH|0.05", "2026-02|warehouse|FIRN_WH|1", "2026-02|statements|loader|0.25").doubts()
	a.ask(audit.Spend(), a.between("2026-01-31T09:00:00Z", "2026-01-31T10:00:00Z")).has("services", "CREDITS", "2", "0.2").has("firn", "CREDITS", "0.05")
}
