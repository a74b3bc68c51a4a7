package setup

import (
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Install writes the SQL that gives the functions all they need. It replaces
// nothing, and leaves a database, or a warehouse of somebody else's, as it is.
func Install(env *config.Env, functions []job.Function) Script {
	return Script{
		containers(env, functions), identities(env, functions), access(env, functions),
		people(env, functions), ledger(env), accountWide(env, functions),
	}
}

func containers(env *config.Env, functions []job.Function) Part {
	part := Part{Role: "SYSADMIN", Purpose: "The database, its schemas and the warehouse"}
	schemas := []sqltext.Name{env.Schema(env.Snowflake.Schema), env.Snowflake.Stage.With("")}
	for _, function := range functions {
		schemas = append(schemas, writtenSchemas(env, function)...)
	}
	for _, schema := range schemas {
		// An account's default collation could make two keys, or two files' names, compare as one.
		part.add("CREATE DATABASE IF NOT EXISTS %s DEFAULT_DDL_COLLATION = ''", schema.DB)
		part.add("CREATE SCHEMA IF NOT EXISTS %s DEFAULT_DDL_COLLATION = ''", schema)
	}
	for _, function := range functions {
		// Nothing that the doctor drops is kept for Time Travel or Fail-safe.
		part.add("CREATE TRANSIENT SCHEMA IF NOT EXISTS %s DATA_RETENTION_TIME_IN_DAYS = 0 DEFAULT_DDL_COLLATION = ''",
			env.ScratchSchema(function.Name))
	}
	for _, warehouse := range env.Warehouses() {
		// The second generation is now the default, and costs more for each second.
		idle := env.AutoSuspend(warehouse)
		part.add("CREATE WAREHOUSE IF NOT EXISTS %s WAREHOUSE_SIZE = XSMALL GENERATION = '1' AUTO_SUSPEND = %d AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE",
			warehouse, idle)
		if idle > 1 && isOurs(warehouse) { // it may have been made before the stream was added
			part.add("ALTER WAREHOUSE %s SET AUTO_SUSPEND = %d", warehouse, idle)
		}
	}
	return part
}

func identities(env *config.Env, functions []job.Function) Part {
	part := Part{Role: "USERADMIN", Purpose: "A role and a service user for each function, and two roles for people"}
	auth := env.Snowflake.Auth
	for _, function := range functions {
		name, userType := env.Role(function.Name), "SERVICE"
		if auth.Method == config.AuthPassword {
			userType = "LEGACY_SERVICE" // the only kind of service user that can have one
		}
		part.add("CREATE ROLE IF NOT EXISTS %s", name)
		part.add("CREATE USER IF NOT EXISTS %s TYPE = %s", name, userType)
		part.add("ALTER USER %s SET TYPE = %s DEFAULT_ROLE = %s DEFAULT_WAREHOUSE = %s DEFAULT_SECONDARY_ROLES = ()",
			name, userType, name, env.Warehouse(function.Name))

		switch secret := env.Secret(function.Name); {
		case auth.Method == config.AuthWorkloadIdentity:
			part.add("ALTER USER %s SET WORKLOAD_IDENTITY = (TYPE = AWS ARN = %s)", name, sqltext.Literal(env.ARN("iam", "role/"+env.FunctionName(function.Name))))
		case auth.Method == config.AuthKeyPair && auth.PublicKeys[function.Name] != "":
			part.add("ALTER USER %s SET RSA_PUBLIC_KEY = %s", name, sqltext.Literal(auth.PublicKeys[function.Name]))
		case auth.Method == config.AuthKeyPair:
			part.note("Give %s a public key (or list it in snowflake.auth.public_keys), and keep the private key in the secret %s.", name.Display(), secret)
		default:
			part.note("Give %s a %s yourself, and keep it in the secret %s.", name.Display(), auth.Method, secret)
		}
	}
	switch auth.Method {
	case config.AuthPassword:
		part.note("Snowflake is withdrawing passwords for service users. If it refuses LEGACY_SERVICE, choose another snowflake.auth.")
	case config.AuthToken:
		part.note("By default a service user's token needs a network policy on the user, and ROLE_RESTRICTION set to its role.")
	}
	part.add("CREATE ROLE IF NOT EXISTS %s", env.AuditorRole())
	part.add("CREATE ROLE IF NOT EXISTS %s", env.OperatorRole())
	return part
}

func access(env *config.Env, functions []job.Function) Part {
	part := Part{Role: "SECURITYADMIN", Purpose: "What each function may do"}
	for _, function := range functions {
		role := env.Role(function.Name)
		part.add("GRANT ROLE %s TO USER %s", role, role)
		part.add("GRANT ROLE %s TO ROLE SYSADMIN", role)
		for _, grant := range function.Needs(env) {
			if !needsAccountAdmin(grant) {
				part.add("%s", grant.To(role))
			}
		}
	}
	return part
}

func accountWide(env *config.Env, functions []job.Function) Part {
	part := Part{Role: "ACCOUNTADMIN", Purpose: "The storage integration, the stage, and access to the SNOWFLAKE database"}
	integration, url := env.Integration(), sqltext.Literal(env.StageURL())
	trust := "STORAGE_AWS_ROLE_ARN = " + sqltext.Literal(env.ARN("iam", "role/"+env.StageReader())) +
		" STORAGE_AWS_EXTERNAL_ID = " + sqltext.Literal(env.ExternalID())
	locations := url
	if env.Seals() {
		locations += ", " + sqltext.Literal(env.UnloadURL()) + ", " + sqltext.Literal(env.EvidenceURL())
	}
	for _, load := range env.DirectLoads() {
		locations += ", " + sqltext.Literal(env.FolderURL(load))
	}
	part.add("CREATE STORAGE INTEGRATION IF NOT EXISTS %s TYPE = EXTERNAL_STAGE STORAGE_PROVIDER = '%s' %s ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = (%s)",
		integration, env.StorageProvider(), trust, locations)
	part.add("ALTER STORAGE INTEGRATION %s SET %s ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = (%s)", integration, trust, locations)
	part.trustGoogle(env)
	part.addStage(env.Snowflake.Stage, env.StageLocation(), env.StageIntegration())
	if env.Seals() {
		part.addStage(env.UnloadStage(), env.UnloadURL(), integration)
		part.addStage(env.EvidenceStage(), env.EvidenceURL(), integration)
	}
	for _, load := range env.DirectLoads() {
		part.addStage(env.FolderStage(load), env.FolderURL(load), integration)
	}
	if quota := env.Snowflake.MonthlyCredits; quota > 0 {
		part.add("CREATE RESOURCE MONITOR IF NOT EXISTS %s WITH CREDIT_QUOTA = %d TRIGGERS ON %d PERCENT DO NOTIFY ON 100 PERCENT DO SUSPEND",
			env.Monitor(), quota, job.WarnAtPercent)
		part.add("ALTER RESOURCE MONITOR %s SET CREDIT_QUOTA = %d", env.Monitor(), quota)
		for _, warehouse := range env.Warehouses() {
			part.add("ALTER WAREHOUSE %s SET RESOURCE_MONITOR = %s", warehouse, env.Monitor())
		}
	}
	for _, function := range functions {
		for _, grant := range function.Needs(env) {
			if needsAccountAdmin(grant) {
				part.add("%s", grant.To(env.Role(function.Name)))
			}
		}
	}
	return part
}

func (p *Part) addStage(name sqltext.Name, url string, integration sqltext.Ident) {
	p.add("CREATE STAGE IF NOT EXISTS %s URL = %s STORAGE_INTEGRATION = %s", name, sqltext.Literal(url), integration)
}

func needsAccountAdmin(grant snowflake.Grant) bool {
	return slices.Contains([]string{"ACCOUNT", "INTEGRATION", "STAGE", "DATABASE ROLE", "APPLICATION ROLE", "RESOURCE MONITOR"}, grant.On)
}

// writtenSchemas lists the schemas in which a function keeps its tables.
func writtenSchemas(env *config.Env, function job.Function) []sqltext.Name {
	var schemas []sqltext.Name
	for _, grant := range function.Needs(env) {
		if grant.Privilege == "CREATE TABLE" && grant.Name != env.ScratchSchema(function.Name) {
			schemas = append(schemas, grant.Name)
		}
	}
	return schemas
}
