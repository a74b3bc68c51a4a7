package audit

import "firn/shared/sqltext"

// Exports asks what left the account: unloads, downloads, transfers to other regions and clouds, and shares.
func Exports() Question {
	return Question{"exports", "", func(q *inquiry) {
		q.answer.section("unloads", "Unloads and downloads", unloadsSQL(q.views))
		q.answer.section("transfers", "Transfers to other regions and clouds", transfersSQL(q.views))
		q.answer.section("shares", "What was shared with other accounts", sharedSQL(q))
	}}
}

// unloadsSQL joins ACCESS_HISTORY and QUERY_HISTORY, since either may have a statement that
// the other lacks. An upload also writes to a stage, but reads only a file.
func unloadsSQL(views *viewReader) string {
	const writesFiles = "(CONTAINS(UPPER(TO_JSON(OBJECTS_MODIFIED)), 'STAGE') OR CONTAINS(TO_JSON(OBJECTS_MODIFIED), 'location'))"
	queries := queryHistory
	queries.columns += " ROWS_UNLOADED:NUMBER " +
		"OUTBOUND_DATA_TRANSFER_CLOUD OUTBOUND_DATA_TRANSFER_REGION OUTBOUND_DATA_TRANSFER_BYTES:NUMBER"
	return with(
		views.need(accessHistory, views.period.during("QUERY_START_TIME"), writesFiles),
		views.need(queries, views.period.during(queryStart)),
		touches,
		cte("MOVES", `
			SELECT {statement}, {sources} AS SOURCES,
			  {destination} AS DESTINATION
			FROM TOUCHES
			GROUP BY 1, 2, 3
			HAVING BOOLOR_AGG(SIDE = 'written' AND DOMAIN IN ('STAGE', 'LOCATION'))
			  AND NOT COALESCE(BOOLAND_AGG(IFF(SIDE = 'written', NULL, DOMAIN = 'LOCATION')), FALSE)`, sqltext.Parts{
			"statement":   statementKey,
			"sources":     listed("IFF(SIDE <> 'written', OBJECT_NAME, NULL)"),
			"destination": listed("IFF(SIDE = 'written', OBJECT_NAME, NULL)"),
		}),
		cte("UNLOADS", `
			SELECT * FROM QUERY_HISTORY
			WHERE UPPER(QUERY_TYPE) IN ('UNLOAD', 'GET_FILES') OR ROWS_UNLOADED > 0 OR OUTBOUND_DATA_TRANSFER_BYTES > 0
			  OR QUERY_ID IN (SELECT QUERY_ID FROM MOVES)`, nil),
	) + sqltext.Fill(`
		SELECT COALESCE(START_TIME, QUERY_START_TIME, END_TIME) AS STARTED, COALESCE(u.USER_NAME, m.USER_NAME) AS USER_NAME,
		  ROLE_NAME, QUERY_TYPE, {status} AS STATUS, SOURCES, DESTINATION, ROWS_UNLOADED,
		  OUTBOUND_DATA_TRANSFER_CLOUD AS TARGET_CLOUD, OUTBOUND_DATA_TRANSFER_REGION AS TARGET_REGION,
		  OUTBOUND_DATA_TRANSFER_BYTES AS BYTES, COALESCE(u.QUERY_ID, m.QUERY_ID) AS QUERY_ID, QUERY_TEXT
		FROM UNLOADS u
		FULL JOIN MOVES m ON m.QUERY_ID = u.QUERY_ID
		WHERE COALESCE(UPPER(QUERY_TYPE), '') NOT IN ('PUT_FILES', 'REMOVE_FILES')
		ORDER BY 1 DESC, 12`, sqltext.Parts{"status": queryStatus})
}

var transfers = source{"DATA_TRANSFER_HISTORY",
	"START_TIME:TIMESTAMP_LTZ TRANSFER_TYPE SOURCE_CLOUD SOURCE_REGION TARGET_CLOUD TARGET_REGION BYTES_TRANSFERRED:VARIANT"}

func transfersSQL(views *viewReader) string {
	return with(views.need(transfers, views.period.during("START_TIME"))) + sqltext.Fill(`
		SELECT TO_VARCHAR(START_TIME, 'YYYY-MM-DD') AS DAY, TRANSFER_TYPE, SOURCE_CLOUD, SOURCE_REGION, TARGET_CLOUD, TARGET_REGION,
		  SUM(BYTES_TRANSFERRED::NUMBER) AS BYTES
		FROM DATA_TRANSFER_HISTORY
		GROUP BY 1, 2, 3, 4, 5, 6
		ORDER BY 1 DESC, 2, 3, 4, 5, 6`, nil)
}
