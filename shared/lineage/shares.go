package lineage

import (
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The domains of what a share holds, and of who receives it.
const (
	shareDomain        = "SHARE"
	accountDomain      = "ACCOUNT"
	databaseRoleDomain = "DATABASE ROLE"
)

// shares adds the edges from objects to the shares that hold them, and from those to their accounts.
// The state views know what is older than the archive, and DDL records what came and went between two runs.
func (f *fetch) shares(b *builder) {
	edges := append(f.listedShares(b.names), f.recordedShares(b)...)
	roles := map[Ref][]Edge{}
	for _, e := range edges {
		if e.SourceDomain == databaseRoleDomain {
			roles[e.Source] = append(roles[e.Source], e)
		}
	}
	for _, e := range edges {
		switch {
		case e.TargetDomain == databaseRoleDomain:
			for _, grant := range roles[e.Target] {
				e.Target, e.TargetDomain = grant.Target, shareDomain
				b.keep(e)
			}
		case e.SourceDomain != databaseRoleDomain:
			b.keep(e)
		}
	}
}

// listedShares reads the grants to shares and to database roles, which a share may hold, and the shares' accounts.
func (f *fetch) listedShares(names *Names) (edges []Edge) {
	const dated = " CREATED_ON:TIMESTAMP_LTZ DELETED_ON:TIMESTAMP_LTZ _VALID_FROM:TIMESTAMP_LTZ _VALID_TO:TIMESTAMP_LTZ"
	var queries []string
	add := func(view sqltext.Ident, columns, query string, parts sqltext.Parts) {
		rows, archived := f.archived(view, columns+dated)
		if archived {
			queries = append(queries, sqltext.Fill(query, parts.With(sqltext.Parts{"rows": rows, "kind": canonicalDomain("GRANTED_ON")})))
		}
	}
	add("GRANTS_TO_SHARES", "GRANTED_ON OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME SHARE_NAME", `
		SELECT {object} AS SOURCE, {kind} AS SOURCE_DOMAIN, SHARE_NAME AS TARGET, 'SHARE' AS TARGET_DOMAIN,
		  CREATED_ON, DELETED_ON, _VALID_FROM, _VALID_TO
		FROM {rows}`, sqltext.Parts{"object": fullName("OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME")})
	add("GRANTS_TO_ROLES", "PRIVILEGE GRANTED_ON TABLE_CATALOG TABLE_SCHEMA NAME GRANTED_TO GRANTEE_NAME", `
		SELECT {object} AS SOURCE, {kind} AS SOURCE_DOMAIN,
		  IFF({grantee} = 'SHARE', GRANTEE_NAME, {role}) AS TARGET, {grantee} AS TARGET_DOMAIN,
		  CREATED_ON, DELETED_ON, _VALID_FROM, _VALID_TO
		FROM {rows}
		WHERE {grantee} = 'SHARE' OR {grantee} = 'DATABASE ROLE' AND PRIVILEGE = 'SELECT'`, sqltext.Parts{
		"object":  fullName("TABLE_CATALOG", "TABLE_SCHEMA", "NAME"),
		"role":    fullName("TABLE_CATALOG", "GRANTEE_NAME"),
		"grantee": canonicalDomain("GRANTED_TO"),
	})
	// A change of accounts is dated by MODIFIED_ON if that lies between the runs, and otherwise by the run that saw it.
	add("SHARES", "NAME TARGET_ACCOUNTS MODIFIED_ON:TIMESTAMP_LTZ", `
		SELECT NAME AS SOURCE, 'SHARE' AS SOURCE_DOMAIN, TARGET_ACCOUNTS AS TARGET, 'ACCOUNT' AS TARGET_DOMAIN,
		  BEGAN AS CREATED_ON, COALESCE(LEAD(BEGAN) OVER ({inOrder}), DELETED_ON) AS DELETED_ON, _VALID_FROM, _VALID_TO
		FROM (
		  SELECT NAME, TARGET_ACCOUNTS, DELETED_ON, _VALID_FROM, _VALID_TO,
		    CASE WHEN ROW_NUMBER() OVER ({inOrder}) = 1 THEN CREATED_ON
		      WHEN MODIFIED_ON BETWEEN LAG(_VALID_FROM) OVER ({inOrder}) AND _VALID_FROM THEN MODIFIED_ON
		      ELSE COALESCE(DELETED_ON, _VALID_FROM) END AS BEGAN
		  FROM {rows}
		)`, sqltext.Parts{"inOrder": "PARTITION BY NAME ORDER BY _VALID_FROM NULLS FIRST"})
	if queries == nil {
		return nil
	}

	// A later version may date the end of an earlier one, and a renamed grant keeps its CREATED_ON.
	query := sqltext.Fill(`
		SELECT * FROM (
		  SELECT SOURCE, SOURCE_DOMAIN, TARGET, TARGET_DOMAIN, COALESCE(CREATED_ON, MIN(_VALID_FROM)) AS GRANTED,
		    MIN(_VALID_FROM) AS LISTED, COALESCE(MAX(DELETED_ON), IFF(BOOLOR_AGG(_VALID_TO IS NULL), NULL, MAX(_VALID_TO))) AS ENDED
		  FROM (
		{grants}
		  )
		  WHERE SOURCE IS NOT NULL AND TARGET IS NOT NULL AND COALESCE(SOURCE_DOMAIN, '') NOT IN ('DATABASE', 'SCHEMA')
		  GROUP BY SOURCE, SOURCE_DOMAIN, TARGET, TARGET_DOMAIN, CREATED_ON
		)
		QUALIFY ({known} OR LISTED = MIN(LISTED) OVER (PARTITION BY TARGET, GRANTED)) AND {standing}`, sqltext.Parts{
		"grants": strings.Join(queries, "\nUNION ALL\n"), "known": f.known("LISTED"), "standing": f.standing("GRANTED", "ENDED"),
	})
	f.each(query, func(row snowflake.Row) {
		e := Edge{
			Source: Ref{Object: Canonical(row.Text("SOURCE"))}, SourceDomain: row.Text("SOURCE_DOMAIN"),
			Target: Ref{Object: Canonical(row.Text("TARGET"))}, TargetDomain: row.Text("TARGET_DOMAIN"),
			Kind: Share, First: row.Time("GRANTED"),
		}
		if e.TargetDomain != accountDomain {
			e.Source = names.Current(e.Source, row.Time("LISTED"))
			edges = append(edges, e)
			return
		}
		for _, account := range strings.FieldsFunc(row.Text("TARGET"), func(c rune) bool { return strings.ContainsRune(`, []"`, c) }) {
			e.Target = Ref{Object: strings.ToUpper(account)}
			edges = append(edges, e)
		}
	})
	return edges
}
