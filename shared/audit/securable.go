package audit

import (
	"slices"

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

var tableKinds = source{"TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE IS_DYNAMIC IS_ICEBERG IS_HYBRID " +
	"CREATED:TIMESTAMP_LTZ DELETED:TIMESTAMP_LTZ" + versions}

// listedTables writes LISTED_TABLES, in which KIND is what an inherited grant must be on to cover the table or view.
func listedTables(views *viewReader) string {
	return together(views.read(tableKinds), cte("LISTED_TABLES", `
		SELECT TABLES.*,
		  CASE WHEN IS_DYNAMIC = 'YES' THEN 'DYNAMIC_TABLE'
		    WHEN IS_ICEBERG = 'YES' THEN 'ICEBERG_TABLE'
		    WHEN IS_HYBRID = 'YES' THEN 'HYBRID_TABLE'
		    WHEN COALESCE(TABLE_TYPE IN ('BASE TABLE', 'TEMPORARY TABLE'), TRUE) THEN 'TABLE'
		    ELSE {kind} END AS KIND
		FROM TABLES`, sqltext.Parts{"kind": kindOf("TABLE_TYPE")}))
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
