package job

import (
	"context"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// shownGrant is a row of SHOW GRANTS.
type shownGrant struct{ privilege, on, name string }

func (f Function) tryGrants(ctx context.Context, env *config.Env, session *snowflake.Session) []Finding {
	role := env.Role(f.Name)
	held, err := snowflake.Collect(ctx, session, func(row snowflake.Row) shownGrant {
		return shownGrant{row.Text("privilege"), strings.ReplaceAll(row.Text("granted_on"), "_", " "), row.Text("name")}
	}, "SHOW GRANTS TO ROLE "+role.String())
	if err != nil {
		return []Finding{Tried("grants", err, "firn setup --env %s --apply", env.Name)}
	}
	var findings []Finding
	for _, need := range f.Needs(env) {
		link := strings.TrimSpace(need.On + " " + need.Name.Display())
		if need.Privilege != "" {
			link = need.Privilege + " on " + link
		}
		finding := Finding{Link: link, Status: LinkFail, Detail: role.Display() + " has not been granted it", Fix: need.To(role) + ";"}
		for _, grant := range held {
			if grant.meets(need) {
				finding = Finding{Link: link, Status: LinkOK}
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

func (g shownGrant) meets(need snowflake.Grant) bool {
	// A grant ON TABLE also serves for a view, and is then shown as one.
	if g.on != need.On && (need.On != "TABLE" || !strings.HasSuffix(g.on, "VIEW")) {
		return false
	}
	name := g.name
	if path, err := sqltext.ParsePath(name); err == nil {
		parts := make([]string, len(path))
		for i, part := range path {
			parts[i] = part.Display()
		}
		name = strings.Join(parts, ".")
	}
	// Roles of the SNOWFLAKE database are shown both with its name and without.
	named := name == need.Name.Display() || g.name == string(need.Name.Object) && need.Name.Schema == ""
	switch {
	case need.Privilege == "":
		return named && g.privilege == "USAGE" // owning a role does not give its privileges
	case need.On == "ACCOUNT":
		return g.privilege == need.Privilege
	default:
		return named && (g.privilege == need.Privilege || g.privilege == "OWNERSHIP")
	}
}
