package audit

import (
	"fmt"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// isMembership is the condition that a row of HELD gives a role. Owning a role does not give its privileges.
const isMembership = "(PRIVILEGE = 'USAGE' AND COALESCE(ENDSWITH(GRANTED_ON, 'ROLE'), FALSE))"

// memberships says who holds each role. Every user holds PUBLIC.
var memberships = cte("MEMBERS", `
	SELECT GRANTED_ON AS ROLE_KIND, IFF(GRANTED_ON = 'ROLE', NULL, TABLE_CATALOG) AS ROLE_DATABASE, NAME AS ROLE_NAME,
	  GRANTED_TO AS MEMBER_KIND, GRANTEE_DATABASE AS MEMBER_DATABASE, GRANTEE_NAME AS MEMBER, HELD_FROM, HELD_UNTIL
	FROM HELD
	WHERE {isMembership}
	UNION ALL
	SELECT 'ROLE', NULL, 'PUBLIC', 'USER', NULL, NAME, COALESCE(CREATED_ON, {minTime}), COALESCE(DROPPED_ON, {maxTime})
	FROM PEOPLE
	UNION ALL
	SELECT 'ROLE', NULL, 'PUBLIC', 'USER', NULL, GRANTEE_NAME, MIN(HELD_FROM), MAX(HELD_UNTIL)
	FROM HELD
	WHERE GRANTED_TO = 'USER' AND GRANTEE_NAME NOT IN (SELECT NAME FROM PEOPLE WHERE NAME IS NOT NULL)
	GROUP BY GRANTEE_NAME`, openEnds.With(sqltext.Parts{"isMembership": isMembership}))

// climb is a walk up the role hierarchy. It ends in REACHED, which has a row for each thing held and each
// of its holders, with the shortest chain of roles between them and the time in which every link held.
type climb struct {
	window window
	// start has the columns of what, then HOLDER_KIND, HOLDER_DATABASE, HOLDER, VIA, STEPS, HELD_FROM and HELD_UNTIL.
	start string
	// what lists the columns that say what is held.
	what string
	// members is the condition for the rows of MEMBERS that are followed.
	members string
}

// rolesHeld is the climb that says which roles each member holds, directly or not.
func rolesHeld(w window, members string) climb {
	start := sqltext.Fill(`
		SELECT ROLE_KIND, ROLE_DATABASE, ROLE_NAME, MEMBER_KIND AS HOLDER_KIND, MEMBER_DATABASE AS HOLDER_DATABASE, MEMBER AS HOLDER,
		  ROLE_NAME AS VIA, 0 AS STEPS, HELD_FROM, HELD_UNTIL
		FROM MEMBERS
		WHERE {members} AND HELD_FROM <= {instant} AND HELD_UNTIL > {opening}`, w.parts().With(sqltext.Parts{"members": members}))
	return climb{window: w, start: start, what: "ROLE_KIND, ROLE_DATABASE, ROLE_NAME", members: members}
}

// steps follows memberships a number of times, and keeps each holder's shortest path after each.
// A recursive CTE could not: it must keep every path, and they multiply. REACHED then drops
// each path whose time another path covers.
func (c climb) steps(count int) string {
	parts := c.window.parts()
	parts["what"] = "s." + strings.ReplaceAll(c.what, ", ", ", s.")
	parts["members"] = c.members
	parts["holding"] = c.what + ", HOLDER_KIND, HOLDER_DATABASE, HOLDER"
	parts["from"] = sqltext.Fill("GREATEST(HELD_FROM, {opening})", parts)
	parts["until"] = sqltext.Fill("LEAST(HELD_UNTIL, {instant})", parts)

	ctes := []string{memberships, named("STEP_0", c.start)}
	all := []string{"SELECT * FROM STEP_0"}
	for step := 1; step <= count; step++ {
		name := fmt.Sprint("STEP_", step)
		all = append(all, "SELECT * FROM "+name)
		ctes = append(ctes, cte(name, `
			SELECT * FROM (
			  SELECT {what}, MEMBER_KIND AS HOLDER_KIND, MEMBER_DATABASE AS HOLDER_DATABASE, MEMBER AS HOLDER,
			    s.HOLDER || COALESCE(' > ' || s.VIA, '') AS VIA, {step} AS STEPS,
			    GREATEST(s.HELD_FROM, m.HELD_FROM) AS HELD_FROM, LEAST(s.HELD_UNTIL, m.HELD_UNTIL) AS HELD_UNTIL
			  FROM STEP_{previous} s
			  JOIN MEMBERS m ON m.ROLE_KIND = s.HOLDER_KIND AND m.ROLE_NAME = s.HOLDER
			  WHERE COALESCE(m.ROLE_DATABASE = s.HOLDER_DATABASE, TRUE) AND {members}
			)
			WHERE HELD_FROM < HELD_UNTIL AND HELD_FROM <= {instant} AND HELD_UNTIL > {opening}
			QUALIFY ROW_NUMBER() OVER (PARTITION BY {holding}, {from}, {until} ORDER BY STEPS, VIA, HELD_FROM) = 1`,
			parts.With(sqltext.Parts{"step": step, "previous": step - 1})))
	}
	return together(append(ctes, cte("REACHED", `
		SELECT * FROM ({allSteps})
		QUALIFY COALESCE({until} > MAX({until}) OVER (
		  PARTITION BY {holding}
		  ORDER BY {from}, {until} DESC, STEPS, VIA, HELD_FROM
		  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), TRUE)`,
		parts.With(sqltext.Parts{"allSteps": strings.Join(all, " UNION ALL ")})))...)
}

// hierarchy writes the queries that follow grants through roles. It first asks how deeply those are nested.
type hierarchy struct{ *inquiry }

// reached writes all that leads to REACHED, with as many steps as lead to a holder that fewer do not.
func (h hierarchy) reached(c climb) string {
	held := heldGrants(h.views, c.window)
	depth := 0
	for _, steps := range []int{6, 24, 96} {
		query := with(held, c.steps(steps)) + "SELECT MAX(STEPS) AS DEPTH FROM REACHED"
		h.db.each(query, func(row snowflake.Row) { depth = int(row.Int("DEPTH")) })
		if depth < steps {
			return together(held, c.steps(depth))
		}
	}
	h.answer.Lacks("roles that are nested more than %d deep were not followed", depth)
	return together(held, c.steps(depth))
}

// reach writes REACH: each grant that some holders had, with the chain of roles that it came by.
// isHolder is given the columns of a holder's kind and name.
func (h hierarchy) reach(w window, isHolder func(kind, name string) string) string {
	// Nothing is held through a user, so the others need not be followed.
	roles := rolesHeld(w, "(MEMBER_KIND <> 'USER' OR "+isHolder("MEMBER_KIND", "MEMBER")+")")
	return together(h.reached(roles), cte("REACH", `
		SELECT GRANTED_TO AS HOLDER_KIND, GRANTEE_NAME AS HOLDER, {grant}, NULL::VARCHAR AS VIA, HELD_FROM, HELD_UNTIL
		FROM HELD
		WHERE {isGrantee}
		UNION
		SELECT HOLDER_KIND, HOLDER, {grant}, VIA, GREATEST(r.HELD_FROM, h.HELD_FROM), LEAST(r.HELD_UNTIL, h.HELD_UNTIL)
		FROM REACHED r
		JOIN HELD h ON GRANTED_TO = ROLE_KIND AND GRANTEE_NAME = ROLE_NAME
		WHERE {isHolder} AND COALESCE(GRANTEE_DATABASE = ROLE_DATABASE, TRUE)
		  AND GREATEST(r.HELD_FROM, h.HELD_FROM) < LEAST(r.HELD_UNTIL, h.HELD_UNTIL)`, sqltext.Parts{
		"grant":     "PRIVILEGE, GRANTED_ON, OBJECT_NAME, TABLE_CATALOG, TABLE_SCHEMA, SCOPE, INHERITED_FROM",
		"isGrantee": isHolder("GRANTED_TO", "GRANTEE_NAME"),
		"isHolder":  isHolder("HOLDER_KIND", "HOLDER"),
	}))
}
