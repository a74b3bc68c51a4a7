package quality

import (
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const schemaName = "QUALITY"

// Grants lists what the checker's role needs.
func Grants(env *config.Env) []snowflake.Grant {
	schema := env.Schema(schemaName)
	grants := []snowflake.Grant{
		{Privilege: "CREATE TABLE", On: "SCHEMA", Name: schema},
		{Privilege: "CREATE VIEW", On: "SCHEMA", Name: schema},
	}
	if env.Quality.Role != "" {
		grants = append(grants, snowflake.Grant{On: "ROLE", Name: sqltext.Name{Object: env.Quality.Role}})
	}
	if env.UsesNativeEngine() {
		grants = append(grants,
			snowflake.Grant{Privilege: "EXECUTE DATA METRIC FUNCTION", On: "ACCOUNT"},
			snowflake.Grant{Privilege: "CREATE DATA METRIC FUNCTION", On: "SCHEMA", Name: schema},
			snowflake.Grant{On: "DATABASE ROLE", Name: sqltext.Name{DB: "SNOWFLAKE", Object: "DATA_METRIC_USER"}},
			snowflake.Grant{On: "APPLICATION ROLE", Name: sqltext.Name{DB: "SNOWFLAKE", Object: "DATA_QUALITY_MONITORING_VIEWER"}},
		)
	}
	return grants
}

// Migrations is the history of the checker's tables.
func Migrations(env *config.Env) snowflake.Migrations {
	schema := env.Schema(schemaName)
	parts := sqltext.Parts{
		"results": schema.With("RESULTS"), "series": schema.With("SERIES"), "state": schema.With("STATE"), "latest": schema.With("LATEST"),
	}
	return snowflake.Migrations{Schema: schema, Component: "checker", Steps: [][]string{{
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {results} (
			  RUN_ID VARCHAR, RULE_ID VARCHAR, MEASURED_AT TIMESTAMP_LTZ, STALE_AT TIMESTAMP_LTZ,
			  TABLE_NAME VARCHAR, METRIC VARCHAR, COLUMN_NAME VARCHAR, ROW_FILTER VARCHAR, EXPECTATION VARCHAR,
			  SEVERITY VARCHAR, ENGINE VARCHAR, VALUE FLOAT, STATUS VARCHAR,
			  OBSERVED FLOAT, EXPECTED_LOW FLOAT, EXPECTED_HIGH FLOAT, MESSAGE VARCHAR, QUERY VARCHAR)`, parts),
		sqltext.Fill(`CREATE TABLE IF NOT EXISTS {series} (SERIES_ID VARCHAR, MEASURED_AT TIMESTAMP_LTZ, VALUE FLOAT)`, parts),
		sqltext.Fill(`CREATE TABLE IF NOT EXISTS {state} (TABLE_NAME VARCHAR, MEMORY VARIANT)`, parts),
		sqltext.Fill(`
			CREATE VIEW IF NOT EXISTS {latest} AS
			SELECT RULE_ID, MEASURED_AT, TABLE_NAME, METRIC, COLUMN_NAME, ROW_FILTER, EXPECTATION, SEVERITY, ENGINE, VALUE,
			  IFF(CURRENT_TIMESTAMP() > STALE_AT, 'error', STATUS) AS STATUS, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH,
			  IFF(CURRENT_TIMESTAMP() > STALE_AT, 'not measured for two intervals', MESSAGE) AS MESSAGE, QUERY
			FROM {results} R
			JOIN (SELECT M.KEY AS LAST_RULE, M.VALUE:run::VARCHAR AS LAST_RUN FROM {state} S, LATERAL FLATTEN(INPUT => S.MEMORY:rules) M) L
			  ON R.RULE_ID = L.LAST_RULE AND R.RUN_ID = L.LAST_RUN`, parts),
	}, {
		sqltext.Fill(`ALTER TABLE {results} ADD COLUMN IF NOT EXISTS OWNER VARCHAR`, parts),
		sqltext.Fill(`ALTER TABLE {results} ADD COLUMN IF NOT EXISTS GROUP_VALUES VARIANT`, parts),
		sqltext.Fill(`
			CREATE OR REPLACE VIEW {latest} COPY GRANTS AS
			SELECT RULE_ID, MEASURED_AT, TABLE_NAME, METRIC, COLUMN_NAME, ROW_FILTER, EXPECTATION, SEVERITY, ENGINE, VALUE,
			  IFF(DOUBT IS NULL, STATUS, 'error') AS STATUS, OBSERVED, EXPECTED_LOW, EXPECTED_HIGH,
			  COALESCE(DOUBT, MESSAGE) AS MESSAGE, QUERY, OWNER, GROUP_VALUES
			FROM (
			  SELECT R.*,
			    CASE
			      WHEN CURRENT_TIMESTAMP() > STALE_AT THEN 'not measured for two intervals'
			      WHEN MEASURED_AT > DATEADD(MINUTE, 5, CURRENT_TIMESTAMP()) THEN 'measured by a clock that was ahead'
			    END AS DOUBT
			  FROM {results} R
			  JOIN (SELECT M.KEY AS LAST_RULE, M.VALUE:run::VARCHAR AS LAST_RUN FROM {state} S, LATERAL FLATTEN(INPUT => S.MEMORY:rules) M) L
			    ON R.RULE_ID = L.LAST_RULE AND R.RUN_ID = L.LAST_RUN
			)`, parts),
	}}}
}
