package config

import (
	"slices"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Catalogue returns the ACCOUNT_USAGE views that firn archives by default.
//
// Snowflake documents few keys, so none is trusted to be unique. A history view's
// key leaves out names, which a rename rewrites and a drop turns to NULL. A window
// covers ordinary lateness; reconciliation finds the rest.
func Catalogue() []View {
	const hour, minute = time.Hour, time.Minute
	return []View{
		// Snowflake calls the id unique, so EVENT_TYPE would only add a column to every reconciliation.
		eventView("LOGIN_HISTORY", securityViewer, "EVENT_TIMESTAMP", "EVENT_ID EVENT_TIMESTAMP").late(2*hour, Day),
		// A query appears when it ends, so START_TIME would miss the long ones.
		eventView("QUERY_HISTORY", governanceViewer, "END_TIME", "QUERY_ID").late(45*minute, 2*Day).
			changing("DATABASE_NAME SCHEMA_NAME WAREHOUSE_NAME USER_DATABASE_NAME USER_SCHEMA_NAME"),
		// It has only a start time, and a query can run for seven days.
		eventView("ACCESS_HISTORY", governanceViewer, "QUERY_START_TIME", "QUERY_ID").late(3*hour, 171*hour).
			enterprise().witness("QUERY_HISTORY"),
		eventView("SESSIONS", securityViewer, "CREATED_ON", "SESSION_ID").late(3*hour, 7*Day).
			changing("ACCESS_TIME IS_OPEN CLOSED_REASON"),
		eventView("COPY_HISTORY", usageViewer, "LAST_LOAD_TIME", "TABLE_ID STAGE_LOCATION FILE_NAME LAST_LOAD_TIME").late(2*Day, 3*Day).
			changing("TABLE_NAME TABLE_SCHEMA_ID TABLE_SCHEMA_NAME TABLE_CATALOG_ID TABLE_CATALOG_NAME PIPE_CATALOG_NAME PIPE_SCHEMA_NAME PIPE_NAME STATUS ROW_COUNT ROW_PARSED ERROR_COUNT BYTES_BILLED"),
		eventView("LOAD_HISTORY", usageViewer, "LAST_LOAD_TIME", "TABLE_ID FILE_NAME LAST_LOAD_TIME").late(2*Day, 3*Day).
			changing("TABLE_NAME SCHEMA_ID SCHEMA_NAME CATALOG_ID CATALOG_NAME"),
		eventView("TASK_HISTORY", usageViewer, "COMPLETED_TIME", "GRAPH_RUN_GROUP_ID ATTEMPT_NUMBER TASK_SCHEMA_ID NAME SCHEDULED_TIME").late(45*minute, 2*Day).
			changing("SCHEMA_NAME DATABASE_NAME"),
		eventView("WAREHOUSE_EVENTS_HISTORY", usageViewer, "TIMESTAMP", "").late(3*hour, Day).changing("WAREHOUSE_NAME"),
		eventView("QUERY_ATTRIBUTION_HISTORY", usageViewer, "END_TIME", "QUERY_ID").late(8*hour, 2*Day).
			changing("WAREHOUSE_NAME CREDITS_ATTRIBUTED_COMPUTE CREDITS_USED_QUERY_ACCELERATION"),

		bucketView("METERING_HISTORY", "START_TIME", "SERVICE_TYPE ENTITY_TYPE ENTITY_ID").late(12*hour, 3*Day),
		bucketView("METERING_DAILY_HISTORY", "USAGE_DATE", "SERVICE_TYPE"),
		bucketView("WAREHOUSE_METERING_HISTORY", "START_TIME", "WAREHOUSE_ID").late(6*hour, 3*Day),
		bucketView("WAREHOUSE_LOAD_HISTORY", "START_TIME", "WAREHOUSE_ID"),
		bucketView("DATA_TRANSFER_HISTORY", "START_TIME", "SOURCE_CLOUD SOURCE_REGION TARGET_CLOUD TARGET_REGION TRANSFER_TYPE"),
		bucketView("STORAGE_USAGE", "USAGE_DATE", ""),
		bucketView("DATABASE_STORAGE_USAGE_HISTORY", "USAGE_DATE", "DATABASE_ID"),
		bucketView("STAGE_STORAGE_USAGE_HISTORY", "USAGE_DATE", ""),
		bucketView("PIPE_USAGE_HISTORY", "START_TIME", "PIPE_ID"),
		bucketView("AUTOMATIC_CLUSTERING_HISTORY", "START_TIME", "TABLE_ID VERSION"),
		bucketView("MATERIALIZED_VIEW_REFRESH_HISTORY", "START_TIME", "TABLE_ID").enterprise(),
		bucketView("SERVERLESS_TASK_HISTORY", "START_TIME", "TASK_ID"),
		bucketView("DATA_QUALITY_MONITORING_USAGE_HISTORY", "START_TIME", "TABLE_ID").enterprise(),

		// LAST_SUCCESS_LOGIN moves with every login, which LOGIN_HISTORY has.
		stateView("USERS", securityViewer, "USER_ID").changing("LAST_SUCCESS_LOGIN"),
		stateView("ROLES", securityViewer, "ROLE_ID ROLE_TYPE"),
		stateView("GRANTS_TO_USERS", securityViewer, "ROLE GRANTEE_NAME GRANTED_BY CREATED_ON"),
		stateView("GRANTS_TO_ROLES", securityViewer, "PRIVILEGE GRANTED_ON NAME TABLE_CATALOG TABLE_SCHEMA GRANTED_TO GRANTEE_NAME GRANTED_BY OBJECT_INSTANCE CREATED_ON"),
		stateView("DATABASES", objectViewer, "DATABASE_ID"),
		stateView("SCHEMATA", objectViewer, "SCHEMA_ID"),
		stateView("TABLES", objectViewer, "TABLE_ID"),
		stateView("VIEWS", objectViewer, "TABLE_ID"),
		stateView("COLUMNS", objectViewer, "TABLE_ID COLUMN_ID"),
		stateView("STAGES", objectViewer, "STAGE_ID"),
		stateView("FUNCTIONS", objectViewer, "FUNCTION_ID"),
		stateView("OBJECT_DEPENDENCIES", objectViewer, ""),
		stateView("TABLE_STORAGE_METRICS", usageViewer, "ID"),
		stateView("TAGS", governanceViewer, "TAG_ID"),
		stateView("TAG_REFERENCES", governanceViewer, "TAG_DATABASE TAG_SCHEMA TAG_NAME TAG_ID DOMAIN OBJECT_ID COLUMN_ID"),
		stateView("MASKING_POLICIES", governanceViewer, "POLICY_ID"),
		stateView("ROW_ACCESS_POLICIES", governanceViewer, "POLICY_ID"),
		stateView("POLICY_REFERENCES", governanceViewer, ""),
		stateView("DATA_METRIC_FUNCTION_REFERENCES", governanceViewer, "REF_ID").enterprise(),
		stateView("DATA_CLASSIFICATION_LATEST", governanceViewer, "TABLE_ID").enterprise(),
	}
}

// The database roles of SNOWFLAKE that, between them, can read the catalogue.
const (
	objectViewer     sqltext.Ident = "OBJECT_VIEWER"
	usageViewer      sqltext.Ident = "USAGE_VIEWER"
	governanceViewer sqltext.Ident = "GOVERNANCE_VIEWER"
	securityViewer   sqltext.Ident = "SECURITY_VIEWER"
)

func catalogued(name sqltext.Ident) (View, bool) {
	views := Catalogue()
	if i := slices.IndexFunc(views, func(view View) bool { return view.Name == name }); i >= 0 {
		return views[i], true
	}
	return View{}, false
}

func eventView(name, role, at sqltext.Ident, key string) View {
	return View{Name: name, Kind: EventView, Role: role, Time: at, Key: columnNames(key)}
}

// A bucket's time is always part of its key.
func bucketView(name, at sqltext.Ident, key string) View {
	return View{Name: name, Kind: BucketView, Role: usageViewer, Time: at, Key: columnNames(key)}.late(3*time.Hour, 3*Day)
}

func stateView(name, role sqltext.Ident, key string) View {
	return View{Name: name, Kind: StateView, Role: role, Key: columnNames(key)}
}

func (v View) late(latency, window time.Duration) View {
	v.Latency, v.Window = latency, Duration{window}
	return v
}

func (v View) changing(columns string) View {
	v.Changing = columnNames(columns)
	return v
}

func (v View) enterprise() View {
	v.Enterprise = true
	return v
}

func (v View) witness(name sqltext.Ident) View {
	v.Witness = name
	return v
}

func columnNames(names string) (list []sqltext.Ident) {
	for _, name := range strings.Fields(names) {
		list = append(list, sqltext.Ident(name))
	}
	return list
}
