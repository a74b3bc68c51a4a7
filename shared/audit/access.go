package audit

import (
	"firn/shared/config"
	"firn/shared/sqltext"
)

// Reads asks who read an object or a column, directly or through a view.
func Reads(target config.Path) Question {
	return Question{"reads", target.String(), func(q *inquiry) {
		history := q.need(accessHistory, q.during("QUERY_START_TIME"), mentions(target, "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED"))
		objects := objectsOf("SIDE <> 'written' AND " + isTarget(target))
		q.statements("reads", "Reads of "+target.String(), "ACCESS, THROUGH", history, touches, objects, readStatements)
		q.checkColumns(target, history, "SIDE <> 'written'")
		q.checkRenames(target)
		q.ifEmpty = func() { q.checkSpelling(target) }
		q.checkOuterViews(target)
	}}
}

// readStatements has a row for each statement that read the target. What a statement
// names, and does not read underneath, is a view or a function.
var readStatements = cte("STATEMENTS", `
	SELECT {statement}, COLUMN_NAMES,
	  CASE WHEN NAMED_HIT OR NAMED_OBJECT AND VIEWS IS NULL THEN 'direct' WHEN VIEWS IS NULL THEN 'unknown' ELSE 'view' END AS ACCESS,
	  IFF(NAMED_HIT, NULL, VIEWS) AS THROUGH
	FROM (
	  SELECT {statement}, MAX(HIT_COLUMNS) AS COLUMN_NAMES, BOOLOR_AGG(HIT_BY_NAME) AS NAMED_HIT,
	    BOOLOR_AGG(HIT AND NAMED) AS NAMED_OBJECT, {views} AS VIEWS
	  FROM OBJECTS
	  GROUP BY 1, 2, 3
	  HAVING BOOLOR_AGG(HIT)
	)`, sqltext.Parts{"statement": statementKey, "views": listed("IFF(NAMED AND NOT BASE AND NOT HIT, OBJECT_NAME, NULL)")})

// Writes asks who changed an object or a column, by DML or by DDL, and from what.
func Writes(target config.Path) Question {
	return Question{"writes", target.String(), func(q *inquiry) {
		history := q.need(accessHistory, q.during("QUERY_START_TIME"), mentions(target, "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL"))
		objects := objectsOf("SIDE = 'written' AND " + isTarget(target))
		q.statements("writes", "Writes to "+target.String(), "OPERATION, SOURCES, THROUGH_VIEWS",
			history, touches, altered, objects, writeStatements(target))
		q.checkColumns(target, history, "SIDE = 'written'")
		q.checkRenames(target)
		q.ifEmpty = func() { q.checkSpelling(target) }
	}}
}

// writeStatements has a row for each statement that changed the target.
func writeStatements(target config.Path) string {
	altersTarget := objectOf(target) + " IN (OBJECT_NAME, RENAMED_TO, SWAPPED_WITH)"
	if target.Column != "" {
		// Only an ALTER can leave a column alone.
		altersTarget = sqltext.Fill(`
			{altersObject}
			  AND (OPERATION <> 'ALTER' OR COALESCE(RENAMED_TO, SWAPPED_WITH) IS NOT NULL OR GET(CHANGED_COLUMNS, {column}) IS NOT NULL)`,
			sqltext.Parts{"altersObject": altersTarget, "column": literal(target.Column)})
	}
	return cte("STATEMENTS", `
		SELECT {statement}, MAX(HIT_COLUMNS) AS COLUMN_NAMES, COALESCE(MAX(DDL), 'WRITE') AS OPERATION,
		  {sources} AS SOURCES,
		  {throughViews} AS THROUGH_VIEWS
		FROM (
		  SELECT {statement}, OBJECT_NAME, NAMED, BASE, HIT, HIT_COLUMNS, NULL AS DDL
		  FROM OBJECTS
		  UNION ALL
		  SELECT {statement}, OBJECT_NAME, FALSE, FALSE, TRUE, NULL,
		    CASE WHEN RENAMED_TO IS NOT NULL THEN 'RENAME' WHEN SWAPPED_WITH IS NOT NULL THEN 'SWAP' ELSE OPERATION END
		  FROM ALTERED
		  WHERE {altersTarget}
		)
		GROUP BY 1, 2, 3
		HAVING BOOLOR_AGG(HIT)`, sqltext.Parts{
		"statement":    statementKey,
		"sources":      listed("IFF(NAMED, OBJECT_NAME, NULL)"),
		"throughViews": listed("IFF(BASE AND NOT NAMED, OBJECT_NAME, NULL)"),
		"altersTarget": altersTarget,
	})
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
	return cte("OBJECTS", `
		SELECT {statement}, OBJECT_NAME, BOOLOR_AGG(SIDE = 'named') AS NAMED, BOOLOR_AGG(SIDE = 'base') AS BASE,
		  BOOLOR_AGG(WANTED) AS HIT, BOOLOR_AGG(WANTED AND SIDE = 'named') AS HIT_BY_NAME,
		  {hitColumns} AS HIT_COLUMNS
		FROM (SELECT TOUCHES.*, {hit} AS WANTED FROM TOUCHES)
		GROUP BY 1, 2, 3, 4`, sqltext.Parts{"statement": statementKey, "hit": hit, "hitColumns": listed("IFF(WANTED, COLUMN_NAME, NULL)")})
}

// statements adds the section that lists STATEMENTS, or sums them up by user and by some of their columns.
func (q *inquiry) statements(name, title, by string, ctes ...string) {
	if q.Each {
		queries := q.read(source{"QUERY_HISTORY", "QUERY_ID START_TIME:TIMESTAMP_LTZ ROLE_NAME QUERY_TEXT"}, q.during("START_TIME"))
		q.section(name, title, with(append(ctes, queries)...)+sqltext.Fill(`
			SELECT QUERY_START_TIME AS STARTED, USER_NAME, ROLE_NAME, {by}, COLUMN_NAMES, s.QUERY_ID, QUERY_TEXT
			FROM STATEMENTS s
			LEFT JOIN (
			  SELECT QUERY_ID, MAX(ROLE_NAME) AS ROLE_NAME, MAX(QUERY_TEXT) AS QUERY_TEXT
			  FROM QUERY_HISTORY
			  WHERE QUERY_ID IN (SELECT QUERY_ID FROM STATEMENTS)
			  GROUP BY 1
			) h ON h.QUERY_ID = s.QUERY_ID
			ORDER BY 1 DESC, s.QUERY_ID`, sqltext.Parts{"by": by}))
		return
	}
	q.section(name, title, with(ctes...)+sqltext.Fill(`
		SELECT USER_NAME, {by}, {columns} AS COLUMN_NAMES,
		  COUNT_IF(COALESCE(c.INDEX, 0) = 0) AS QUERIES, MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN,
		  MAX_BY(QUERY_ID, QUERY_START_TIME) AS LAST_QUERY_ID
		FROM STATEMENTS s, LATERAL FLATTEN(INPUT => SPLIT(s.COLUMN_NAMES, ', '), OUTER => TRUE) c
		GROUP BY USER_NAME, {by}
		ORDER BY USER_NAME, {by}`, sqltext.Parts{"by": by, "columns": listed("c.VALUE::VARCHAR")}))
}
