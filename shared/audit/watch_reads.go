package audit

import (
	"fmt"
	"strings"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// forbiddenReads finds the new reads of what a watch names or tags, by users whom it does not allow.
func (q *inquiry) forbiddenReads(watch config.Watch, fresh ledger.Cursor) alert.Alert {
	q.require(accessHistory.view, "USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED")
	q.batches = map[sqltext.Ident]ledger.Cursor{accessHistory.view: fresh}
	ctes := []string{q.read(accessHistory, notAllowed("USER_NAME", watch)), touches}
	if len(watch.Tag) > 0 {
		q.require(tagReferences.view, "OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME", "COLUMN_NAME")
		ctes = append(ctes, q.read(tagReferences), tagsSet)
	}
	ctes = append(ctes, watched(watch), hits)

	query := sqltext.Fill(`
		SELECT COALESCE(USER_NAME, 'An unnamed user') AS WHO, WHAT, CERTAIN, COUNT(*) AS TIMES
		FROM HITS
		GROUP BY 1, 2, 3`, nil)
	detail := q.lines(with(ctes...), query, func(row snowflake.Row) string {
		who, what, times := row.Text("WHO"), row.Text("WHAT"), row.Int("TIMES")
		if !row.Bool("CERTAIN") {
			return fmt.Sprintf("%s may have read %s: the record is truncated (statements: %d)", who, what, times)
		}
		return fmt.Sprintf("%s read %s (statements: %d)", who, what, times)
	})
	return ifAny(alert.Alert{
		Title:  "read by someone who is not allowed",
		Detail: detail,
		Action: "See the statements with `firn audit reads NAME --each --env " + q.Env.Name + "`. " +
			"If the reader is welcome, add them to the watch's allow.",
	})
}

// watched has a row for each account, database, schema, object or column that a watch covers.
func watched(watch config.Watch) string {
	var places []string
	for _, path := range watch.Reads {
		places = append(places, sqltext.Fill(`
			SELECT {container} AS CONTAINER, NULLIF({column}, '') AS ONLY_COLUMN, NULL::TIMESTAMP_LTZ AS VANISHED`,
			sqltext.Parts{"container": objectOf(path), "column": literal(dotted(path.Column))}))
	}
	for _, tag := range watch.Tag {
		places = append(places, sqltext.Fill(`
			SELECT IFF(LEVEL = 0, '', {container}) AS CONTAINER, {column} AS ONLY_COLUMN, VANISHED
			FROM TAGS_SET
			WHERE (LEVEL < 5 OR P2 IS NOT NULL) AND {isTag}`,
			sqltext.Parts{"container": unquoted(joined("P1", "P2", "P3")), "column": unquoted("P4"), "isTag": isTag(tag)}))
	}
	return named("WATCHED", strings.Join(places, "\nUNION ALL\n"))
}

// hits has a row for each watched thing that a statement read, or may have. A tag counts
// from before it was first seen, since the run that finds it comes after it was set.
var hits = cte("HITS", `
	SELECT {statement}, OBJECT_NAME || COALESCE('.' || ONLY_COLUMN, '') AS WHAT,
	  BOOLOR_AGG(ONLY_COLUMN IS NULL OR NOT COLUMNS_UNKNOWN) AS CERTAIN
	FROM (
	  SELECT TOUCHES.*,
	    CASE UP WHEN 0 THEN ''
	      WHEN 1 THEN SPLIT_PART(OBJECT_NAME, '.', 1)
	      WHEN 2 THEN SPLIT_PART(OBJECT_NAME, '.', 1) || '.' || SPLIT_PART(OBJECT_NAME, '.', 2)
	      ELSE OBJECT_NAME END AS WITHIN_PLACE,
	    BOOLAND_AGG(COLUMNS_UNKNOWN) OVER (PARTITION BY {statement}, OBJECT_NAME) AS NO_COLUMNS
	  FROM TOUCHES
	  CROSS JOIN (VALUES (0), (1), (2), (3)) levels (UP)
	  WHERE SIDE <> 'written'
	)
	JOIN WATCHED ON CONTAINER = WITHIN_PLACE
	WHERE (ONLY_COLUMN IS NULL OR ONLY_COLUMN = COLUMN_NAME OR NO_COLUMNS) AND COALESCE(VANISHED > QUERY_START_TIME, TRUE)
	GROUP BY 1, 2, 3, 4
	UNION ALL
	SELECT {statement}, 'what is watched', FALSE
	FROM ELEMENTS
	WHERE SIDE = 'base' AND ELEMENT:objectName::VARCHAR = 'TRUNCATED'`, sqltext.Parts{"statement": statementKey})
