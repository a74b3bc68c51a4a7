package job

import (
	"cmp"
	"slices"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Needs lists all that the function's role must hold: its warehouse, its Grants, its scratch schema,
// and the USAGE without which those would be of no use.
func (f Function) Needs(env *config.Env) []snowflake.Grant {
	var needs []snowflake.Grant
	add := func(grant snowflake.Grant) {
		if !slices.Contains(needs, grant) {
			needs = append(needs, grant)
		}
	}
	use := func(on string, name sqltext.Name) { add(snowflake.Grant{Privilege: "USAGE", On: on, Name: name}) }

	use("WAREHOUSE", sqltext.Name{Object: env.Warehouse(f.Name)})
	grants := f.Grants(env)
	if f.Trials != nil {
		grants = append(grants, scratchGrants(env.ScratchSchema(f.Name), grants)...)
	}
	for _, grant := range grants {
		if grant.On == "DATABASE" {
			grant.Name = sqltext.Name{DB: cmp.Or(grant.Name.DB, grant.Name.Object)}
		}
		if grant.Privilege != "" && grant.Name.Schema != "" {
			use("DATABASE", sqltext.Name{DB: grant.Name.DB})
			use("SCHEMA", grant.Name.With(""))
		}
		if grant.On == "STAGE" {
			// The documentation disagrees with itself on whether COPY needs this.
			integration := env.Integration()
			if grant.Name == env.Snowflake.Stage {
				integration = env.StageIntegration()
			}
			use("INTEGRATION", sqltext.Name{Object: integration})
		}
		add(grant)
	}
	return needs
}
