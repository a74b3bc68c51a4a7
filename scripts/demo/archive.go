package demo

import (
	"context"
	"fmt"
	"time"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

const archiveConfig = `archive:
  schedule: 0 1 * * * UTC
  keep: 7y
  # Without this list firn archives every view. The demo names those that its questions read, to be quick.
  views: [ACCESS_HISTORY, QUERY_HISTORY, LOGIN_HISTORY, SESSIONS, USERS, ROLES, GRANTS_TO_USERS, GRANTS_TO_ROLES, GRANTS_TO_SHARES,
    SHARES, SCHEMATA, TABLES, COLUMNS, OBJECT_DEPENDENCIES, TAG_REFERENCES, POLICY_REFERENCES,
    WAREHOUSE_METERING_HISTORY, METERING_DAILY_HISTORY, DATA_TRANSFER_HISTORY]
`

// customerReads asks a database who has read the customers' table.
const customerReads = `SELECT USER_NAME, COUNT(*) AS READS, MIN(QUERY_START_TIME) AS FIRST_READ, MAX(QUERY_START_TIME) AS LAST_READ
FROM %s.ACCOUNT_USAGE.ACCESS_HISTORY, LATERAL FLATTEN(INPUT => DIRECT_OBJECTS_ACCESSED) o
WHERE o.VALUE:objectName::VARCHAR = 'SHOP.RAW.CUSTOMERS' GROUP BY 1 ORDER BY 1`

func (d *demo) archive(ctx context.Context) error {
	d.heading("The archive")
	d.say("Scheduler starts the archiver on three nights of two years. It would be every night; a missed one costs nothing.")
	var runs [][]any
	opened := d.now()
	for _, moment := range []time.Time{opened.Add(200 * config.Day), opened.Add(500 * config.Day), d.present.Add(-config.Day)} {
		if err := d.liveUntil(ctx, moment); err != nil {
			return err
		}
		var response handler.Response
		if err := d.Invoke(ctx, config.Archiver, map[string]string{"action": "tick"}, &response); err != nil {
			return err
		}
		var total ledger.Counts
		for _, o := range response.Views {
			if o.Status != archive.Archived {
				return fmt.Errorf("archive of %s: %s: %s", o.View.Display(), o.Status, o.Reason)
			}
			total.Add(o.Counts)
		}
		runs = append(runs, []any{moment.Format(time.DateOnly), len(response.Views), total.Added, total.Updated})
	}
	d.table([]string{"RUN", "VIEWS", "ROWS ADDED", "ROWS UPDATED"}, runs)

	d.say("\nSnowflake has forgotten the first year:")
	if err := d.show(ctx, `SELECT 'Snowflake' AS HOLDER, COUNT(*) AS LOGINS, MIN(EVENT_TIMESTAMP) AS OLDEST FROM SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY
		UNION ALL SELECT 'firn', COUNT(*), MIN(EVENT_TIMESTAMP) FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY ORDER BY 2`); err != nil {
		return err
	}
	for _, step := range [][2]string{
		{"An auditor asks who has read SHOP.RAW.CUSTOMERS. Snowflake answers:", fmt.Sprintf(customerReads, "SNOWFLAKE")},
		{"The archive answers:", fmt.Sprintf(customerReads, "FIRN")},
		{"And it knows which roles were held by users whom Snowflake no longer lists:", `SELECT GRANTEE_NAME, ROLE, MIN(CREATED_ON) AS GRANTED, MAX(DELETED_ON) AS REVOKED
			FROM FIRN.ACCOUNT_USAGE.GRANTS_TO_USERS WHERE GRANTEE_NAME NOT IN (SELECT NAME FROM SNOWFLAKE.ACCOUNT_USAGE.USERS) GROUP BY 1, 2 ORDER BY 1, 2`},
	} {
		d.say("\n%s", step[0])
		if err := d.show(ctx, step[1]); err != nil {
			return err
		}
	}
	d.suggest("verify")
	d.suggest(`sql "SELECT END_TIME, QUERY_TEXT FROM ACCOUNT_USAGE.QUERY_HISTORY WHERE USER_NAME = 'AGENCY_CONTRACTOR' ORDER BY 1 DESC LIMIT 5"`)
	return nil
}
