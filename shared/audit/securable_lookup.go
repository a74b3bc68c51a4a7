package audit

import (
	"strings"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// securableLookup finds the name in a question about grants in the archive.
type securableLookup struct {
	*inquiry
	name sqltext.Name
}

// find works out what a name meant at the instant, and tells why its grants may be incomplete.
func (l securableLookup) find() securable {
	s := securable{name: l.name}
	switch {
	case l.name.Object != "":
		s.kinds, s.absent = l.findTable()
	case l.name.Schema != "":
		s.kinds = []string{"SCHEMA"}
	default:
		s.grantees = l.findGrantees()
	}
	known := l.name.Object != "" && (s.kinds != nil || s.absent) || s.grantees != nil

	seen := l.findListing()
	s.kinds = append(s.kinds, seen.kinds...)
	if !seen.ever && !known {
		l.answer.Lacks("the archive has never listed a grant on %s, not even its ownership: check the name, and give it in full",
			l.name.Display())
	}
	if !seen.inForce && !seen.renamedAway.IsZero() && s.grantees == nil {
		l.answer.Lacks("%s had been renamed by %s: ask about its new name, or as of an earlier day",
			l.name.Display(), stamp(seen.renamedAway))
	}
	l.checkRenameTimes(seen)
	return s
}

// checkRenameTimes tells if the runs do not show which names a securable's grants had at the instant.
func (l securableLookup) checkRenameTimes(seen listing) {
	if seen.alternates && l.period.instant().Before(l.archive.summary(grantsToRoles.view).Through) {
		l.answer.Lacks("grants on %s seem to have changed names back and forth, so some of these may have been on another object",
			l.name.Display())
	}
	if seen.nextRename.IsZero() {
		return
	}
	if before := l.archive.runBefore(grantsToRoles.view, seen.nextRename); !before.After(l.period.instant()) {
		l.answer.Lacks("grants on %s changed their names between the runs of %s and %s, and this answer goes by the earlier names",
			l.name.Display(), day(before), day(seen.nextRename))
	}
}

// listing is what the rows of GRANTS say of a name.
type listing struct {
	// ever is set if any row has the name, and inForce if one has it at the instant.
	ever, inForce bool
	// alternates is set if a row was listed at the instant beside the one that it had been renamed from.
	alternates bool
	kinds      []string
	// renamedAway is the last run up to the instant that found a row renamed, and nextRename the first one after it.
	renamedAway, nextRename time.Time
}

func (l securableLookup) findListing() (seen listing) {
	inForce := l.period.window().namesInForce()
	query := with(grantHistory(l.views)) + sqltext.Fill(`
		SELECT COUNT(*) > 0 AS EVER, BOOLOR_AGG({inForce}) AS IN_FORCE,
		  BOOLOR_AGG({inForce} AND LATER_NAME AND NOT RENAMED_IN) AS ALTERNATES,
		  {kinds} AS KINDS,
		  MAX(IFF(RENAMED_OUT AND LISTED_UNTIL <= {instant}, LISTED_UNTIL, NULL)) AS RENAMED_AWAY,
		  MIN(CASE WHEN LATER_NAME AND LISTED_FROM > {instant} THEN LISTED_FROM
		    WHEN RENAMED_OUT AND LISTED_UNTIL > {instant} THEN LISTED_UNTIL END) AS NEXT_RENAME
		FROM GRANTS
		WHERE {onObject}`, l.period.window().parts().With(sqltext.Parts{
		"inForce": inForce, "kinds": listed("IFF(" + inForce + ", GRANTED_ON, NULL)"), "onObject": grantedOn(l.name),
	}))
	l.db.each(query, func(row snowflake.Row) {
		seen = listing{
			ever: row.Bool("EVER"), inForce: row.Bool("IN_FORCE"), alternates: row.Bool("ALTERNATES"),
			kinds:       strings.Fields(strings.ReplaceAll(row.Text("KINDS"), ",", "")),
			renamedAway: row.Time("RENAMED_AWAY"), nextRename: row.Time("NEXT_RENAME"),
		}
	})
	return seen
}

// findTable returns the kinds of table that had a name in the period, and whether some had it only at other times.
func (l securableLookup) findTable() (kinds []string, absent bool) {
	query := with(listedTables(l.views)) + sqltext.Fill(`
		SELECT DISTINCT KIND, COALESCE(CREATED <= {instant}, TRUE) AND COALESCE(DELETED, {vanished}, {maxTime}) > {opening} AS EXISTED
		FROM LISTED_TABLES
		WHERE TABLE_CATALOG = {database} AND TABLE_SCHEMA = {schema} AND TABLE_NAME = {object}
		ORDER BY 1`, l.period.window().parts().With(nameParts(l.name)).With(sqltext.Parts{"vanished": vanished}))
	l.db.each(query, func(row snowflake.Row) {
		if row.Bool("EXISTED") {
			kinds = append(kinds, row.Text("KIND"))
		} else {
			absent = true
		}
	})
	return kinds, absent && kinds == nil
}

// findGrantees goes by USERS and ROLES, which know a grantee's other names, and otherwise by the grants.
func (l securableLookup) findGrantees() (grantees []grantee) {
	query := with(usersOf(l.views), rolesOf(l.views), grantHistory(l.views)) + sqltext.Fill(`
		SELECT KIND, MIN_BY(KNOWN_AS, CHOICE) AS KNOWN_AS
		FROM (
		  SELECT 'USER' AS KIND, KNOWN_AS, 1 AS CHOICE FROM USER_NAMES n WHERE {hadName}
		  UNION ALL
		  SELECT 'ROLE', KNOWN_AS, 1 FROM ROLE_NAMES n WHERE {hadName}
		  UNION ALL
		  SELECT GRANTED_TO, GRANTEE_NAME, 2 FROM GRANTS WHERE GRANTEE_NAME = {name} AND GRANTED_TO IN ('USER', 'ROLE', 'SHARE') AND {inForce}
		)
		GROUP BY 1
		ORDER BY 1`, sqltext.Parts{
		"name":    literal(l.name.DB),
		"hadName": hadName("n", literal(l.name.DB), sqltext.Literal(l.period.instant())),
		"inForce": l.period.window().namesInForce(),
	})
	l.db.each(query, func(row snowflake.Row) { grantees = append(grantees, grantee{row.Text("KIND"), row.Text("KNOWN_AS")}) })
	return grantees
}
