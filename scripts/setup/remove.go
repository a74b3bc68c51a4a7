package setup

import (
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Remove writes the SQL that uninstalls an environment and keeps its data.
//
// The roles stay, with no user and nothing beyond their own tables. Dropping a
// role would revoke the grants on the tables that it owns, and shut people
// out; keeping it also lets Install carry on where firn left off.
func Remove(env *config.Env, functions []job.Function, others []*config.Env) Script {
	users := Part{Role: "USERADMIN", Purpose: "The service users"}
	grants := Part{Role: "SECURITYADMIN", Purpose: "What the functions' roles could read"}
	account := Part{Role: "ACCOUNTADMIN", Purpose: "The stage, the integration, the warehouse, and access to the SNOWFLAKE database"}
	for _, function := range functions {
		role := env.Role(function.Name)
		users.add("DROP USER IF EXISTS %s", role)
		for _, grant := range function.Needs(env) {
			switch {
			case grant.On == "ROLE" || grant.Privilege == "SELECT":
				grants.add("%s", revoke(grant, role))
			case grant.Privilege == "" || grant.On == "ACCOUNT":
				account.add("%s", revoke(grant, role))
			}
		}
	}

	if stage := env.Snowflake.Stage; stage.With("") == env.Schema(config.LoadsSchema) {
		account.add("DROP STAGE IF EXISTS %s", stage)
	} else {
		account.note("The stage %s stays, since firn may not have made it.", stage.Display())
	}
	account.add("DROP STAGE IF EXISTS %s", env.UnloadStage())
	account.add("DROP STAGE IF EXISTS %s", env.EvidenceStage())
	for _, load := range env.DirectLoads() {
		account.add("DROP STAGE IF EXISTS %s", env.FolderStage(load))
	}
	account.add("DROP INTEGRATION IF EXISTS %s", env.Integration())
	account.add("DROP INTEGRATION IF EXISTS %s", env.StageIntegration())
	for _, warehouse := range env.Warehouses() {
		shared := slices.ContainsFunc(others, func(other *config.Env) bool {
			return env.SharesSnowflake(other) && slices.Contains(other.Warehouses(), warehouse)
		})
		if isOurs(warehouse) && !shared {
			account.add("DROP WAREHOUSE IF EXISTS %s", warehouse)
		} else {
			account.note("The warehouse %s stays, since others may use it.", warehouse.Display())
		}
	}
	account.add("DROP RESOURCE MONITOR IF EXISTS %s", env.Monitor())
	account.note("Every table stays, with the role that owns it. %s can still read them, given a warehouse.", env.OperatorRole().Display())
	if env.UsesNativeEngine() {
		account.note("Attached DMFs stay too. To detach them, deploy without the native checks and run `firn check` before this.")
	}
	return slices.DeleteFunc(Script{users, grants, account}, func(part Part) bool { return len(part.Statements) == 0 })
}

func revoke(grant snowflake.Grant, role sqltext.Ident) string {
	what := strings.TrimSuffix(strings.TrimPrefix(grant.To(role), "GRANT "), " TO ROLE "+role.String())
	return "REVOKE " + what + " FROM ROLE " + role.String()
}

// isOurs tells a warehouse that was made for firn from one that it borrows.
func isOurs(warehouse sqltext.Ident) bool { return strings.HasPrefix(string(warehouse), "FIRN_") }
