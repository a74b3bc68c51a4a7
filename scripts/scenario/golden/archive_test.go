package golden_test

import (
	"regexp"
	"testing"

	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

func archiveViews(t *testing.T) *transcript {
	r := newTranscript(t, "archive: {views: [LOGIN_HISTORY, WAREHOUSE_METERING_HISTORY, GRANTS_TO_USERS, TAG_REFERENCES]}")
	night := func() { r.TickAfter(config.Day, config.Archiver) }
	r.Exec(activity)
	r.step("The first run", night)
	r.Exec(activity)
	night()
	r.Exec(activity)
	r.step("A later night", night)
	r.step("firn verify", func() { r.Call(config.Archiver, map[string]string{"action": "verify"}, nil) })
	return r
}

func deriveLineage(t *testing.T) *transcript {
	r := newTranscript(t, "archive: {views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES]}")
	r.only = regexp.MustCompile(`:archiver:lineage`)
	r.twoNights()
	return r
}

func watchRows(t *testing.T) *transcript {
	r := newTranscript(t, `
archive: {views: [ACCESS_HISTORY, TAG_REFERENCES, GRANTS_TO_USERS, GRANTS_TO_ROLES, LOGIN_HISTORY]}
watch:
  - {name: customers, reads: SHOP.RAW.CUSTOMERS.EMAIL, tag: PII, allow: DBT}
  - {name: admins, granted: ACCOUNTADMIN}
  - {name: failures, view: LOGIN_HISTORY, query: "IS_SUCCESS = 'NO'"}`)
	r.only = regexp.MustCompile(`:archiver:watch`)
	r.twoNights()
	return r
}

func (r *transcript) twoNights() {
	for _, title := range []string{"The first run", "The next night"} {
		r.Exec(activity)
		r.step(title, func() { r.TickAfter(config.Day, config.Archiver) })
	}
}

func askQuestions(t *testing.T) *transcript {
	r := newTranscript(t, `
archive:
  views: [ACCESS_HISTORY, OBJECT_DEPENDENCIES, TAG_REFERENCES, POLICY_REFERENCES, GRANTS_TO_USERS, GRANTS_TO_ROLES,
    LOGIN_HISTORY, QUERY_HISTORY, SESSIONS, USERS, ROLES, SHARES, GRANTS_TO_SHARES,
    TABLES, DATA_TRANSFER_HISTORY, METERING_DAILY_HISTORY, WAREHOUSE_METERING_HISTORY]`)
	r.Exec(activity)
	r.TickAfter(config.Day, config.Archiver)

	reader := lineage.Reader{Session: r.Command(), Env: r.Env, Now: r.Now()}
	r.step("firn impact SHOP.RAW.CUSTOMERS.EMAIL", func() {
		_, err := reader.Ask(t.Context(), lineage.Question{Start: lineage.Ref{Object: "SHOP.RAW.CUSTOMERS", Column: "EMAIL"}})
		r.Must(err)
	})
	ask := func(arguments string, question audit.Question) {
		r.step("firn audit "+arguments, func() {
			_, err := audit.Ask(t.Context(), reader, question, audit.Options{})
			r.Must(err)
		})
	}
	customers := sqltext.Name{DB: "SHOP", Schema: "RAW", Object: "CUSTOMERS"}
	ask("reads SHOP.RAW.CUSTOMERS.EMAIL", audit.Reads(config.Path{Name: customers, Column: "EMAIL"}))
	ask("writes SHOP.RAW.CUSTOMERS", audit.Writes(config.Path{Name: customers}))
	ask("user ANALYST", audit.User("ANALYST"))
	ask("logins", audit.Logins())
	ask("grants SHOP.RAW.CUSTOMERS", audit.Grants(config.Path{Name: customers}))
	ask("review", audit.Review())
	ask("tag PII", audit.Tag(sqltext.Name{Object: "PII"}))
	ask("exports", audit.Exports())
	ask("spend", audit.Spend())
	return r
}

// activity adds a day's rows to ACCOUNT_USAGE.
const activity = `
	USE SCHEMA SNOWFLAKE.ACCOUNT_USAGE;
	INSERT INTO LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME, IS_SUCCESS)
	SELECT DATE_PART(EPOCH_SECOND, CURRENT_TIMESTAMP()), CURRENT_TIMESTAMP(), 'ANALYST', 'NO';

	INSERT INTO WAREHOUSE_METERING_HISTORY (START_TIME, END_TIME, WAREHOUSE_ID, WAREHOUSE_NAME, CREDITS_USED)
	SELECT CURRENT_TIMESTAMP(), DATEADD(HOUR, 1, CURRENT_TIMESTAMP()), 1, 'SHOP_WH', 0.5;

	INSERT INTO GRANTS_TO_USERS (ROLE, GRANTED_TO, GRANTEE_NAME, CREATED_ON)
	SELECT 'ACCOUNTADMIN', 'USER', 'ANALYST', CURRENT_TIMESTAMP();

	TRUNCATE TABLE TAG_REFERENCES;
	INSERT INTO TAG_REFERENCES (TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, OBJECT_DATABASE, OBJECT_SCHEMA, OBJECT_NAME, DOMAIN, COLUMN_NAME)
	SELECT 'SHOP', 'GOVERNANCE', 'PII', CURRENT_DATE()::VARCHAR, 'SHOP', 'RAW', 'CUSTOMERS', 'COLUMN', 'EMAIL';

	TRUNCATE TABLE OBJECT_DEPENDENCIES;
	INSERT INTO OBJECT_DEPENDENCIES
	SELECT 'SHOP', 'RAW', 'CUSTOMERS', 1, 'TABLE', 'SHOP', 'MARTS', 'CONTACTS', 3, 'VIEW', 'BY_NAME';

	INSERT INTO ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED)
	SELECT CURRENT_DATE()::VARCHAR, CURRENT_TIMESTAMP(), 'ANALYST', SOURCES, SOURCES, PARSE_JSON('[{
		"objectDomain": "Table", "objectId": 2, "objectName": "SHOP.MARTS.AUDIENCE", "columns": [{"columnName": "ADDRESS",
		"directSources": [{"objectDomain": "Table", "objectId": 1, "objectName": "SHOP.RAW.CUSTOMERS", "columnName": "EMAIL"}]}]}]')
	FROM (SELECT PARSE_JSON('[{
		"objectDomain": "Table", "objectId": 1, "objectName": "SHOP.RAW.CUSTOMERS", "columns": [{"columnName": "EMAIL"}]}]') AS SOURCES)`
