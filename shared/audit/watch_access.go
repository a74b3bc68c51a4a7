package audit

import (
	"fmt"
	"strings"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// access is one of the two ways to touch an object.
type access struct {
	// question is that of `firn audit`. did, mayHave and doubt are an alert's words.
	question, did, mayHave, doubt string
	// touched selects the rows of TOUCHES that count, and side those of ELEMENTS whose truncation hides some.
	touched, side string
}

var (
	reading = access{
		question: "reads", did: "read", mayHave: "may have read", doubt: "the record is truncated", side: "base",
		touched: "SELECT {columns} FROM TOUCHES WHERE SIDE <> 'written'",
	}
	writing = access{
		question: "writes", did: "changed", mayHave: "may have changed", doubt: "the record does not name it", side: "written",
		touched: `
			SELECT {columns} FROM TOUCHES WHERE SIDE = 'written'
			UNION ALL
			SELECT {statement}, OBJECT_NAME, NULL, TRUE, NULL, NULL FROM ALTERED`,
	}
)

// accessWatch is a watch with the setting reads, writes or tag.
type accessWatch struct{ watcher }

// examine finds the new reads and writes of what the watch names or tags, by users whom it does not allow.
func (w accessWatch) examine() alert.Alert {
	w.views.batches = map[sqltext.Ident]ledger.Cursor{accessHistory.view: w.fresh[accessHistory.view]}
	var reads, writes []line
	var readCommand, writeCommand string
	if len(w.watch.Reads)+len(w.watch.Tag) > 0 {
		w.archive.require(accessHistory.view, "USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED")
		reads, readCommand = w.accessLines(reading, w.watch.Reads, w.watch.Tag)
	}
	if len(w.watch.Writes) > 0 {
		w.archive.require(accessHistory.view, "USER_NAME", "OBJECTS_MODIFIED")
		writes, writeCommand = w.accessLines(writing, w.watch.Writes, nil)
	}
	title, command := "read", readCommand
	if writes != nil {
		title, command = "changed", writeCommand
	}
	return alert.Alert{
		Title:  title + " by someone who is not allowed",
		Detail: w.detail(append(writes, reads...)),
		Action: w.seeMore(command),
	}
}

// accessLines describes each user's access to each watched thing, and gives the command that shows the first.
func (w accessWatch) accessLines(a access, paths []config.Path, tags []sqltext.Name) (lines []line, command string) {
	ctes := []string{w.views.read(accessHistory, notAllowed("USER_NAME", w.watch), w.sinceFloor("QUERY_START_TIME")), touches, altered}
	var places []string
	for i, path := range paths {
		// The name itself stays watched, whatever has it.
		aliases := append([]lineage.Alias{{Ref: lineage.RefOf(path.Name, path.Column)}}, w.names.aliases(path)...)
		ctes = append(ctes, aliasRows(fmt.Sprint("ALIASES_", i), aliases))
		places = append(places, sqltext.Fill(`
			SELECT ALIAS_OBJECT AS CONTAINER, ALIAS_COLUMN AS ONLY_COLUMN, {called} AS CALLED, NAMED_FROM, NAMED_UNTIL,
			  NULL::VARCHAR AS WATCHED_ID, NULL::VARCHAR AS WATCHED_COLUMN_ID
			FROM ALIASES_{n}`,
			sqltext.Parts{"n": i, "called": literal(dotted(path.Name.DB, path.Name.Schema, path.Name.Object, path.Column))}))
	}
	if tags != nil {
		w.archive.require(tagReferences.view, "OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME", "COLUMN_NAME")
		ctes = append(ctes, w.views.read(tagReferences), tagsSet)
		for _, tag := range tags {
			places = append(places, taggedPlaces(tag))
		}
	}
	ctes = append(ctes, named("WATCHED", strings.Join(places, "\nUNION ALL\n")), a.hits())

	query := sqltext.Fill(`
		SELECT COALESCE(USER_NAME, 'An unnamed user') AS WHO, WHAT, CERTAIN, COUNT(*) AS TIMES, MAX(QUERY_ID) AS QUERY_ID,
		  MAX(OBJECT_NAME) AS OBJECT_NAME, MAX(OTHER_NAME) AS OTHER_NAME
		FROM HITS
		GROUP BY 1, 2, 3`, nil)
	command = "firn audit " + a.question + " NAME --each"
	lines = w.lines(with(ctes...), query, func(row snowflake.Row) line {
		if !row.Null("OBJECT_NAME") {
			command = strings.Replace(command, " NAME ", " "+argument(row.Text("OBJECT_NAME"))+" ", 1)
		}
		return line{a.describe(row), row.Text("QUERY_ID")}
	})
	return lines, command
}

func (a access) describe(row snowflake.Row) string {
	who, what, times := row.Text("WHO"), row.Text("WHAT"), row.Int("TIMES")
	if !row.Null("OTHER_NAME") {
		what += ", another name of " + row.Text("OTHER_NAME")
	}
	if !row.Bool("CERTAIN") {
		return fmt.Sprintf("%s %s %s: %s (statements: %d)", who, a.mayHave, what, a.doubt, times)
	}
	return fmt.Sprintf("%s %s %s (statements: %d)", who, a.did, what, times)
}

// taggedPlaces has a row of WATCHED for each account, database, schema, object or column with a tag.
// A tag counts from before it was first seen, since the run that finds it comes after it was set.
func taggedPlaces(tag sqltext.Name) string {
	return sqltext.Fill(`
		SELECT IFF(LEVEL = 0, '', {container}) AS CONTAINER, {column} AS ONLY_COLUMN, IFF(LEVEL = 0, '', {called}) AS CALLED,
		  {minTime} AS NAMED_FROM, COALESCE(VANISHED, {maxTime}) AS NAMED_UNTIL,
		  IFF(LEVEL IN (3, 4), OBJECT_ID, NULL) AS WATCHED_ID, COLUMN_ID AS WATCHED_COLUMN_ID
		FROM TAGS_SET
		WHERE (LEVEL < 5 OR P2 IS NOT NULL) AND {isTag}`, openEnds.With(sqltext.Parts{
		"container": unquoted(joined("P1", "P2", "P3")),
		"called":    unquoted(joined("P1", "P2", "P3", "P4")),
		"column":    unquoted("P4"),
		"isTag":     isTag(tag),
	}))
}

// hits has a row for each watched thing that a statement touched, or may have. A touch is tried under
// its account, database, schema and name, and under its id.
func (a access) hits() string {
	parts := sqltext.Parts{
		"statement": statementKey, "whileNamed": whileNamed, "side": literal(a.side),
		// Ids are unique only within a domain, and a tag's are those of tables and views.
		"columns": statementKey + ", OBJECT_NAME, COLUMN_NAME, COLUMNS_UNKNOWN, " +
			"IFF(REGEXP_LIKE(DOMAIN, '.*(TABLE|VIEW)') OR DOMAIN IS NULL, OBJECT_ID, NULL) AS OBJECT_ID, COLUMN_ID",
	}
	parts["touched"] = indent(indent(indent(sqltext.Fill(a.touched, parts))))
	return cte("HITS", `
		SELECT {statement}, OBJECT_NAME, OBJECT_NAME || COALESCE('.' || WATCHED_COLUMN, '') AS WHAT,
		  BOOLOR_AGG(ONLY_COLUMN IS NULL OR NOT COLUMNS_UNKNOWN) AS CERTAIN,
		  IFF(BOOLOR_AGG(STARTSWITH(OBJECT_NAME || COALESCE('.' || WATCHED_COLUMN, ''), CALLED)), NULL, MAX(CALLED)) AS OTHER_NAME
		FROM (
		  SELECT t.*, ONLY_COLUMN, CALLED, IFF(ONLY_COLUMN IS NULL OR NO_COLUMNS, ONLY_COLUMN, COLUMN_NAME) AS WATCHED_COLUMN
		  FROM (
		    SELECT t.*,
		      CASE UP WHEN 0 THEN ''
		        WHEN 1 THEN SPLIT_PART(OBJECT_NAME, '.', 1)
		        WHEN 2 THEN SPLIT_PART(OBJECT_NAME, '.', 1) || '.' || SPLIT_PART(OBJECT_NAME, '.', 2)
		        WHEN 3 THEN OBJECT_NAME
		        ELSE OBJECT_ID END AS WITHIN_PLACE,
		      UP = 4 AS BY_ID, BOOLAND_AGG(COLUMNS_UNKNOWN) OVER (PARTITION BY {statement}, OBJECT_NAME) AS NO_COLUMNS
		    FROM (
		{touched}
		    ) t
		    CROSS JOIN (VALUES (0), (1), (2), (3), (4)) levels (UP)
		  ) t
		  JOIN (
		    SELECT WATCHED.*, FALSE AS IS_ID, CONTAINER AS PLACE FROM WATCHED
		    UNION ALL
		    SELECT WATCHED.*, TRUE, WATCHED_ID FROM WATCHED
		  ) ON PLACE = WITHIN_PLACE AND IS_ID = BY_ID
		  WHERE {whileNamed}
		    AND (ONLY_COLUMN IS NULL OR NO_COLUMNS OR ONLY_COLUMN = COLUMN_NAME OR BY_ID AND WATCHED_COLUMN_ID = COLUMN_ID)
		)
		GROUP BY 1, 2, 3, 4, 5
		UNION ALL
		SELECT {statement}, NULL, 'what is watched', FALSE, NULL
		FROM ELEMENTS
		WHERE SIDE = {side} AND ELEMENT:objectName::VARCHAR = 'TRUNCATED'`, parts)
}
