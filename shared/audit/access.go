package audit

import (
	"firn/shared/config"
	"firn/shared/sqltext"
)

// Reads asks who read an object or a column, or anything in a schema or database, directly or through a view.
func Reads(path config.Path) Question {
	return Question{"reads", path.String(), func(q *inquiry) {
		t := q.names.target(path)
		mentioned := t.mentionedIn("DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED")
		history := q.views.need(accessHistory, q.period.during("QUERY_START_TIME"), mentioned)
		by := "ACCESS, THROUGH"
		statements := readStatements
		if t.isContainer() {
			by = "OBJECT_NAME, ACCESS, THROUGH"
			statements = readsWithin
		}
		addStatements(q, "reads", "Reads of "+path.String(), by, history, touches, t.matches(), objectsOf("SIDE <> 'written'"), statements)
		check := targetCheck{q, t}
		check.checkColumns(history, "SIDE <> 'written'")
		q.answer.ifEmpty = check.checkSpelling
		check.checkOuterViews()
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

// readsWithin is like readStatements for a schema or database, with a row for each of its objects.
var readsWithin = cte("STATEMENTS", `
	SELECT {statement}, OBJECT_NAME, HIT_COLUMNS AS COLUMN_NAMES,
	  CASE WHEN NAMED THEN 'direct' WHEN VIEWS IS NULL THEN 'unknown' ELSE 'view' END AS ACCESS,
	  IFF(NAMED, NULL, VIEWS) AS THROUGH
	FROM OBJECTS
	JOIN (
	  SELECT QUERY_ID AS ID, QUERY_START_TIME AS BEGAN, USER_NAME AS WHO, {views} AS VIEWS
	  FROM OBJECTS
	  GROUP BY 1, 2, 3
	) v ON EQUAL_NULL(ID, QUERY_ID) AND EQUAL_NULL(BEGAN, QUERY_START_TIME) AND EQUAL_NULL(WHO, USER_NAME)
	WHERE HIT`, sqltext.Parts{"statement": statementKey, "views": listed("IFF(NAMED AND NOT BASE, OBJECT_NAME, NULL)")})

// Writes asks who changed an object or a column, by DML or by DDL, and from what.
func Writes(path config.Path) Question {
	return Question{"writes", path.String(), func(q *inquiry) {
		t := q.names.target(path)
		mentioned := t.mentionedIn("OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL")
		history := q.views.need(accessHistory, q.period.during("QUERY_START_TIME"), mentioned)
		addStatements(q, "writes", "Writes to "+path.String(), "OPERATION, SOURCES, THROUGH_VIEWS",
			history, touches, altered, t.matches(), objectsOf("SIDE = 'written'"), writeStatements())
		check := targetCheck{q, t}
		check.checkColumns(history, "SIDE = 'written'")
		q.answer.ifEmpty = check.checkSpelling
	}}
}

// writeStatements has a row for each statement that changed the target. Only an ALTER can leave a column
// alone. Its columns are keyed by name in older records, and a list in newer ones.
func writeStatements() string {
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
		  FROM (
		    SELECT a.*, {changedColumn} AS CHANGED_COLUMN
		    FROM ALTERED a, LATERAL FLATTEN(INPUT => a.CHANGED_COLUMNS, OUTER => TRUE) c
		  )
		  JOIN ALIASES ON ALIAS_OBJECT IN (OBJECT_NAME, RENAMED_TO, SWAPPED_WITH) AND {whileNamed}
		  WHERE ALIAS_COLUMN IS NULL OR ALIAS_COLUMN = CHANGED_COLUMN OR OPERATION <> 'ALTER' OR COALESCE(RENAMED_TO, SWAPPED_WITH) IS NOT NULL
		)
		GROUP BY 1, 2, 3
		HAVING BOOLOR_AGG(HIT)`, sqltext.Parts{
		"statement":     statementKey,
		"sources":       listed("IFF(NAMED, OBJECT_NAME, NULL)"),
		"throughViews":  listed("IFF(BASE AND NOT NAMED, OBJECT_NAME, NULL)"),
		"changedColumn": unquoted("COALESCE(c.KEY, AS_VARCHAR(c.VALUE:objectName))"),
		"whileNamed":    whileNamed,
	})
}

// objectsOf has a row for each object of each statement. The target is a HIT where it is on the given side.
func objectsOf(side string) string {
	return cte("OBJECTS", `
		SELECT {statement}, OBJECT_NAME, BOOLOR_AGG(SIDE = 'named') AS NAMED, BOOLOR_AGG(SIDE = 'base') AS BASE,
		  BOOLOR_AGG(WANTED) AS HIT, BOOLOR_AGG(WANTED AND SIDE = 'named') AS HIT_BY_NAME,
		  {hitColumns} AS HIT_COLUMNS
		FROM (SELECT MATCHES.*, {side} AND OF_TARGET AS WANTED FROM MATCHES)
		GROUP BY 1, 2, 3, 4`, sqltext.Parts{"statement": statementKey, "side": side, "hitColumns": listed("IFF(WANTED, COLUMN_NAME, NULL)")})
}

// addStatements adds the section that lists STATEMENTS, or sums them up by user and by some of their columns.
func addStatements(q *inquiry, name, title, by string, ctes ...string) {
	if q.options.Each {
		queries := queriesOf(q.views, q.period.during("START_TIME"))
		q.answer.section(name, title, with(append(ctes, queries)...)+sqltext.Fill(`
			SELECT QUERY_START_TIME AS STARTED, USER_NAME, ROLE_NAME, {by}, COLUMN_NAMES, s.QUERY_ID, QUERY_TEXT,
			  SESSION_ID, CLIENT_IP, ROWS_RETURNED
			FROM STATEMENTS s
			LEFT JOIN (
			  SELECT QUERY_ID, MAX(ROLE_NAME) AS ROLE_NAME, MAX(QUERY_TEXT) AS QUERY_TEXT,
			    MAX(SESSION_ID) AS SESSION_ID, MAX(CLIENT_IP) AS CLIENT_IP, MAX(ROWS_RETURNED) AS ROWS_RETURNED
			  FROM QUERIES
			  WHERE QUERY_ID IN (SELECT QUERY_ID FROM STATEMENTS)
			  GROUP BY 1
			) h ON h.QUERY_ID = s.QUERY_ID
			ORDER BY 1 DESC, s.QUERY_ID`, sqltext.Parts{"by": by}))
		return
	}
	q.answer.section(name, title, with(ctes...)+sqltext.Fill(`
		SELECT USER_NAME, {by}, {columns} AS COLUMN_NAMES,
		  COUNT_IF(COALESCE(c.INDEX, 0) = 0) AS QUERIES, MIN(QUERY_START_TIME) AS FIRST_SEEN, MAX(QUERY_START_TIME) AS LAST_SEEN,
		  MAX_BY(QUERY_ID, QUERY_START_TIME) AS LAST_QUERY_ID
		FROM STATEMENTS s, LATERAL FLATTEN(INPUT => SPLIT(s.COLUMN_NAMES, ', '), OUTER => TRUE) c
		GROUP BY USER_NAME, {by}
		ORDER BY USER_NAME, {by}`, sqltext.Parts{"by": by, "columns": listed("c.VALUE::VARCHAR")}))
}
