package audit

import (
	"cmp"
	"encoding/json"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	tagReferences = source{"TAG_REFERENCES", "TAG_DATABASE TAG_SCHEMA TAG_NAME TAG_VALUE OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME " +
		"OBJECT_DELETED:TIMESTAMP_LTZ DOMAIN COLUMN_NAME APPLY_METHOD" + versions}
	policyReferences = source{"POLICY_REFERENCES", "POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND POLICY_STATUS REF_DATABASE_NAME REF_SCHEMA_NAME " +
		"REF_ENTITY_NAME REF_ENTITY_DOMAIN REF_COLUMN_NAME TAG_DATABASE TAG_SCHEMA TAG_NAME" + versions}
	maskingPolicies = source{"MASKING_POLICIES", "POLICY_CATALOG POLICY_SCHEMA POLICY_NAME POLICY_RETURN_TYPE DELETED:TIMESTAMP_LTZ" + versions}
	schemata        = source{"SCHEMATA", "CATALOG_NAME SCHEMA_NAME CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}
	tables          = source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}
	columns         = source{"COLUMNS", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME DATA_TYPE DELETED:TIMESTAMP_LTZ" + versions}
)

// tagsSet has each tag where it was set. LEVEL runs from the account, 0, to a column, 4; what
// contains no data, such as a warehouse, is 5. P1 to P4 are the parts of its name.
var tagsSet = cte("TAGS_SET", `SELECT t.*, CASE WHEN LEVEL = 0 THEN '' WHEN LEVEL = 5 THEN DOMAIN || ' ' || `+joined("P1", "P2", "P3")+` ELSE `+joined("P1", "P2", "P3", "P4")+` END AS PLACE FROM (
  SELECT `+joined("TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME")+` AS TAG, TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, APPLY_METHOD, LEVEL, UPPER(DOMAIN) AS DOMAIN,
    IFF(LEVEL = 1, OBJECT_NAME, NULLIF(OBJECT_DATABASE, '')) AS P1, CASE WHEN LEVEL = 2 THEN OBJECT_NAME WHEN LEVEL > 2 THEN NULLIF(OBJECT_SCHEMA, '') END AS P2,
    IFF(LEVEL IN (1, 2), NULL, OBJECT_NAME) AS P3, NULLIF(COLUMN_NAME, '') AS P4, `+vanished+` AS VANISHED
  FROM (
    SELECT TAG_REFERENCES.*, CASE WHEN COLUMN_NAME <> '' THEN 4 WHEN UPPER(DOMAIN) = 'ACCOUNT' THEN 0 WHEN UPPER(DOMAIN) = 'DATABASE' THEN 1
      WHEN UPPER(DOMAIN) = 'SCHEMA' THEN 2 WHEN DOMAIN IS NULL OR REGEXP_LIKE(UPPER(DOMAIN), '.*(TABLE|VIEW)') THEN 3 ELSE 5 END AS LEVEL
    FROM TAG_REFERENCES
  )
) t`)

// joined puts dots between the parts that are not NULL.
func joined(parts ...string) string {
	return "SUBSTR(COALESCE('.' || " + strings.Join(parts, ", '') || COALESCE('.' || ") + ", ''), 2)"
}

// isTag matches the parts of a tag's name that were given.
func isTag(tag sqltext.Name) string {
	conditions := []string{"TRUE"}
	for i, part := range []sqltext.Ident{tag.DB, tag.Schema, tag.Object} {
		if part != "" {
			conditions = append(conditions, []string{"TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME"}[i]+" = "+literal(part))
		}
	}
	return strings.Join(conditions[min(1, len(conditions)-1):], " AND ")
}

// Tag asks what has a tag at the period's end, which masking policy covers it, and which columns with
// neither its data flowed into during the period. The zero name means every tag.
func Tag(tag sqltext.Name) Question {
	title := cmp.Or(tag.Display(), "a tag")
	return Question{"tag", tag.Display(), func(q *inquiry) {
		tagged := q.tagging(nil) + `SELECT TAG, TAG_VALUE, DOMAIN, ` + joined("P1", "P2", "P3") + ` AS OBJECT_NAME, P4 AS COLUMN_NAME, APPLIED, INHERITED_FROM, MASKING_POLICY, MASKED_ON
FROM TAGGED t LEFT JOIN MASKED m ON m.PLACE = t.PLACE AND t.LEVEL = 4 WHERE ` + isTag(tag) + ` ORDER BY 1, 4, 5 NULLS FIRST, 2`
		q.section("tagged", "What has "+title, tagged)

		flows := q.flows(tag)
		q.section("unprotected", "Columns that its data flowed into, with neither the tag nor a mask", q.tagging(flows)+`SELECT f.TAG, `+joined("f.P1", "f.P2", "f.P3")+` AS OBJECT_NAME, f.P4 AS COLUMN_NAME, SOURCE, DISTANCE, DROPPED
FROM FLOWS f LEFT JOIN TAGGED t ON t.PLACE = f.PLACE AND t.TAG = f.TAG LEFT JOIN MASKED m ON m.PLACE = f.PLACE
LEFT JOIN (SELECT TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, NOT BOOLOR_AGG(`+q.stood(tables.view)+` AND `+q.lived("CREATED", "DELETED")+`) AS DROPPED
  FROM TABLES GROUP BY 1, 2, 3) d
  ON TABLE_CATALOG = f.P1 AND TABLE_SCHEMA = f.P2 AND TABLE_NAME = f.P3
WHERE t.PLACE IS NULL AND m.PLACE IS NULL ORDER BY 1, DISTANCE, 2, 3`)
		q.need(source{view: accessHistory.view})
		q.each(with(q.read(tagReferences))+"SELECT COUNT(*) AS USES FROM TAG_REFERENCES WHERE "+isTag(tag), func(row snowflake.Row) {
			if row.Int("USES") == 0 && tag.Object != "" {
				q.note("The archive has never seen the tag %s on anything. Check its spelling and case.", title)
			}
		})
	}}
}

// tagging writes TAGGED and MASKED for all that the archive lists, and for the columns in flows.
// TAG_REFERENCES leaves out inherited tags, so each thing looks up every place that contains it, and the nearest wins.
func (q *inquiry) tagging(flows []flow) string {
	encoded, _ := json.Marshal(flows) // strings and numbers always encode
	present := q.lived("CREATED", "DELETED")
	kept := func(deleted string) string {
		return "COALESCE(" + deleted + " > " + sqltext.Literal(q.instant()) + ", TRUE)"
	}
	path := joined("P1", "P2", "P3", "P4")
	return with(
		q.need(tagReferences, q.stood(tagReferences.view), kept("OBJECT_DELETED")), q.need(policyReferences, q.stood(policyReferences.view)),
		q.read(maskingPolicies, q.stood(maskingPolicies.view), kept("DELETED")), q.need(schemata, q.stood(schemata.view), present),
		q.need(tables), q.need(columns, q.stood(columns.view), kept("DELETED")), tagsSet,
		cte("FLOWS", `SELECT f.*, `+path+` AS PLACE FROM (
  SELECT VALUE:tag::VARCHAR AS TAG, VALUE:parts[0]::VARCHAR AS P1, VALUE:parts[1]::VARCHAR AS P2, VALUE:parts[2]::VARCHAR AS P3, VALUE:parts[3]::VARCHAR AS P4,
    VALUE:source::VARCHAR AS SOURCE, VALUE:distance::NUMBER AS DISTANCE
  -- What firn found by walking the lineage from each tagged column.
  FROM TABLE(FLATTEN(INPUT => PARSE_JSON(`+literal(string(encoded))+`)))
) f`),
		cte("THINGS", `SELECT LEVEL, P1, P2, P3, P4, MAX(KIND) AS DOMAIN, MAX(TYPE_NAME) AS DATA_TYPE, COALESCE(MAX(OWN_PLACE), `+path+`) AS PLACE FROM (
  SELECT LEVEL, P1, P2, P3, P4, DOMAIN AS KIND, NULL AS TYPE_NAME, PLACE AS OWN_PLACE FROM TAGS_SET
  UNION ALL SELECT 2, CATALOG_NAME, SCHEMA_NAME, NULL, NULL, 'SCHEMA', NULL, NULL FROM SCHEMATA
  UNION ALL SELECT 3, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, NULL, 'TABLE', NULL, NULL FROM TABLES
    WHERE `+q.stood(tables.view)+` AND `+present+`
  UNION ALL SELECT 4, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, 'COLUMN', DATA_TYPE, NULL FROM COLUMNS
  UNION ALL SELECT 4, P1, P2, P3, P4, 'COLUMN', NULL, NULL FROM FLOWS
) GROUP BY LEVEL, P1, P2, P3, P4, IFF(LEVEL = 5, KIND, NULL)`),
		cte("TAGGED", `SELECT TAG, TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, t.LEVEL, t.DOMAIN, t.P1, t.P2, t.P3, t.P4, t.PLACE, DATA_TYPE,
  CASE WHEN s.LEVEL < t.LEVEL THEN 'inherited' WHEN UPPER(APPLY_METHOD) IN ('PROPAGATED', 'CLASSIFIED', 'INHERITED') THEN LOWER(APPLY_METHOD) ELSE 'direct' END AS APPLIED,
  IFF(s.LEVEL < t.LEVEL, COALESCE(NULLIF(s.PLACE, ''), 'the account'), NULL) AS INHERITED_FROM
FROM (
  SELECT THINGS.*, UP, CASE WHEN UP = LEVEL THEN PLACE WHEN UP = 0 THEN '' WHEN UP = 1 THEN P1 WHEN UP = 2 THEN P1 || '.' || P2 WHEN UP = 3 THEN P1 || '.' || P2 || '.' || P3 END AS CONTAINER
  FROM THINGS JOIN (VALUES (0), (1), (2), (3), (4), (5)) levels (UP) ON UP = LEVEL OR UP < LEAST(LEVEL, IFF(LEVEL = 5, 3, 4))
) t JOIN TAGS_SET s ON s.PLACE = CONTAINER AND s.LEVEL = UP
QUALIFY RANK() OVER (PARTITION BY TAG, t.LEVEL, t.PLACE ORDER BY UP DESC) = 1`),
		q.masks(),
	)
}
