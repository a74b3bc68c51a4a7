package audit

import "firn/shared/sqltext"

// masks writes MASKED. A policy on a column comes before one on a tag, and that covers only
// the columns of its own data type.
func masks(views *viewReader) string {
	kind := "UPPER(POLICY_KIND)"
	if views.archive.has(policyReferences.view, "POLICY_KIND") {
		kind = "COALESCE(" + kind + ", 'MASKING_POLICY')"
	}
	references := cte("MASKS", `
		SELECT r.*, {policy} AS MASKING_POLICY,
		  IFF(UPPER(REF_ENTITY_DOMAIN) = 'TAG', {entity}, {tag}) AS ON_TAG,
		  {column} AS PLACE,
		  COALESCE(UPPER(POLICY_STATUS), 'ACTIVE') = 'ACTIVE' AS ACTIVE
		FROM POLICY_REFERENCES r
		WHERE REPLACE({kind}, ' ', '_') = 'MASKING_POLICY'`, sqltext.Parts{
		"kind":   kind,
		"policy": joined("POLICY_DB", "POLICY_SCHEMA", "POLICY_NAME"),
		"entity": joined("REF_DATABASE_NAME", "REF_SCHEMA_NAME", "REF_ENTITY_NAME"),
		"tag":    joined("TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME"),
		"column": joined("REF_DATABASE_NAME", "REF_SCHEMA_NAME", "REF_ENTITY_NAME", "REF_COLUMN_NAME"),
	})
	masked := cte("MASKED", `
		SELECT PLACE, MASKING_POLICY, MASKED_ON
		FROM (
		  SELECT PLACE, MASKING_POLICY, IFF(ON_TAG = '', 'column', 'tag') AS MASKED_ON
		  FROM MASKS
		  WHERE ACTIVE AND REF_COLUMN_NAME IS NOT NULL
		  UNION ALL
		  SELECT t.PLACE, m.MASKING_POLICY, 'tag'
		  FROM TAGGED t
		  JOIN MASKS m ON ON_TAG = TAG AND ACTIVE AND REF_COLUMN_NAME IS NULL
		  LEFT JOIN MASKING_POLICIES p ON {policy} = m.MASKING_POLICY
		  WHERE t.LEVEL = 4
		    AND COALESCE({columnType} = {policyType}, TRUE)
		    AND t.PLACE NOT IN (SELECT PLACE FROM MASKS WHERE NOT ACTIVE)
		)
		QUALIFY ROW_NUMBER() OVER (PARTITION BY PLACE ORDER BY MASKED_ON, MASKING_POLICY) = 1`, sqltext.Parts{
		"policy":     joined("p.POLICY_CATALOG", "p.POLICY_SCHEMA", "p.POLICY_NAME"),
		"columnType": typeFamily("DATA_TYPE"),
		"policyType": typeFamily("POLICY_RETURN_TYPE"),
	})
	return references + ",\n" + masked
}

// typeFamily gives the synonyms of a data type one name.
func typeFamily(dataType string) string {
	return sqltext.Fill(`
		CASE WHEN REGEXP_LIKE(UPPER({type}), '.*(CHAR|TEXT|STRING).*') THEN 'TEXT'
		  WHEN REGEXP_LIKE(UPPER({type}), '.*(NUM|FIXED|DECIMAL|INT).*') THEN 'NUMBER'
		  WHEN REGEXP_LIKE(UPPER({type}), '.*(FLOAT|DOUBLE|REAL).*') THEN 'FLOAT'
		  ELSE REGEXP_SUBSTR(UPPER({type}), 'BOOLEAN|BINARY|VARIANT|OBJECT|ARRAY|TIMESTAMP|TIME|DATE|GEO') END`,
		sqltext.Parts{"type": dataType})
}
