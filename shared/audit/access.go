package audit

import (
	"fmt"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Reads asks who read an object or a column, directly or through a view.
func Reads(target config.Path) Question {
	return Question{"reads", target.String(), func(q *inquiry) {
		history := q.need(accessHistory, q.during("QUERY_START_TIME"), mentions(target, "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED"))
		hit := "SIDE <> 'written' AND " + isTarget(target)
		// What a statement names, and does not read underneath, is a view or a function.
		q.statements("reads", "Reads of "+target.String(), "ACCESS, THROUGH", history, touches, objectsOf(hit), cte("STATEMENTS", `SELECT `+statement+`, COLUMN_NAMES,
  CASE WHEN NAMED_HIT OR NAMED_OBJECT AND VIEWS IS NULL THEN 'direct' WHEN VIEWS IS NULL THEN 'unknown' ELSE 'view' END AS ACCESS,
  IFF(NAMED_HIT, NULL, VIEWS) AS THROUGH
FROM (
  SELECT `+statement+`, MAX(HIT_COLUMNS) AS COLUMN_NAMES, BOOLOR_AGG(HIT_BY_NAME) AS NAMED_HIT, BOOLOR_AGG(HIT AND NAMED) AS NAMED_OBJECT,
    `+listed("IFF(NAMED AND NOT BASE AND NOT HIT, OBJECT_NAME, NULL)")+` AS VIEWS
  FROM OBJECTS GROUP BY 1, 2, 3 HAVING BOOLOR_AGG(HIT)
)`))
		q.doubtColumns(target, history, "SIDE <> 'written'")
		q.doubtRenames(target)
		q.ifEmpty = func() { q.doubtSpelling(target) }
		q.doubtViews(target)
	}}
}

// Writes asks who changed an object or a column, by DML or by DDL, and from what.
func Writes(target config.Path) Question {
	return Question{"writes", target.String(), func(q *inquiry) {
		history := q.need(accessHistory, q.during("QUERY_START_TIME"), mentions(target, "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL"))
		altered := objectOf(target) + " IN (OBJECT_NAME, RENAMED_TO, SWAPPED_WITH)"
		if target.Column != "" {
			// Only an ALTER can leave a column alone.
			altered += fmt.Sprintf("\n  AND (OPERATION <> 'ALTER' OR COALESCE(RENAMED_TO, SWAPPED_WITH) IS NOT NULL OR GET(CHANGED_COLUMNS, %s) IS NOT NULL)", literal(target.Column))
		}
		q.statements("writes", "Writes to "+target.String(), "OPERATION, SOURCES, THROUGH_VIEWS", history, touches, changes,
			objectsOf("SIDE = 'written' AND "+isTarget(target)), cte("STATEMENTS", `SELECT `+statement+`, MAX(HIT_COLUMNS) AS COLUMN_NAMES,
  COALESCE(MAX(DDL), 'WRITE') AS OPERATION, `+listed("IFF(NAMED, OBJECT_NAME, NULL)")+` AS SOURCES,
  `+listed("IFF(BASE AND NOT NAMED, OBJECT_NAME, NULL)")+` AS THROUGH_VIEWS
FROM (
  SELECT `+statement+`, OBJECT_NAME, NAMED, BASE, HIT, HIT_COLUMNS, NULL AS DDL FROM OBJECTS
  UNION ALL SELECT `+statement+`, OBJECT_NAME, FALSE, FALSE, TRUE, NULL,
    CASE WHEN RENAMED_TO IS NOT NULL THEN 'RENAME' WHEN SWAPPED_WITH IS NOT NULL THEN 'SWAP' ELSE OPERATION END
  FROM ALTERED WHERE `+altered+`
) GROUP BY 1, 2, 3 HAVING BOOLOR_AGG(HIT)`))
		q.doubtColumns(target, history, "SIDE = 'written'")
		q.doubtRenames(target)
		q.ifEmpty = func() { q.doubtSpelling(target) }
	}}
}

func isTarget(target config.Path) string {
	condition := "OBJECT_NAME = " + objectOf(target)
	if target.Column != "" {
		condition += " AND EQUAL_NULL(COLUMN_NAME, " + literal(dotted(target.Column)) + ")"
	}
	return condition
}

// objectsOf has a row for each object of each statement. Those that meet hit are what was asked for.
func objectsOf(hit string) string {
	return cte("OBJECTS", `SELECT `+statement+`, OBJECT_NAME, BOOLOR_AGG(SIDE = 'named') AS NAMED, BOOLOR_AGG(SIDE = 'base') AS BASE,
  BOOLOR_AGG(WANTED) AS HIT, BOOLOR_AGG(WANTED AND SIDE = 'named') AS HIT_BY_NAME,
  `+listed("IFF(WANTED, COLUMN_NAME, NULL)")+` AS HIT_COLUMNS
FROM (SELECT TOUCHES.*, `+hit+` AS WANTED FROM TOUCHES) GROUP BY 1, 2, 3, 4`)
}

// statements adds the section that lists STATEMENTS, or sums them up by user and by some of their columns.
func (q *inquiry) statements(name, title, by string, ctes ...string) {
	if q.Each {
		queries := q.read(source{"QUERY_HISTORY", "QUERY_ID START_TIME:TIMESTAMP_LTZ ROLE_NAME QUERY_TEXT"}, q.during("START_TIME"))
		q.section(name, title, with(append(ctes, queries)...)+`SELECT QUERY_START_TIME AS STARTED, USER_NAME, ROLE_NAME, `+by+`, COLUMN_NAMES, s.QUERY_ID, QUERY_TEXT
FROM STATEMENTS s LEFT JOIN (
  SELECT QUERY_ID, MAX(ROLE_NAME) AS ROLE_NAME, MAX(QUERY_TEXT) AS QUERY_TEXT FROM QUERY_HISTORY WHERE QUERY_ID IN (SELECT QUERY_ID FROM STATEMENTS) GROUP BY 1
) h ON h.QUERY_ID = s.QUERY_ID
ORDER BY 1 DESC, s.QUERY_ID`)
		return
	}
	q.section(name, title, with(ctes...)+`SELECT USER_NAME, `+by+`, `+listed("c.VALUE::VARCHAR")+` AS COLUMN_NAMES,
  COUNT_IF(COALESCE(c.INDEX, 0) = 0) AS QUERIES, MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN,
  MAX_BY(QUERY_ID, QUERY_START_TIME) AS LAST_QUERY_ID
FROM STATEMENTS s, LATERAL FLATTEN(INPUT => SPLIT(s.COLUMN_NAMES, ', '), OUTER => TRUE) c
GROUP BY USER_NAME, `+by+` ORDER BY USER_NAME, `+by)
}

// doubtColumns names those who touched a column's table in a record that does not list the columns.
func (q *inquiry) doubtColumns(target config.Path, history, side string) {
	if target.Column == "" {
		return
	}
	q.each(with(history, touches)+`SELECT `+listed("COALESCE(USER_NAME, 'an unnamed user')")+` AS WHO FROM (
  SELECT `+statement+` FROM TOUCHES WHERE `+side+` AND OBJECT_NAME = `+objectOf(target)+`
  GROUP BY 1, 2, 3 HAVING BOOLAND_AGG(COLUMNS_UNKNOWN))`, func(row snowflake.Row) {
		if !row.Null("WHO") {
			q.doubt("the columns are truncated or missing in statements on %s by %s: ask about the whole object to see them", target.Name.Display(), row.Text("WHO"))
		}
	})
}

// doubtViews warns that ACCESS_HISTORY leaves out a view that lies between another view and its tables.
func (q *inquiry) doubtViews(target config.Path) {
	dependencies := source{"OBJECT_DEPENDENCIES", "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME REFERENCED_OBJECT_DOMAIN " +
		"REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME" + versions}
	q.each(with(q.read(dependencies))+`SELECT `+listed("REFERENCING_DATABASE || '.' || REFERENCING_SCHEMA || '.' || REFERENCING_OBJECT_NAME")+` AS OUTER_VIEWS
FROM OBJECT_DEPENDENCIES WHERE `+kindOf("REFERENCED_OBJECT_DOMAIN")+` IN ('VIEW', 'SECURE_VIEW') AND COALESCE(`+vanished+` > `+sqltext.Literal(q.Period.Since)+`, TRUE)
  AND REPLACE(REFERENCED_DATABASE || '.' || REFERENCED_SCHEMA || '.' || REFERENCED_OBJECT_NAME, '"', '') = `+objectOf(target), func(row snowflake.Row) {
		if !row.Null("OUTER_VIEWS") {
			q.doubt("Snowflake does not record reads of the view %s through what is built on it: ask about %s too", target.Name.Display(), row.Text("OUTER_VIEWS"))
		}
	})
}
