package audit

import (
	"cmp"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	tagReferences = source{"TAG_REFERENCES", "TAG_DATABASE TAG_SCHEMA TAG_NAME TAG_VALUE OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME " +
		"OBJECT_DELETED:TIMESTAMP_LTZ DOMAIN COLUMN_NAME APPLY_METHOD OBJECT_ID:NUMBER COLUMN_ID:NUMBER" + versions}
	policyReferences = source{"POLICY_REFERENCES", "POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND POLICY_STATUS " +
		"REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME REF_ENTITY_DOMAIN REF_COLUMN_NAME " +
		"TAG_DATABASE TAG_SCHEMA TAG_NAME" + versions}
	maskingPolicies = source{"MASKING_POLICIES", "POLICY_CATALOG POLICY_SCHEMA POLICY_NAME POLICY_RETURN_TYPE " +
		"DELETED:TIMESTAMP_LTZ" + versions}
	schemata = source{"SCHEMATA", "CATALOG_NAME SCHEMA_NAME CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}
	tables   = source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}
	columns  = source{"COLUMNS", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME DATA_TYPE DELETED:TIMESTAMP_LTZ" + versions}
)

// tagsSet has each tag where it was set. LEVEL runs from the account, 0, to a column, 4; what
// contains no data, such as a warehouse, is 5. P1 to P4 are the parts of its name.
var tagsSet = cte("TAGS_SET", `
	SELECT t.*, CASE WHEN LEVEL = 0 THEN '' WHEN LEVEL = 5 THEN DOMAIN || ' ' || {object} ELSE {place} END AS PLACE
	FROM (
	  SELECT {tag} AS TAG, TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, APPLY_METHOD, LEVEL, UPPER(DOMAIN) AS DOMAIN,
	    IFF(LEVEL = 1, OBJECT_NAME, NULLIF(OBJECT_DATABASE, '')) AS P1,
	    CASE WHEN LEVEL = 2 THEN OBJECT_NAME WHEN LEVEL > 2 THEN NULLIF(OBJECT_SCHEMA, '') END AS P2,
	    IFF(LEVEL IN (1, 2), NULL, OBJECT_NAME) AS P3,
	    NULLIF(COLUMN_NAME, '') AS P4,
	    OBJECT_ID::VARCHAR AS OBJECT_ID, COLUMN_ID::VARCHAR AS COLUMN_ID, OBJECT_DELETED, _VALID_FROM AS LISTED, {vanished} AS VANISHED
	  FROM (
	    SELECT TAG_REFERENCES.*,
	      CASE WHEN COLUMN_NAME <> '' THEN 4
	        WHEN UPPER(DOMAIN) = 'ACCOUNT' THEN 0
	        WHEN UPPER(DOMAIN) = 'DATABASE' THEN 1
	        WHEN UPPER(DOMAIN) = 'SCHEMA' THEN 2
	        WHEN DOMAIN IS NULL OR REGEXP_LIKE(UPPER(DOMAIN), '.*(TABLE|VIEW)') THEN 3
	        ELSE 5 END AS LEVEL
	    FROM TAG_REFERENCES
	  )
	) t`, sqltext.Parts{
	"tag":      joined("TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME"),
	"object":   joined("P1", "P2", "P3"),
	"place":    joined("P1", "P2", "P3", "P4"),
	"vanished": vanished,
})

// isTag matches the parts of a tag's name that were given.
func isTag(tag sqltext.Name) string {
	columns := []string{"TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME"}
	var conditions []string
	for i, part := range []sqltext.Ident{tag.DB, tag.Schema, tag.Object} {
		if part != "" {
			conditions = append(conditions, columns[i]+" = "+literal(part))
		}
	}
	return cmp.Or(strings.Join(conditions, " AND "), "TRUE")
}

// Tag asks what has a tag at the period's end, which masking policy covers it, and which columns with
// neither its data has flowed into. The zero name means every tag.
func Tag(tag sqltext.Name) Question {
	title := cmp.Or(tag.Display(), "a tag")
	return Question{"tag", tag.Display(), func(q *inquiry) {
		q.answer.section("tagged", "What has "+title, taggedSQL(q.views, tag))
		q.answer.Sections = append(q.answer.Sections, tagTrace{q, tag}.unprotected())
		q.views.need(source{view: accessHistory.view})
		if tag.Object == "" {
			return
		}
		uses := with(q.views.read(tagReferences)) + "SELECT COUNT(*) AS USES FROM TAG_REFERENCES WHERE " + isTag(tag)
		q.db.each(uses, func(row snowflake.Row) {
			if row.Int("USES") == 0 {
				q.answer.note("The archive has never seen the tag %s on anything. Check its spelling and case.", title)
			}
		})
	}}
}

func taggedSQL(views *viewReader, tag sqltext.Name) string {
	return tagging(views) + sqltext.Fill(`
		SELECT TAG, TAG_VALUE, DOMAIN, {object} AS OBJECT_NAME, P4 AS COLUMN_NAME, APPLIED, INHERITED_FROM, MASKING_POLICY, MASKED_ON
		FROM TAGGED t
		LEFT JOIN MASKED m ON m.PLACE = t.PLACE AND t.LEVEL = 4
		WHERE {isTag}
		ORDER BY 1, 4, 5 NULLS FIRST, 2`, sqltext.Parts{"object": joined("P1", "P2", "P3"), "isTag": isTag(tag)})
}
