package audit

import (
	"slices"
	"strings"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// securable is what a question about grants names.
type securable struct {
	name sqltext.Name
	// kinds are the values of GRANTED_ON that fit it. They are nil if the archive does not know.
	kinds []string
	// absent is set if it is known not to have existed in the period.
	absent bool
	// grantees are the user, role and share that the name means, if any.
	grantees []grantee
}

// findSecurable works out what a name meant at the instant, and tells why its grants may be incomplete.
func (q *inquiry) findSecurable(name sqltext.Name) securable {
	s := securable{name: name}
	switch {
	case name.Object != "":
		s.kinds, s.absent = q.findTable(name)
	case name.Schema != "":
		s.kinds = []string{"SCHEMA"}
	default:
		s.grantees = q.findGrantees(name.DB)
	}
	known := name.Object != "" && (s.kinds != nil || s.absent) || s.grantees != nil

	seen := q.findListing(name)
	s.kinds = append(s.kinds, seen.kinds...)
	if !seen.ever && !known {
		q.lacks("the archive has never listed a grant on %s, not even its ownership: check the name, and give it in full", name.Display())
	}
	if !seen.inForce && !seen.renamedAway.IsZero() && s.grantees == nil {
		q.lacks("%s had been renamed by %s: ask about its new name, or as of an earlier day", name.Display(), stamp(seen.renamedAway))
	}
	q.checkRenameTimes(name, seen)
	return s
}

// checkRenameTimes tells if the runs do not show which names a securable's grants had at the instant.
func (q *inquiry) checkRenameTimes(name sqltext.Name, seen listing) {
	if seen.alternates && q.instant().Before(q.summary(grantsToRoles.view).Through) {
		q.lacks("grants on %s seem to have changed names back and forth, so some of these may have been on another object", name.Display())
	}
	if seen.nextRename.IsZero() {
		return
	}
	if before := q.runBefore(grantsToRoles.view, seen.nextRename); !before.After(q.instant()) {
		q.lacks("grants on %s changed their names between the runs of %s and %s, and this answer goes by the earlier names",
			name.Display(), day(before), day(seen.nextRename))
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

func (q *inquiry) findListing(name sqltext.Name) (l listing) {
	inForce := q.window().namesInForce()
	query := with(q.grantHistory()) + sqltext.Fill(`
		SELECT COUNT(*) > 0 AS EVER, BOOLOR_AGG({inForce}) AS IN_FORCE,
		  BOOLOR_AGG({inForce} AND LATER_NAME AND NOT RENAMED_IN) AS ALTERNATES,
		  {kinds} AS KINDS,
		  MAX(IFF(RENAMED_OUT AND LISTED_UNTIL <= {instant}, LISTED_UNTIL, NULL)) AS RENAMED_AWAY,
		  MIN(CASE WHEN LATER_NAME AND LISTED_FROM > {instant} THEN LISTED_FROM
		    WHEN RENAMED_OUT AND LISTED_UNTIL > {instant} THEN LISTED_UNTIL END) AS NEXT_RENAME
		FROM GRANTS
		WHERE {onObject}`, q.window().parts().With(sqltext.Parts{
		"inForce": inForce, "kinds": listed("IFF(" + inForce + ", GRANTED_ON, NULL)"), "onObject": grantedOn(name),
	}))
	q.each(query, func(row snowflake.Row) {
		l = listing{
			ever: row.Bool("EVER"), inForce: row.Bool("IN_FORCE"), alternates: row.Bool("ALTERNATES"),
			kinds:       strings.Fields(strings.ReplaceAll(row.Text("KINDS"), ",", "")),
			renamedAway: row.Time("RENAMED_AWAY"), nextRename: row.Time("NEXT_RENAME"),
		}
	})
	return l
}

var tableKinds = source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE IS_DYNAMIC IS_ICEBERG IS_HYBRID " +
	"CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}

// listedTables writes LISTED_TABLES, in which KIND is what an inherited grant must be on to cover the table or view.
func (q *inquiry) listedTables() string {
	return together(q.read(tableKinds), cte("LISTED_TABLES", `
		SELECT TABLES.*,
		  CASE WHEN IS_DYNAMIC = 'YES' THEN 'DYNAMIC_TABLE'
		    WHEN IS_ICEBERG = 'YES' THEN 'ICEBERG_TABLE'
		    WHEN IS_HYBRID = 'YES' THEN 'HYBRID_TABLE'
		    WHEN COALESCE(TABLE_TYPE IN ('BASE TABLE', 'TEMPORARY TABLE'), TRUE) THEN 'TABLE'
		    ELSE {kind} END AS KIND
		FROM TABLES`, sqltext.Parts{"kind": kindOf("TABLE_TYPE")}))
}

// findTable returns the kinds of table that had a name in the period, and whether some had it only at other times.
func (q *inquiry) findTable(name sqltext.Name) (kinds []string, absent bool) {
	query := with(q.listedTables()) + sqltext.Fill(`
		SELECT DISTINCT KIND, COALESCE(CREATED <= {instant}, TRUE) AND COALESCE(DELETED, {vanished}, {maxTime}) > {opening} AS EXISTED
		FROM LISTED_TABLES
		WHERE TABLE_CATALOG = {database} AND TABLE_SCHEMA = {schema} AND TABLE_NAME = {object}
		ORDER BY 1`, q.window().parts().With(nameParts(name)).With(sqltext.Parts{"vanished": vanished}))
	q.each(query, func(row snowflake.Row) {
		if row.Bool("EXISTED") {
			kinds = append(kinds, row.Text("KIND"))
		} else {
			absent = true
		}
	})
	return kinds, absent && kinds == nil
}

// findGrantees goes by USERS and ROLES, which know a grantee's other names, and otherwise by the grants.
func (q *inquiry) findGrantees(name sqltext.Ident) (grantees []grantee) {
	query := with(q.users(), q.roles(), q.grantHistory()) + sqltext.Fill(`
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
		"name": literal(name), "hadName": hadName("n", literal(name), sqltext.Literal(q.instant())), "inForce": q.window().namesInForce(),
	})
	q.each(query, func(row snowflake.Row) { grantees = append(grantees, grantee{row.Text("KIND"), row.Text("KNOWN_AS")}) })
	return grantees
}

func nameParts(name sqltext.Name) sqltext.Parts {
	return sqltext.Parts{"database": literal(name.DB), "schema": literal(name.Schema), "object": literal(name.Object)}
}

// grantedOn is the condition that a grant is on an object, a schema, or something with a name of one part.
func grantedOn(name sqltext.Name) string {
	parts := nameParts(name)
	switch {
	case name.Object != "":
		parts["function"] = literal(name.Object + "(") // a function's name ends in its signature
		return sqltext.Fill(`
			(NAME = {object} OR STARTSWITH(NAME, {function})) AND TABLE_CATALOG = {database} AND TABLE_SCHEMA = {schema}
			  AND COALESCE(GRANTED_ON, '') <> 'SCHEMA'`, parts)
	case name.Schema != "":
		return sqltext.Fill("GRANTED_ON = 'SCHEMA' AND NAME = {schema} AND TABLE_CATALOG = {database}", parts)
	default:
		return sqltext.Fill("NAME = {database} AND (GRANTED_ON = 'DATABASE' OR NULLIF(TABLE_CATALOG, '') IS NULL)", parts)
	}
}

// inherits is the condition that an inherited grant covers the securable or, for a database or schema, what is in it.
func (s securable) inherits() string {
	parts := nameParts(s.name)
	// A row may give the kind of its container where that of its objects is expected.
	parts["fits"] = "(GRANTED_ON = SCOPE OR REGEXP_LIKE(GRANTED_ON, '.*(TABLE|VIEW)'))"
	if s.kinds != nil {
		kinds := slices.Compact(slices.Sorted(slices.Values(s.kinds)))
		parts["kinds"] = sqltext.List(kinds, literal)
		parts["fits"] = sqltext.Fill("GRANTED_ON IN (SCOPE, {kinds})", parts)
	}
	switch {
	case s.absent:
		return "FALSE"
	case s.name.Object != "":
		return sqltext.Fill("COALESCE(TABLE_CATALOG = {database}, TRUE) AND COALESCE(TABLE_SCHEMA = {schema}, TRUE) AND {fits}", parts)
	case s.name.Schema != "":
		return sqltext.Fill("COALESCE(TABLE_CATALOG = {database}, TRUE) AND COALESCE(TABLE_SCHEMA = {schema}, GRANTED_ON = 'SCHEMA')", parts)
	case s.kinds != nil:
		return sqltext.Fill("(SCOPE = 'DATABASE' AND TABLE_CATALOG = {database} OR SCOPE = 'ACCOUNT' AND GRANTED_ON IN ({kinds}))", parts)
	default:
		return sqltext.Fill("SCOPE = 'DATABASE' AND TABLE_CATALOG = {database}", parts)
	}
}

// covers is the condition that a row of HELD gives a privilege on the securable.
func (s securable) covers() string {
	condition := grantedOn(s.name) + "\n  OR SCOPE IS NOT NULL AND " + s.inherits()
	if s.grantees != nil {
		condition += "\n  OR " + isAny(s.grantees, "GRANTED_ON", "NAME")
	}
	return condition
}

// grants starts a climb with the grants on the securable, and those on its database and schema.
// Any privilege on those lets a role use them.
func (s securable) grants() string {
	part := func(name, covers string) string {
		return sqltext.Fill(`
			SELECT {part} AS PART, PRIVILEGE, GRANTED_ON, INHERITED_FROM, GRANTED_TO AS HOLDER_KIND, GRANTEE_DATABASE AS HOLDER_DATABASE,
			  GRANTEE_NAME AS HOLDER, NULL::VARCHAR AS VIA, 0 AS STEPS, HELD_FROM, HELD_UNTIL
			FROM HELD
			WHERE {covers}`, sqltext.Parts{"part": literal(name), "covers": covers})
	}
	query := part("object", s.covers())
	if s.name.Schema != "" {
		schema := securable{name: s.name.With("")}
		database := securable{name: sqltext.Name{DB: s.name.DB}, kinds: []string{"DATABASE"}}
		query += "\nUNION ALL\n" + part("schema", schema.covers())
		// A role or a warehouse may have the database's name.
		query += "\nUNION ALL\n" + part("database", "(GRANTED_ON = 'DATABASE' OR SCOPE IS NOT NULL) AND ("+database.covers()+")")
	}
	return query
}
