package lineage

import (
	"firn/shared/archive/ledger"
	"firn/shared/sqltext"
)

// dependencySQL derives a step of OBJECT_DEPENDENCIES: a row for each archived version.
func (d deriver) dependencySQL(s step, columns []sqltext.Column) (prepare, writes []string) {
	if s.After == ledger.Beginning || s.After < d.archived.Recreated {
		// The archive table is new, so nothing would ever close what an earlier one left open.
		writes = append(writes, sqltext.Fill("UPDATE {dependencies} SET VALID_TO = {now} WHERE VALID_TO IS NULL",
			sqltext.Parts{"dependencies": d.dependencies, "now": sqltext.Literal(d.now)}))
	}
	const key = "SOURCE_NAME, SOURCE_DOMAIN, SOURCE_ID, TARGET_NAME, TARGET_DOMAIN, TARGET_ID, DEPENDENCY_TYPE, VALID_FROM"
	merge := sqltext.Fill(`
		MERGE INTO {dependencies} t USING (
		  SELECT {key}, IFF(BOOLOR_AGG(_VALID_TO IS NULL), NULL, MAX(_VALID_TO)) AS VALID_TO
		  FROM (
		    SELECT {source}, {target}, {type} AS DEPENDENCY_TYPE, _VALID_FROM AS VALID_FROM, _VALID_TO
		    FROM {archive}
		    WHERE {inStep}
		  )
		  GROUP BY {key}
		) s ON {sameKey}
		WHEN MATCHED THEN UPDATE SET VALID_TO = s.VALID_TO
		WHEN NOT MATCHED THEN INSERT ({key}, VALID_TO) VALUES ({newKey}, s.VALID_TO)`, mergeKey(key).With(sqltext.Parts{
		"dependencies": d.dependencies,
		"archive":      d.view.Table,
		"inStep":       s.where(),
		"source":       dependencyEnd(columns, "REFERENCED", "SOURCE"),
		"target":       dependencyEnd(columns, "REFERENCING", "TARGET"),
		"type":         pick(columns, "DEPENDENCY_TYPE", sqltext.Varchar),
	}))
	return nil, append(writes, merge)
}

// dependencyEnd selects the name, domain and id of the object whose columns start with
// prefix. An integration has no database or schema.
func dependencyEnd(columns []sqltext.Column, prefix sqltext.Ident, end string) string {
	text := func(suffix sqltext.Ident) string { return pick(columns, prefix+suffix, sqltext.Varchar) }
	return sqltext.Fill(`
		{name} AS {end}_NAME,
		{domain} AS {end}_DOMAIN, {id} AS {end}_ID`, sqltext.Parts{
		"end":    end,
		"name":   fullName(text("_DATABASE"), text("_SCHEMA"), text("_OBJECT_NAME")),
		"domain": canonicalDomain(text("_OBJECT_DOMAIN")),
		"id":     text("_OBJECT_ID"),
	})
}
