package setup

import (
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// people says what the two roles for people may read. The auditor gets the schemas that hold no event data.
// The operator gets the auditor's role, and the schemas that the loader writes to.
func people(env *config.Env, functions []job.Function) Part {
	part := Part{Role: "SECURITYADMIN", Purpose: "What people may read"}
	auditor, operator := env.AuditorRole(), env.OperatorRole()
	part.add("GRANT ROLE %s TO ROLE SYSADMIN", auditor)
	part.add("GRANT ROLE %s TO ROLE SYSADMIN", operator)
	part.add("GRANT ROLE %s TO ROLE %s", auditor, operator)
	part.add("GRANT USAGE ON WAREHOUSE %s TO ROLE %s", env.Snowflake.Warehouse, auditor)
	// This also closes the schema of a load that has left the configuration.
	part.add("REVOKE USAGE ON ALL SCHEMAS IN DATABASE %s FROM ROLE %s", env.Snowflake.DB, auditor)

	var records, events []sqltext.Name
	for _, function := range functions {
		if function.Name == config.Loader {
			events = writtenSchemas(env, function)
		} else {
			records = append(records, writtenSchemas(env, function)...)
		}
	}
	for _, schema := range records {
		reader := auditor
		if slices.Contains(events, schema) {
			reader = operator
			part.revokeRead(env, schema, auditor)
			part.note("A load writes to %s, so the auditor can read nothing there. Give the load another schema.", schema.Display())
		}
		part.grantRead(env, schema, reader)
		if schema.DB != env.Snowflake.DB {
			part.note("%s is outside firn's database: run this again once the archiver has made its tables, for people to read them.",
				schema.Display())
		}
	}
	for _, schema := range events {
		part.shareEvents(env, schema)
	}
	part.note("Let a person read the archive, lineage, check results and ledgers with: GRANT ROLE %s TO USER name;", auditor.Display())
	part.note("Let a person read the loaded tables and quarantine as well with: GRANT ROLE %s TO USER name;", operator.Display())
	return part
}

func (p *Part) shareEvents(env *config.Env, schema sqltext.Name) {
	if schema.DB != env.Snowflake.DB {
		p.note("%s is outside firn's database: grant %s SELECT on the tables that are loaded there yourself.",
			schema.Display(), env.OperatorRole().Display())
		return
	}
	p.revokeRead(env, schema, env.AuditorRole())
	p.grantRead(env, schema, env.OperatorRole())
	if schema == env.Schema(config.LoadsSchema) {
		p.grantUsage(schema, env.AuditorRole()) // for the ledger
		return
	}
	for _, reader := range env.Snowflake.Readers {
		p.grantRead(env, schema, reader)
	}
}

// ledger shares the one table of the loader that the auditor may read. A future grant would take in quarantine too,
// and a grant on one table needs the table, so the loader's role makes it here rather than on its first run.
func ledger(env *config.Env) Part {
	part := Part{Role: env.Role(config.Loader).Display(), Purpose: "The ledger of loaded files, which the auditor may read"}
	part.add("%s", table.CreateLedger(env))
	read := snowflake.Grant{Privilege: "SELECT", On: "TABLE", Name: env.Schema(config.LoadsSchema).With("FILES")}
	part.add("%s", read.To(env.AuditorRole()))
	return part
}

func (p *Part) grantUsage(schema sqltext.Name, role sqltext.Ident) {
	p.add("GRANT USAGE ON DATABASE %s TO ROLE %s", schema.DB, role)
	p.add("GRANT USAGE ON SCHEMA %s TO ROLE %s", schema, role)
}

func (p *Part) grantRead(env *config.Env, schema sqltext.Name, role sqltext.Ident) {
	p.grantUsage(schema, role)
	for _, objects := range readable(env, schema) {
		p.add("GRANT SELECT ON %s IN SCHEMA %s TO ROLE %s", objects, schema, role)
	}
}

func (p *Part) revokeRead(env *config.Env, schema sqltext.Name, role sqltext.Ident) {
	for _, objects := range readable(env, schema) {
		p.add("REVOKE SELECT ON %s IN SCHEMA %s FROM ROLE %s", objects, schema, role)
	}
}

// readable lists what a grant to read a schema covers. The future objects come first, so that a table which is made
// meanwhile is not missed. A future grant on a schema switches off those of its database, so none is made in a
// database that is not firn's.
func readable(env *config.Env, schema sqltext.Name) []string {
	if schema.DB != env.Snowflake.DB {
		return []string{"ALL TABLES"}
	}
	return []string{"FUTURE TABLES", "FUTURE VIEWS", "ALL TABLES", "ALL VIEWS"}
}
