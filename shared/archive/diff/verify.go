package diff

import (
	"strings"

	"firn/shared/sqltext"
)

// FindingsSQL counts, by UTC day, the rows that the plan would add or change, and those of some rows that are stored twice.
// A state row that has vanished is not counted: the archive is right to wait for a second run.
func (c Comparison) FindingsSQL(rows Rows) string {
	return byDay(sqltext.Fill(`
		{doubles}
		UNION ALL
		SELECT _AT, IFF(_ACTION = 'add', 1, 0), IFF(_ACTION = 'add', 0, 1), 0, 0
		FROM ({plan})
		WHERE _ACTION IN ('add', 'revise', 'remove')`, sqltext.Parts{"doubles": c.doubles(rows), "plan": c.PlanSQL()}))
}

// DoublesSQL is FindingsSQL for rows that the source has forgotten.
func (l Layout) DoublesSQL(rows Rows) string { return byDay(l.doubles(rows)) }

func (l Layout) doubles(rows Rows) string {
	wholeRow := []string{l.fingerprint("")}
	for _, c := range l.retired {
		wholeRow = append(wholeRow, c.Name.String())
	}
	return sqltext.Fill(`
		SELECT _AT, 0 AS MISSING, 0 AS OUTDATED,
		  IFF(COUNT(_BATCH) > 0, COUNT(*) - 1, 0) AS DOUBLED,
		  IFF(COUNT(_BATCH) = 0, COUNT(*) - 1, 0) AS INHERITED
		FROM (SELECT {time} AS _AT, HASH({wholeRow}) AS _HASH, _BATCH FROM {stored} WHERE {live})
		GROUP BY _AT, _HASH
		HAVING COUNT(*) > 1`, sqltext.Parts{
		"stored": l.Stored, "time": l.Time(""), "live": l.live("", rows) + l.notErased(), "wholeRow": strings.Join(wholeRow, ", "),
	})
}

func byDay(findings string) string {
	return sqltext.Fill(`
		SELECT TO_DATE(_AT::TIMESTAMP_LTZ) AS ON_DAY,
		  SUM(MISSING) AS MISSING, SUM(OUTDATED) AS OUTDATED, SUM(DOUBLED) AS DOUBLED, SUM(INHERITED) AS INHERITED
		FROM ({findings})
		GROUP BY 1`, sqltext.Parts{"findings": findings})
}
