package archive

import (
	"slices"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Grants lists what the archiver's role needs.
func Grants(env *config.Env) []snowflake.Grant {
	grants := []snowflake.Grant{createTables(ledger.Of(env).Schema())}
	for _, view := range env.Archive.Views {
		for _, grant := range append(toRead(view), createTables(view.Table.With(""))) {
			if grant != importedPrivileges && !slices.Contains(grants, grant) {
				grants = append(grants, grant)
			}
		}
	}
	return append(grants, evidence.Grants(env)...)
}

// importedPrivileges opens all of the SNOWFLAKE database, which is more than the archiver needs.
// It is suggested for the views that no viewer role is documented to cover, and never granted by setup.
var importedPrivileges = snowflake.Grant{Privilege: "IMPORTED PRIVILEGES", On: "DATABASE", Name: sqltext.Name{DB: config.SharedDatabase}}

func createTables(schema sqltext.Name) snowflake.Grant {
	return snowflake.Grant{Privilege: "CREATE TABLE", On: "SCHEMA", Name: schema}
}

// toRead lists the grants that let a role read a view. The SNOWFLAKE database is
// shared, so it can be opened only through its database roles.
func toRead(view config.View) []snowflake.Grant {
	const shared = config.SharedDatabase
	if view.From.DB != shared {
		return []snowflake.Grant{
			{Privilege: "USAGE", On: "DATABASE", Name: sqltext.Name{DB: view.From.DB}},
			{Privilege: "USAGE", On: "SCHEMA", Name: view.From.With("")},
			{Privilege: "SELECT", On: "TABLE", Name: view.From},
		}
	}
	roles := []sqltext.Ident{view.Role}
	switch {
	case view.From.Schema == "ORGANIZATION_USAGE" && !strings.HasPrefix(string(view.Role), "ORGANIZATION_"):
		roles = []sqltext.Ident{"ORGANIZATION_USAGE_VIEWER"}
	case view.Role == "" && view.Documented:
		return []snowflake.Grant{importedPrivileges}
	case view.Role == "":
		roles = []sqltext.Ident{"OBJECT_VIEWER", "USAGE_VIEWER", "GOVERNANCE_VIEWER", "SECURITY_VIEWER"}
	}
	var grants []snowflake.Grant
	for _, role := range roles {
		grants = append(grants, snowflake.Grant{On: "DATABASE ROLE", Name: sqltext.Name{DB: shared, Object: role}})
	}
	return grants
}
