package audit

import (
	"fmt"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// memberships says who holds each role. Owning a role does not give its privileges, and every user
// holds PUBLIC. A grantee that is a database role comes without its database, but can only hold
// what lies in its own.
func memberships(database sqltext.Ident) string {
	return cte("MEMBERS", `
		SELECT GRANTED_ON AS ROLE_KIND, NAME AS ROLE_NAME, GRANTED_TO AS MEMBER_KIND, GRANTEE_NAME AS MEMBER, HELD_FROM, HELD_UNTIL
		FROM HELD
		WHERE PRIVILEGE = 'USAGE' AND ENDSWITH(GRANTED_ON, 'ROLE') AND (GRANTED_ON = 'ROLE' OR COALESCE(TABLE_CATALOG = {database}, TRUE))
		UNION ALL
		SELECT 'ROLE', 'PUBLIC', 'USER', NAME, COALESCE(CREATED_ON, {minTime}),
		  COALESCE(MAX(DELETED_ON), MAX(COALESCE({vanished}, {maxTime})))
		FROM USERS
		GROUP BY NAME, CREATED_ON
		UNION ALL
		SELECT 'ROLE', 'PUBLIC', 'USER', GRANTEE_NAME, MIN(HELD_FROM), MAX(HELD_UNTIL)
		FROM HELD
		WHERE GRANTED_TO = 'USER' AND GRANTEE_NAME NOT IN (SELECT NAME FROM USERS WHERE NAME IS NOT NULL)
		GROUP BY GRANTEE_NAME`, openEnds.With(sqltext.Parts{"database": literal(database), "vanished": vanished}))
}

// steps follows memberships a number of times, and keeps each holder's shortest path after each.
// A recursive CTE could not: it must keep every path, and they multiply. REACHED then drops
// each path whose time another path covers.
func (q *inquiry) steps(count int) (ctes []string) {
	parts := q.periodParts()
	parts["holding"] = "PART, PRIVILEGE, GRANTED_ON, HOLDER_KIND, HOLDER"
	parts["from"] = sqltext.Fill("GREATEST(HELD_FROM, {opening})", parts)
	parts["until"] = sqltext.Fill("LEAST(HELD_UNTIL, {instant})", parts)

	all := []string{"SELECT * FROM STEP_0"}
	for step := 1; step <= count; step++ {
		name := fmt.Sprint("STEP_", step)
		all = append(all, "SELECT * FROM "+name)
		ctes = append(ctes, cte(name, `
			SELECT * FROM (
			  SELECT PART, PRIVILEGE, GRANTED_ON, MEMBER_KIND AS HOLDER_KIND, MEMBER AS HOLDER,
			    s.HOLDER || COALESCE(' > ' || s.VIA, '') AS VIA, {step} AS STEPS,
			    GREATEST(s.HELD_FROM, m.HELD_FROM) AS HELD_FROM, LEAST(s.HELD_UNTIL, m.HELD_UNTIL) AS HELD_UNTIL
			  FROM STEP_{previous} s
			  JOIN MEMBERS m ON ROLE_KIND = s.HOLDER_KIND AND ROLE_NAME = s.HOLDER
			)
			WHERE HELD_FROM < HELD_UNTIL AND HELD_FROM <= {instant} AND HELD_UNTIL > {opening}
			QUALIFY ROW_NUMBER() OVER (PARTITION BY {holding}, {from}, {until} ORDER BY STEPS, VIA, HELD_FROM) = 1`,
			parts.With(sqltext.Parts{"step": step, "previous": step - 1})))
	}
	return append(ctes, cte("REACHED", `
		SELECT * FROM ({allSteps})
		QUALIFY COALESCE({until} > MAX({until}) OVER (
		  PARTITION BY {holding}
		  ORDER BY {from}, {until} DESC, STEPS, VIA, HELD_FROM
		  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), TRUE)`,
		parts.With(sqltext.Parts{"allSteps": strings.Join(all, " UNION ALL ")})))
}

// depth finds how many steps lead to a holder that fewer do not.
func (q *inquiry) depth(base []string) (depth int) {
	for _, steps := range []int{6, 24, 96} {
		query := with(append(base, q.steps(steps)...)...) + "SELECT MAX(STEPS) AS DEPTH FROM REACHED"
		q.each(query, func(row snowflake.Row) { depth = int(row.Int("DEPTH")) })
		if depth < steps {
			return depth
		}
	}
	q.lacks("roles that are nested more than %d deep were not followed", depth)
	return depth
}
