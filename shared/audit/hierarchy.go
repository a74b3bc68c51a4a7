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
func (q *inquiry) memberships(database sqltext.Ident) string {
	return cte("MEMBERS", `SELECT GRANTED_ON AS ROLE_KIND, NAME AS ROLE_NAME, GRANTED_TO AS MEMBER_KIND, GRANTEE_NAME AS MEMBER, HELD_FROM, HELD_UNTIL
FROM HELD WHERE PRIVILEGE = 'USAGE' AND ENDSWITH(GRANTED_ON, 'ROLE') AND (GRANTED_ON = 'ROLE' OR COALESCE(TABLE_CATALOG = `+literal(database)+`, TRUE))
UNION ALL SELECT 'ROLE', 'PUBLIC', 'USER', NAME, COALESCE(CREATED_ON, `+always+`), COALESCE(MAX(DELETED_ON), MAX(COALESCE(`+vanished+`, `+forever+`)))
FROM USERS GROUP BY NAME, CREATED_ON
UNION ALL SELECT 'ROLE', 'PUBLIC', 'USER', GRANTEE_NAME, MIN(HELD_FROM), MAX(HELD_UNTIL)
FROM HELD WHERE GRANTED_TO = 'USER' AND GRANTEE_NAME NOT IN (SELECT NAME FROM USERS WHERE NAME IS NOT NULL) GROUP BY GRANTEE_NAME`)
}

// steps follows memberships a number of times, and keeps each holder's shortest way after each.
// A recursive CTE could not: it must keep every way, and they multiply.
func (q *inquiry) steps(count int) (ctes []string) {
	from, until := "GREATEST(HELD_FROM, "+sqltext.Literal(q.opening())+")", "LEAST(HELD_UNTIL, "+sqltext.Literal(q.instant())+")"
	const holder = "PART, PRIVILEGE, GRANTED_ON, HOLDER_KIND, HOLDER"
	shortest := "\nQUALIFY ROW_NUMBER() OVER (PARTITION BY " + holder + ", " + from + ", " + until + " ORDER BY STEPS, VIA, HELD_FROM) = 1"
	all := []string{"SELECT * FROM STEP_0"}
	for step := 1; step <= count; step++ {
		ctes = append(ctes, cte(fmt.Sprintf("STEP_%d", step), fmt.Sprintf(`SELECT * FROM (
  SELECT PART, PRIVILEGE, GRANTED_ON, MEMBER_KIND AS HOLDER_KIND, MEMBER AS HOLDER, s.HOLDER || COALESCE(' > ' || s.VIA, '') AS VIA, %d AS STEPS,
    GREATEST(s.HELD_FROM, m.HELD_FROM) AS HELD_FROM, LEAST(s.HELD_UNTIL, m.HELD_UNTIL) AS HELD_UNTIL
  FROM STEP_%d s JOIN MEMBERS m ON ROLE_KIND = s.HOLDER_KIND AND ROLE_NAME = s.HOLDER
) WHERE HELD_FROM < HELD_UNTIL AND %s`, step, step-1, q.overlaps("HELD_FROM", "HELD_UNTIL"))+shortest))
		all = append(all, fmt.Sprintf("SELECT * FROM STEP_%d", step))
	}
	// A way that lasted no longer than another tells nothing new.
	return append(ctes, cte("REACHED", fmt.Sprintf(`SELECT * FROM (%s)
QUALIFY COALESCE(%s > MAX(%[2]s) OVER (PARTITION BY %s
  ORDER BY %s, %[2]s DESC, STEPS, VIA, HELD_FROM ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), TRUE)`, strings.Join(all, " UNION ALL "), until, holder, from)))
}

// depth finds how many steps lead to a holder that fewer do not.
func (q *inquiry) depth(base []string) (depth int) {
	for _, steps := range []int{6, 24, 96} {
		q.each(with(append(base, q.steps(steps)...)...)+"SELECT MAX(STEPS) AS DEPTH FROM REACHED", func(row snowflake.Row) { depth = int(row.Int("DEPTH")) })
		if depth < steps {
			return depth
		}
	}
	q.doubt("roles that are nested more than %d deep were not followed", depth)
	return depth
}
