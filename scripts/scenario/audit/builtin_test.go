package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

const securityViews = `archive: {views: [LOGIN_HISTORY, SESSIONS, QUERY_HISTORY, ACCESS_HISTORY, USERS, GRANTS_TO_USERS, GRANTS_TO_ROLES,
  SHARES, NETWORK_POLICIES, POLICY_REFERENCES]}
`

// before writes a moment that long before now, for SQL.
func (a auditing) before(length time.Duration) string { return sqltext.Literal(a.Now().Add(-length)) }

// signIns adds attempts a minute apart. The last is that long ago, and has the id, which its session has too.
func (a auditing) signIns(id int, user, address string, ago time.Duration, outcomes ...string) {
	var rows []string
	for i, outcome := range outcomes {
		later := len(outcomes) - 1 - i
		at := a.before(ago + time.Duration(later)*time.Minute)
		rows = append(rows, fmt.Sprintf("%d, %s, '%s', '%s', '%s'", id+1000*later, at, user, address, outcome))
	}
	a.insert("LOGIN_HISTORY", "EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, IS_SUCCESS", rows...)
	a.insert("SESSIONS", "SESSION_ID, LOGIN_EVENT_ID, CREATED_ON", fmt.Sprintf("%d, %d, %s", id, id, a.before(ago)))
}

func (a auditing) statement(id string, session int, user string, ago time.Duration, kind, text string) {
	a.insert("QUERY_HISTORY", "QUERY_ID, SESSION_ID, USER_NAME, END_TIME, QUERY_TYPE, QUERY_TEXT, EXECUTION_STATUS",
		fmt.Sprintf("'%s', %d, '%s', %s, '%s', %s, 'SUCCESS'", id, session, user, a.before(ago), kind, sqltext.Literal(text)))
}

// newWatchedAccount has a year of ordinary life, with one of each kind of event a month ago.
func newWatchedAccount(t *testing.T, watches string) auditing {
	const month = 30 * config.Day
	a := newAuditing(t, securityViews+watches)
	a.insert("USERS", "USER_ID, NAME, CREATED_ON", "1, 'ANA', '2020-01-01'", "2, 'OLD', '2020-01-01'", "3, 'HIRE', "+a.before(config.Day))
	a.signIns(1, "ANA", "10.0.0.1", month, strings.Fields("NO NO NO NO NO NO NO YES")...)
	a.signIns(2, "ANA", "10.0.0.1", time.Hour, "NO", "NO", "YES")
	a.signIns(3, "HIRE", "10.0.0.2", time.Hour, "YES")
	a.insert("GRANTS_TO_USERS", "ROLE, GRANTEE_NAME, CREATED_ON", "'SYSADMIN', 'ANA', "+a.before(month))
	a.statement("export", 1, "ANA", month, "UNLOAD", "COPY INTO 's3://partner/january/' FROM T")
	a.statement("export again", 2, "ANA", time.Hour, "UNLOAD", "copy into 's3://partner/march/' from t")
	a.statement("quoting", 2, "ANA", time.Hour, "SELECT", "SELECT 'ALTER ACCOUNT UNSET NETWORK_POLICY'")
	a.insert("SHARES", "NAME, TARGET_ACCOUNTS, CREATED_ON", "'SALES', 'ORG.PARTNER', "+a.before(month))
	a.insert("NETWORK_POLICIES", "ID, NAME, DELETED", "1, 'FORMER', "+a.before(month), "2, 'OFFICE', NULL")
	a.insert("POLICY_REFERENCES", "POLICY_NAME, POLICY_KIND, REF_ENTITY_DOMAIN, REF_ENTITY_NAME",
		"'OFFICE', 'NETWORK_POLICY', 'ACCOUNT', 'PROD'", "'OFFICE', 'NETWORK_POLICY', 'USER', 'ANA'", "'M', 'MASKING_POLICY', 'TABLE', 'T'")
	a.finds()
	a.Advance(config.Day)
	return a
}

func (a auditing) breakIn() {
	const ago = 2 * time.Hour
	a.signIns(9, "OLD", "203.0.113.9", ago, strings.Fields("NO NO NO NO NO NO YES")...)
	a.statement("grant", 9, "OLD", ago, "GRANT", "grant role accountadmin to user old")
	a.insert("GRANTS_TO_USERS", "ROLE, GRANTEE_NAME, CREATED_ON", "'ACCOUNTADMIN', 'OLD', "+a.before(ago))
	a.statement("unload", 9, "OLD", ago, "UNLOAD", "COPY INTO\n'S3://Loot/a' FROM T CREDENTIALS = (AWS_KEY_ID = 'SECRET')")
	a.statement("share", 9, "OLD", ago, "ALTER", "alter share sales add accounts = evil.inc")
	a.Exec("UPDATE SNOWFLAKE.ACCOUNT_USAGE.SHARES SET TARGET_ACCOUNTS = 'ORG.PARTNER,EVIL.INC'")
	a.statement("unset", 9, "OLD", ago, "ALTER_ACCOUNT", "/* tidy */ ALTER ACCOUNT UNSET NETWORK_POLICY")
	a.Exec("DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES WHERE REF_ENTITY_DOMAIN = 'ACCOUNT'")
}

