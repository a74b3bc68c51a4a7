package diff

import (
	"regexp"

	"firn/shared/sqltext"
)

// userColumn matches the names of columns that usually hold a user's name.
var userColumn = regexp.MustCompile(`USER|OWNER|GRANTEE|CREATOR|_BY$`)

func (c Column) mayNameUser() bool {
	return c.Type.Kind == sqltext.Varchar && userColumn.MatchString(string(c.Name))
}

// stateRules keep dated versions. A row that was marked missing is copy 0, and so
// settles nothing, which is how its return is noticed.
func (c Comparison) stateRules() rules {
	sameVersion := c.sameVersion(func(Column) bool { return true })
	var dates, joins string
	if created := c.Columns.Where(func(c Column) bool { return c.Key && c.Type.IsTimestamp() }); len(created) > 0 {
		dates = ", _VALID_FROM, _MISSING_SINCE"
		joins = "\nLEFT JOIN (" + c.renamedMeanwhile(created) + ") renamed ON renamed._ID = o._ID"
		sameVersion = All(sameVersion, "renamed._ID IS NULL")
	}
	return rules{
		heldCopy: "1", storedCopy: "IFF(_MISSING_SINCE IS NULL, 1, 0)", dates: dates, differing: onlyDiffering,
		joins: joins, rowJoins: joins,
		sameKey: "TRUE",
		// The other columns leave plain equalities, without which Snowflake would try every pair of rows.
		otherKey: c.sameVersion(Column.mayNameUser),
		needsRow: "(o._ID IS NULL OR NOT " + sameVersion + ")",
		actions: sqltext.Fill(`
			WHEN n._ID IS NULL THEN IFF(o._COPY = 0 OR {gone}, 'close', 'miss')
			WHEN NOT {sameVersion} THEN 'close'
			WHEN o._COPY = 0 THEN 'revise'
			{otherwise}`, sqltext.Parts{"gone": sqltext.Literal(c.Gone), "sameVersion": sameVersion, "otherwise": c.reviseIfNews()}),
	}
}

// renamedMeanwhile selects the missing rows that were really gone, as when two tables are swapped and
// swapped back. The sign is another row that was created at the same instant, came with the run that
// missed this one, and has now vanished. A row that the source only failed to show has no such twin.
func (c Comparison) renamedMeanwhile(created Columns) string {
	return sqltext.Fill(`
		SELECT DISTINCT missed._ID
		FROM {difference} missed
		JOIN {difference} twin ON twin._VALID_FROM = missed._MISSING_SINCE AND {createdTogether}
		WHERE twin._MISSING_SINCE IS NULL AND twin._ID NOT IN (SELECT _MATE FROM {difference} WHERE _MATE IS NOT NULL)`,
		sqltext.Parts{"difference": c.Difference, "createdTogether": All(created.With("twin.# = missed.#")...)})
}

// sameVersion says that n differs from o only in ways that make no version: in a changing
// column, in one that o was archived without, or where a dropped user's name was rewritten.
func (c Comparison) sameVersion(mayNameUser func(Column) bool) string {
	return All(c.Columns.each(func(c Column) string {
		if c.Changing {
			return ""
		}
		same := []string{"EQUAL_NULL(n.#, o.#)"}
		if c.fresh {
			same = append(same, "o.# IS NULL")
		}
		if c.Type.Kind == sqltext.Varchar && mayNameUser(c) {
			same = append(same, "COALESCE("+isDropped("n.#")+", FALSE)")
		}
		return Either(same...)
	})...)
}

// stateClauses are the arms of the MERGE that only a state view has. A row that is missed
// for the second time ended when it was missed first.
func (c Comparison) stateClauses(batch int64) string {
	return sqltext.Fill(`
		WHEN MATCHED AND p._ACTION = 'miss' THEN UPDATE SET _MISSING_SINCE = {now}, _LAST_BATCH = {batch}
		WHEN MATCHED AND p._ACTION = 'close' THEN UPDATE SET _VALID_TO = COALESCE(a._MISSING_SINCE, {now}), _LAST_BATCH = {batch}`,
		sqltext.Parts{"now": sqltext.Literal(c.Now), "batch": batch})
}
