package lineage

import (
	"fmt"

	"firn/shared/sqltext"
)

// dependencySQL derives a step of OBJECT_DEPENDENCIES: a row for each archived version.
func (d deriver) dependencySQL(s step, columns []sqltext.Column) (prepare, writes []string) {
	if s.after < 0 || s.after < d.shelf.recreated {
		// The archive table is new, so nothing would ever close what an earlier one left open.
		writes = append(writes, fmt.Sprintf("UPDATE %s SET VALID_TO = %s WHERE VALID_TO IS NULL", d.dependencies, sqltext.Literal(d.now)))
	}
	text := func(name sqltext.Ident) string { return pick(columns, name, sqltext.Varchar) }
	end := func(prefix sqltext.Ident, as string) string {
		// An integration has no database or schema.
		return fmt.Sprintf("COALESCE(%s || '.', '') || COALESCE(%s || '.', '') || %s AS %s_NAME,\n      %s AS %[4]s_DOMAIN, %[6]s AS %[4]s_ID",
			quoted(text(prefix+"_DATABASE")), quoted(text(prefix+"_SCHEMA")), quoted(text(prefix+"_OBJECT_NAME")), as,
			oneSpelling(text(prefix+"_OBJECT_DOMAIN")), text(prefix+"_OBJECT_ID"))
	}
	const key = "SOURCE_NAME, SOURCE_DOMAIN, SOURCE_ID, TARGET_NAME, TARGET_DOMAIN, TARGET_ID, DEPENDENCY_TYPE, VALID_FROM"
	return nil, append(writes, fmt.Sprintf(`MERGE INTO %[1]s t USING (
  SELECT %[2]s, IFF(BOOLOR_AGG(_VALID_TO IS NULL), NULL, MAX(_VALID_TO)) AS VALID_TO FROM (
    SELECT %[3]s,
      %[4]s,
      %[5]s AS DEPENDENCY_TYPE, _VALID_FROM AS VALID_FROM, _VALID_TO
    FROM %[6]s WHERE %[7]s
  ) GROUP BY %[2]s
) s ON %[8]s
WHEN MATCHED THEN UPDATE SET VALID_TO = s.VALID_TO
WHEN NOT MATCHED THEN INSERT (%[2]s, VALID_TO) VALUES (%[9]s, s.VALID_TO)`,
		d.dependencies, key, end("REFERENCED", "SOURCE"), end("REFERENCING", "TARGET"), text("DEPENDENCY_TYPE"), d.view.Table, s.where(),
		each(key, "EQUAL_NULL(t.#, s.#)", " AND "), each(key, "s.#", ", ")))
}

// quoted is Ident.Display in SQL, and NULL for an empty name.
func quoted(name string) string {
	return fmt.Sprintf(`IFF(REGEXP_LIKE(%[1]s, '[A-Z_][A-Z0-9_$]*'), %[1]s, '"' || REPLACE(NULLIF(%[1]s, ''), '"', '""') || '"')`, name)
}
