package audit

import (
	"firn/shared/sqltext"
)

// tagging writes TAGGED and MASKED for all that the archive lists.
func tagging(views *viewReader) string {
	notDeleted := func(deleted string) string {
		return "COALESCE(" + deleted + " > " + sqltext.Literal(views.period.instant()) + ", TRUE)"
	}
	return with(
		views.need(tagReferences, views.validAtInstant(tagReferences.view), notDeleted("OBJECT_DELETED")),
		views.need(policyReferences, views.validAtInstant(policyReferences.view)),
		views.read(maskingPolicies, views.validAtInstant(maskingPolicies.view), notDeleted("DELETED")),
		views.need(schemata, views.validAtInstant(schemata.view), views.period.existedAtInstant()),
		views.need(tables),
		views.need(columns, views.validAtInstant(columns.view), notDeleted("DELETED")),
		tagsSet, taggable(views), tagged, masks(views),
	)
}

// taggable has a row for each thing that may have a tag or inherit one.
func taggable(views *viewReader) string {
	return cte("THINGS", `
		SELECT LEVEL, P1, P2, P3, P4, MAX(KIND) AS DOMAIN, MAX(TYPE_NAME) AS DATA_TYPE, COALESCE(MAX(OWN_PLACE), {place}) AS PLACE,
		  MAX(SINCE) AS LISTED
		FROM (
		  SELECT LEVEL, P1, P2, P3, P4, DOMAIN AS KIND, NULL AS TYPE_NAME, PLACE AS OWN_PLACE, LISTED AS SINCE FROM TAGS_SET
		  UNION ALL SELECT 2, CATALOG_NAME, SCHEMA_NAME, NULL, NULL, 'SCHEMA', NULL, NULL, _VALID_FROM FROM SCHEMATA
		  UNION ALL SELECT 3, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, NULL, 'TABLE', NULL, NULL, _VALID_FROM FROM TABLES
		    WHERE {valid} AND {existed}
		  UNION ALL SELECT 4, TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, 'COLUMN', DATA_TYPE, NULL, _VALID_FROM FROM COLUMNS
		)
		GROUP BY LEVEL, P1, P2, P3, P4, IFF(LEVEL = 5, KIND, NULL)`, sqltext.Parts{
		"place":   joined("P1", "P2", "P3", "P4"),
		"valid":   views.validAtInstant(tables.view),
		"existed": views.period.existedAtInstant(),
	})
}

// tagged has a row for each tag of each thing. TAG_REFERENCES leaves out inherited tags,
// so each thing looks up every place that contains it, and the nearest wins.
var tagged = cte("TAGGED", `
	SELECT TAG, TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, t.LEVEL, t.DOMAIN, t.P1, t.P2, t.P3, t.P4, t.PLACE, t.LISTED, DATA_TYPE,
	  CASE WHEN s.LEVEL < t.LEVEL THEN 'inherited'
	    WHEN UPPER(APPLY_METHOD) IN ('PROPAGATED', 'CLASSIFIED', 'INHERITED') THEN LOWER(APPLY_METHOD)
	    ELSE 'direct' END AS APPLIED,
	  IFF(s.LEVEL < t.LEVEL, COALESCE(NULLIF(s.PLACE, ''), 'the account'), NULL) AS INHERITED_FROM
	FROM (
	  SELECT THINGS.*, UP,
	    CASE WHEN UP = LEVEL THEN PLACE
	      WHEN UP = 0 THEN ''
	      WHEN UP = 1 THEN P1
	      WHEN UP = 2 THEN P1 || '.' || P2
	      WHEN UP = 3 THEN P1 || '.' || P2 || '.' || P3 END AS CONTAINER
	  FROM THINGS
	  JOIN (VALUES (0), (1), (2), (3), (4), (5)) levels (UP) ON UP = LEVEL OR UP < LEAST(LEVEL, IFF(LEVEL = 5, 3, 4))
	) t
	JOIN TAGS_SET s ON s.PLACE = CONTAINER AND s.LEVEL = UP
	QUALIFY RANK() OVER (PARTITION BY TAG, t.LEVEL, t.PLACE ORDER BY UP DESC) = 1`, nil)
