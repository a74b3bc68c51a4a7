package engine

import (
	"fmt"
	"slices"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// historyFunction is a table function of INFORMATION_SCHEMA. It reads the table of its name in
// ACCOUNT_USAGE, which has no latency here, so a role sees all of it or is refused.
type historyFunction struct{ start, end, time, columns string }

// docs.snowflake.com/en/sql-reference/functions/login_history and query_history.
var historyFunctions = map[sqltext.Ident]historyFunction{
	"LOGIN_HISTORY": {"TIME_RANGE_START", "TIME_RANGE_END", "EVENT_TIMESTAMP", "*, NULL::VARCHAR AS AUTHENTICATING_INTEGRATION_NAME"},
	"QUERY_HISTORY": {"END_TIME_RANGE_START", "END_TIME_RANGE_END", "END_TIME", `QUERY_ID, QUERY_TEXT, DATABASE_NAME, SCHEMA_NAME, QUERY_TYPE,
		SESSION_ID, USER_NAME, ROLE_NAME, WAREHOUSE_NAME, QUERY_TAG, TRY_TO_NUMBER(ERROR_CODE) AS ERROR_CODE, ERROR_MESSAGE, START_TIME,
		CASE UPPER(EXECUTION_STATUS) WHEN 'FAIL' THEN 'failed_with_error' WHEN 'INCIDENT' THEN 'failed_with_incident' ELSE LOWER(EXECUTION_STATUS) END AS EXECUTION_STATUS,
		COALESCE(END_TIME, '1970-01-01'::TIMESTAMP_LTZ) AS END_TIME, TOTAL_ELAPSED_TIME, BYTES_SCANNED, ROWS_PRODUCED, IS_CLIENT_GENERATED_STATEMENT,
		OUTBOUND_DATA_TRANSFER_CLOUD, OUTBOUND_DATA_TRANSFER_REGION, OUTBOUND_DATA_TRANSFER_BYTES`},
}

// recentHistory stands for LOGIN_HISTORY() and QUERY_HISTORY(). A query with no END_TIME is still running.
func (s lister) recentHistory(name sqltext.Name, arguments []dialect.Node) (string, bool) {
	function, known := historyFunctions[name.Object]
	if !known || name.Schema != "INFORMATION_SCHEMA" {
		return "", false
	}
	s.container(kindSchema, s.qualify(kindTable, name).With(""))
	const clients = "INCLUDE_CLIENT_GENERATED_STATEMENT"
	named := dialect.Named(arguments)
	queries := name.Object == "QUERY_HISTORY"
	for argument := range named {
		if !slices.Contains([]string{function.start, function.end, "RESULT_LIMIT"}, argument) && (argument != clients || !queries) {
			dialect.Fail(dialect.Unsupported("%s with an argument that is unnamed, or named %s", name.Object.Display(), argument))
		}
	}
	constant := func(argument, as, otherwise string) int64 {
		if given := named[argument]; given != nil {
			otherwise = dialect.Source(given)
		}
		return integer(s.rows("SELECT CAST(" + s.translator().Expression(dialect.Parse(fmt.Sprintf(as, otherwise))) + " AS BIGINT)")[0][0])
	}
	oldest := s.Now().Add(-7 * config.Day).Truncate(time.Microsecond)
	moment := func(argument string, otherwise time.Time) string {
		at := time.UnixMicro(constant(argument, "DATE_PART(EPOCH_MICROSECOND, (%s)::TIMESTAMP_LTZ)", sqltext.Literal(otherwise)))
		if at.Before(oldest) {
			dialect.Fail(dialect.Errorf(2, "0A000", "Cannot retrieve data from more than 7 days ago."))
		}
		return sqltext.Literal(at)
	}
	limit := constant("RESULT_LIMIT", "%s", "100")
	if limit < 1 || limit > 10_000 {
		dialect.Fail(dialect.Errorf(2, "0A000", "RESULT_LIMIT must be from 1 to 10000."))
	}
	where := fmt.Sprintf("h.%s BETWEEN %s AND %s", function.time, moment(function.start, oldest), moment(function.end, s.Now()))
	if queries {
		where = fmt.Sprintf("(%s OR h.END_TIME IS NULL AND %t) AND (%t OR NOT COALESCE(h.IS_CLIENT_GENERATED_STATEMENT, FALSE))",
			where, named[function.end] == nil, constant(clients, "%s", "FALSE") == 1)
	}
	return fmt.Sprintf("SELECT %s FROM SNOWFLAKE.ACCOUNT_USAGE.%s h WHERE %s ORDER BY h.%s DESC NULLS FIRST LIMIT %d",
		function.columns, name.Object, where, function.time, limit), true
}
