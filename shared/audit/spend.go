package audit

import (
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

const metered = " START_TIME:TIMESTAMP_LTZ CREDITS_USED:NUMBER"

// Spend asks for credits by month and service, and for firn's own share of them. Snowflake bills
// by the day, so the period grows to whole UTC days.
func Spend() Question {
	return Question{"spend", "", func(q *inquiry) {
		q.period.Since = q.period.Since.Truncate(config.Day)
		q.period.Until = q.period.Until.Add(config.Day - time.Nanosecond).Truncate(config.Day)
		during := q.period.during("START_TIME")
		hourly := q.views.read(source{"METERING_HISTORY", "SERVICE_TYPE NAME" + metered}, during)
		warehouses := q.views.need(source{"WAREHOUSE_METERING_HISTORY", "WAREHOUSE_NAME" + metered}, during)
		q.answer.section("services", "Credits by month and service", servicesSQL(q.views, hourly, warehouses))
		q.answer.section("firn", "firn's own credits, which are part of those", ownCreditsSQL(q.views, hourly, warehouses))
	}}
}

// servicesSQL takes each day and service from one view alone, since the views hold the
// same credits in more and more detail.
func servicesSQL(views *viewReader, hourly, warehouses string) string {
	daily := source{"METERING_DAILY_HISTORY", "SERVICE_TYPE USAGE_DATE:DATE CREDITS_USED:NUMBER CREDITS_BILLED:NUMBER"}
	return with(
		views.need(daily, views.period.during("USAGE_DATE::TIMESTAMP_LTZ")),
		hourly,
		warehouses,
		views.read(source{"DATA_QUALITY_MONITORING_USAGE_HISTORY", metered}, views.period.during("START_TIME")),
		cte("DAYS", `
			SELECT * FROM (
			  SELECT 1 AS CHOICE, USAGE_DATE AS DAY, SERVICE_TYPE, COALESCE(CREDITS_USED, CREDITS_BILLED) AS USED, CREDITS_BILLED AS BILLED
			  FROM METERING_DAILY_HISTORY
			  UNION ALL SELECT 2, START_TIME::DATE, SERVICE_TYPE, CREDITS_USED, NULL FROM METERING_HISTORY
			  UNION ALL SELECT 3, START_TIME::DATE, 'WAREHOUSE_METERING', CREDITS_USED, NULL FROM WAREHOUSE_METERING_HISTORY
			  UNION ALL SELECT 3, START_TIME::DATE, 'DATA_QUALITY_MONITORING', CREDITS_USED, NULL FROM DATA_QUALITY_MONITORING_USAGE_HISTORY
			)
			QUALIFY RANK() OVER (PARTITION BY DAY, SERVICE_TYPE ORDER BY CHOICE) = 1`, nil),
	) + sqltext.Fill(`
		SELECT TO_VARCHAR(DAY, 'YYYY-MM') AS MONTH, SERVICE_TYPE AS SERVICE, {used} AS CREDITS,
		  IFF(COUNT(BILLED) = COUNT(*), {billed}, NULL) AS CREDITS_BILLED
		FROM DAYS
		GROUP BY 1, 2
		ORDER BY 1, 2`, sqltext.Parts{"used": credits("USED"), "billed": credits("BILLED")})
}

// ownCreditsSQL gives firn's credits twice: those of its warehouses, and those attributed to its statements.
func ownCreditsSQL(views *viewReader, hourly, warehouses string) string {
	attribution := source{"QUERY_ATTRIBUTION_HISTORY",
		"START_TIME:TIMESTAMP_LTZ END_TIME:TIMESTAMP_LTZ QUERY_TAG CREDITS_ATTRIBUTED_COMPUTE:FLOAT"}
	return with(
		hourly,
		warehouses,
		views.read(attribution, views.period.during(queryStart), "STARTSWITH(QUERY_TAG, "+literal("firn:"+views.archive.env.Name+":")+")"),
		cte("HOURS", `
			SELECT * FROM (
			  SELECT 1 AS CHOICE, START_TIME, WAREHOUSE_NAME, CREDITS_USED
			  FROM WAREHOUSE_METERING_HISTORY
			  WHERE WAREHOUSE_NAME IN ({own})
			  UNION ALL
			  SELECT 2, START_TIME, NAME, CREDITS_USED
			  FROM METERING_HISTORY
			  WHERE SERVICE_TYPE = 'WAREHOUSE_METERING' AND NAME IN ({own})
			)
			QUALIFY RANK() OVER (PARTITION BY START_TIME::DATE, WAREHOUSE_NAME ORDER BY CHOICE) = 1`,
			sqltext.Parts{"own": sqltext.List(views.archive.env.Warehouses(), literal)}),
	) + sqltext.Fill(`
		SELECT TO_VARCHAR(START_TIME, 'YYYY-MM') AS MONTH, 'warehouse' AS MEASURE, WAREHOUSE_NAME AS NAME, {used} AS CREDITS
		FROM HOURS
		GROUP BY 1, 3
		UNION ALL
		SELECT TO_VARCHAR({started}, 'YYYY-MM'), 'statements', SPLIT_PART(QUERY_TAG, ':', 3), {attributed}
		FROM QUERY_ATTRIBUTION_HISTORY
		GROUP BY 1, 3
		ORDER BY 1, 2 DESC, 3`,
		sqltext.Parts{"started": queryStart, "used": credits("CREDITS_USED"), "attributed": credits("CREDITS_ATTRIBUTED_COMPUTE")})
}

// credits adds exactly, and then drops the trailing zeros.
func credits(column string) string { return "SUM(" + column + "::NUMBER(38,9))::FLOAT" }
