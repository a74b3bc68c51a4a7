package lineage

import (
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const storageMetrics sqltext.Ident = "TABLE_STORAGE_METRICS"

// clones adds an edge to each clone from the oldest table of its clone group. ACCESS_HISTORY does not
// list the tables of a cloned database or schema, and TABLE_STORAGE_METRICS does not say which table of
// a group was cloned. So an older clone may be the source too, which the answer gives as a doubt.
func (f *fetch) clones(b *builder) {
	rows, archived := f.archived(storageMetrics,
		"ID CLONE_GROUP_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_CREATED:TIMESTAMP_LTZ _VALID_FROM:TIMESTAMP_LTZ")
	if !archived {
		return
	}
	query := sqltext.Fill(`
		WITH MEMBERS AS (
		  SELECT CLONE_GROUP_ID, ID, {name} AS NAME, _VALID_FROM AS LISTED, COALESCE(TABLE_CREATED, _VALID_FROM) AS CREATED
		  FROM {rows}
		  WHERE TABLE_NAME IS NOT NULL AND CLONE_GROUP_ID IN (SELECT CLONE_GROUP_ID FROM {rows} WHERE ID <> CLONE_GROUP_ID)
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY ID ORDER BY _VALID_FROM) = 1
		), RANKED AS (
		  SELECT m.*, ROW_NUMBER() OVER (PARTITION BY CLONE_GROUP_ID ORDER BY ID <> CLONE_GROUP_ID, CREATED, ID) AS AGE
		  FROM MEMBERS m
		  WHERE ID = CLONE_GROUP_ID OR {known}
		)
		SELECT o.NAME AS ORIGINAL, MAX(o.LISTED) AS ORIGINAL_LISTED, c.NAME AS CLONE_NAME, MAX(c.LISTED) AS CLONE_LISTED,
		  MIN(c.CREATED) AS EARLIEST, MAX(c.CREATED) AS LATEST
		FROM RANKED o
		JOIN RANKED c ON c.CLONE_GROUP_ID = o.CLONE_GROUP_ID AND c.AGE > 1
		WHERE o.AGE = 1
		GROUP BY o.NAME, c.NAME`, sqltext.Parts{"rows": rows, "name": tableName, "known": f.known("CREATED")})
	f.each(query, func(row snowflake.Row) {
		e := Edge{
			Source: b.names.Current(Ref{Object: row.Text("ORIGINAL")}, row.Time("ORIGINAL_LISTED")), SourceDomain: tableDomain,
			Target: b.names.Current(Ref{Object: row.Text("CLONE_NAME")}, row.Time("CLONE_LISTED")), TargetDomain: tableDomain,
			Kind: Clone, First: row.Time("EARLIEST"), Last: row.Time("LATEST"),
		}
		if inOrder(f.period.Since, e.Last) {
			b.keep(e)
		}
	})
}

// siblings lists the clones that may have been made from a clone or, upstream, that it may have been
// made from: the later or the earlier ones of the same original.
func (g *Graph) siblings(object string, direction Direction) (siblings []string) {
	for _, own := range g.at[Upstream][Ref{Object: object}] {
		if own.Kind != Clone {
			continue
		}
		for _, other := range g.at[Downstream][own.Source] {
			older, newer := own, other
			if direction == Upstream {
				older, newer = other, own
			}
			if other.Kind == Clone && other != own && older.First.Before(newer.Last) {
				siblings = append(siblings, other.Target.Object)
			}
		}
	}
	return siblings
}
