package audit

import (
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// doubtRenames tells of the other names under which an object's history stands. Of a schema or
// database that is renamed or swapped, Snowflake records only the container.
func (q *inquiry) doubtRenames(target config.Path) {
	name := target.Name
	places := sqltext.List([]string{dotted(name.DB), dotted(name.DB, name.Schema), dotted(name.DB, name.Schema, name.Object)}, literal)
	q.eachDerived(fmt.Sprintf(`WITH MOVES AS (
  SELECT * FROM %s WHERE KIND IN ('rename', 'swap') AND (CONTAINS(SOURCE_NAME, '.') OR SOURCE_DOMAIN = 'DATABASE')
)
SELECT OTHER, MAX(LAST_SEEN) AS LATEST FROM (
  SELECT TARGET_NAME AS OTHER, LAST_SEEN FROM MOVES WHERE %s IN (%s) AND COALESCE(FIRST_SEEN <= %s, TRUE)
  UNION ALL SELECT SOURCE_NAME, LAST_SEEN FROM MOVES WHERE %s IN (%[3]s) AND COALESCE(LAST_SEEN >= %[6]s, TRUE)
) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`, q.derived("EDGES"), objectName("SOURCE_NAME"), places, sqltext.Literal(q.instant()),
		objectName("TARGET_NAME"), sqltext.Literal(q.Period.Since)), func(row snowflake.Row) {
		other := sqltext.SplitPath(lineage.Canonical(row.Text("OTHER")))
		if own := sqltext.SplitPath(name.Display()); len(other) < len(own) {
			other = append(other, own[len(other):]...)
		}
		q.doubt("%s has also been called %s (last renamed or swapped %s): ask about that name too", name.Display(), strings.Join(other, "."), stamp(row.Time("LATEST")))
	})
}

// doubtSpelling looks into an empty answer, whose name may be mistyped or in the wrong case.
func (q *inquiry) doubtSpelling(target config.Path) {
	alike, column := "UPPER("+unquoted("OBJECT_NAME")+") = UPPER("+objectOf(target)+")", "NULL"
	listing, same := source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"}, unquoted(joined("TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"))+" = "+objectOf(target)
	if target.Column != "" {
		alike, column = alike+" AND UPPER("+unquoted("COLUMN_NAME")+") = UPPER("+literal(dotted(target.Column))+")", unquoted("COLUMN_NAME")
		listing, same = columns, same+" AND COLUMN_NAME = "+literal(target.Column)
	}

	var others []string
	var seen bool
	wanted := lineage.RefOf(target.Name, target.Column)
	q.eachDerived(fmt.Sprintf(`SELECT DISTINCT OBJECT_NAME, %s AS SPELLED FROM (
  SELECT OBJECT_NAME, COLUMN_NAME FROM %s UNION ALL SELECT TARGET_NAME, TARGET_COLUMN FROM %s
) WHERE %s ORDER BY 1, 2`, column, q.derived("READS"), q.derived("EDGES"), alike), func(row snowflake.Row) {
		ref := lineage.Ref{Object: lineage.Canonical(row.Text("OBJECT_NAME")), Column: sqltext.Ident(row.Text("SPELLED")).Display()}
		others, seen = append(others, ref.String()), seen || ref == wanted
	})
	switch {
	case seen:
	case len(others) > 0:
		q.doubt("the archive knows %s only in another case: ask about %s", wanted, others[0])
	default:
		q.each(with(q.read(listing))+"SELECT MAX(IFF("+same+", 1, 0)) AS KNOWN FROM "+listing.view.Display(), func(row snowflake.Row) {
			if row.Text("KNOWN") == "0" {
				q.note("%s has never listed %s. Check its spelling and case.", listing.view.Display(), wanted)
			}
		})
	}
}

// derived names one of lineage's tables, which cost far less to read than ACCESS_HISTORY.
func (q *inquiry) derived(table sqltext.Ident) sqltext.Name {
	return q.Env.Schema("LINEAGE").With(table)
}

// eachDerived is each for those tables. If they do not exist yet, the answer's coverage says so.
func (q *inquiry) eachDerived(query string, visit func(snowflake.Row)) {
	if q.err == nil {
		if q.each(query, visit); snowflake.NotFound(q.err) {
			q.err = nil
		}
	}
}