func TestEachBuiltInWatchFiresOnceOnABreakIn(t *testing.T) {
	a := newWatchedAccount(t, "")
	a.breakIn()
	a.finds(
		"admin-grant: ACCOUNTADMIN was granted to user OLD. The grant was made by OLD, from 203.0.113.9",
		"dormant-login: OLD signed in from 203.0.113.9 at 2026-03-03T10:00:00Z, for the first time in 90 days or more",
		"guessed-password: OLD signed in from 203.0.113.9 at 2026-03-03T10:00:00Z, after 6 failures in a row",
		"new-unload-location: OLD unloaded data to s3://loot, from 203.0.113.9",
		"new-share-account: OLD gave the share SALES the account EVIL.INC, from 203.0.113.9",
		"policy-removed: OLD removed a policy: ALTER ACCOUNT UNSET NETWORK_POLICY, from 203.0.113.9")
	for _, command := range []string{"grants ACCOUNTADMIN", "user OLD", "logins --address 203.0.113.9 --each", "user OLD --each"} {
		a.Equal(a.told("`firn audit "+command+" --env local`"), 1)
	}
	a.Equal(a.told("SECRET"), 0)

	// The unload's late record, the next login and renames are no news.
	a.Advance(config.Day)
	a.access("unload", "OLD", "2026-03-03 10:00", accessed("D.S.T"), "", `[{"location": "s3://loot/a"}]`)
	a.Exec(`UPDATE SNOWFLAKE.ACCOUNT_USAGE.USERS SET NAME = 'NEW' WHERE NAME = 'OLD';
		UPDATE SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_USERS SET GRANTEE_NAME = 'NEW' WHERE GRANTEE_NAME = 'OLD';
		UPDATE SNOWFLAKE.ACCOUNT_USAGE.SHARES SET NAME = 'REVENUE'`)
	a.signIns(10, "NEW", "203.0.113.9", time.Hour, "YES")
	a.finds()
}

func TestBuiltInWatchesReadTheOtherViewsToo(t *testing.T) {
	a := newWatchedAccount(t, "")
	for i := range 6 {
		a.signIns(20+i, fmt.Sprint("GUESS", i), "198.51.100.7", time.Hour, "NO")
	}
	a.signIns(30, "ANA", "198.51.100.7", time.Minute, "YES")
	a.access("put", "ANA", "2026-03-03", `[{"location": "file:///a"}]`, "", `[{"objectName": "D.S.IN", "stageKind": "Internal Named"}]`)
	a.access("out", "ANA", "2026-03-03", accessed("D.S.T"), "", `[{"objectName": "D.S.OUT", "stageKind": "External Named"}]`)
	a.access("lent", "ANA", "2026-03-03", "", "", "",
		`{"objectDomain": "Share", "objectName": "SALES", "properties": {"accountsToAdd": {"value": ["ORG.BRIEF"]}}}`)
	a.Exec(`UPDATE SNOWFLAKE.ACCOUNT_USAGE.NETWORK_POLICIES SET DELETED = '2026-03-03' WHERE NAME = 'OFFICE';
		DELETE FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES WHERE REF_ENTITY_NAME = 'ANA'`)
	a.finds(
		"guessed-password: ANA signed in from 198.51.100.7 at 2026-03-03T11:59:00Z, after 6 failures in a row",
		"new-unload-location: ANA unloaded data to @D.S.OUT",
		"new-share-account: ANA gave the share SALES the account ORG.BRIEF",
		"policy-removed: (unknown) removed a policy: OFFICE is no longer set on the user ANA",
		"policy-removed: (unknown) removed a policy: the network policy OFFICE was dropped")
	a.Advance(config.Day)
	a.finds()
}

func TestBuiltInWatchesCanBeTurnedOffOrToldWhatIsAllowed(t *testing.T) {
	a := newWatchedAccount(t, `watch:
  - {name: admin-grant, allow: old}
  - {name: dormant-login, enabled: false}
  - {name: guessed-password, allow: 203.0.113.9}
  - {name: new-unload-location, allow: "s3://loot"}
  - {name: new-share-account, allow: evil.inc}
  - {name: policy-removed, view: SESSIONS, query: SESSION_ID = 9, message: "my own, about {SESSION_ID}"}`)
	a.breakIn()
	a.finds("policy-removed: my own, about 9")
}

func TestWatchesFollowABorrowedNameAndSeeWrites(t *testing.T) {
	a := newAuditing(t, `
archive: {views: [ACCESS_HISTORY, TAG_REFERENCES, TABLES]}
watch: [{name: named, reads: D.S.CARDS, writes: D.S.CARDS, allow: ETL}, {name: tagged, tag: PII}]`)
	table := func(name string) string {
		return fmt.Sprintf(`[{"objectDomain": "Table", "objectName": "D.S.%s", "objectId": 7, "columns": [{"columnName": "PAN", "columnId": 1}]}]`, name)
	}
	a.insert("TABLES", "TABLE_ID, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, CREATED", "7, 'D', 'S', 'CARDS', '2026-01-01'")
	a.insert("TAG_REFERENCES", tagColumns+", OBJECT_ID, COLUMN_ID", "'G', 'G', 'PII', 'v', 'COLUMN', 'D', 'S', 'CARDS', 'PAN', NULL, 7, 1")
	a.access("load", "ETL", "2026-03-01", "", "", table("CARDS"))
	a.finds()

	a.Advance(config.Day)
	a.access("read", "EVE", "2026-03-03 01:00", table("TMP"), table("TMP"))
	a.access("write", "BO", "2026-03-03 02:00", "", "", table("CARDS"))
	a.finds("named: BO changed D.S.CARDS (statements: 1)", "named: EVE read D.S.TMP, another name of D.S.CARDS (statements: 1)",
		"tagged: EVE read D.S.TMP.PAN, another name of D.S.CARDS.PAN (statements: 1)")
}
