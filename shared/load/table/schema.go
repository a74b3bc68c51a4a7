package table

import (
	"slices"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// ownTables names the loader's bookkeeping.
type ownTables struct {
	ledger, quarantine, deletions, erased, fence sqltext.Name
}

func tablesOf(env *config.Env) ownTables {
	schema := env.Schema(config.LoadsSchema)
	return ownTables{schema.With("FILES"), schema.With("QUARANTINE"), schema.With("DELETIONS"), schema.With("ERASED"), schema.With("_FENCE")}
}

// CreateLedger makes the first version of the ledger. Setup runs it too, so that it can let the auditor read that table alone.
func CreateLedger(env *config.Env) string {
	return sqltext.Fill(`
		CREATE TABLE IF NOT EXISTS {ledger} (
		  FILE VARCHAR, SHA256 VARCHAR, VERSION_ID VARCHAR, ETAG VARCHAR, BYTES NUMBER(38,0),
		  RECORDS NUMBER(38,0), QUARANTINED NUMBER(38,0), UNMAPPED NUMBER(38,0),
		  LOAD_NAME VARCHAR, BATCH VARCHAR, LOADED_AT TIMESTAMP_LTZ, BUCKET VARCHAR
		) COMMENT = 'Every file that firn has loaded. A file that is named here is not loaded again.'`,
		sqltext.Parts{"ledger": tablesOf(env).ledger})
}

// Migrations is the history of the ledger, the quarantine, the deletions, the erased records and the fence.
func Migrations(env *config.Env) snowflake.Migrations {
	own := tablesOf(env)
	names := sqltext.Parts{
		"quarantine": own.quarantine, "fence": own.fence, "ledger": own.ledger, "deletions": own.deletions, "erased": own.erased,
	}
	return snowflake.Migrations{Schema: env.Schema(config.LoadsSchema), Component: "loader", Steps: [][]string{{
		CreateLedger(env),
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {quarantine} (
			  FILE VARCHAR, LINE NUMBER(38,0), REASON VARCHAR, RAW VARCHAR,
			  LOAD_NAME VARCHAR, QUARANTINED_AT TIMESTAMP_LTZ, WHOLE_FILE BOOLEAN,
			  ID VARCHAR, VERSION_ID VARCHAR, ETAG VARCHAR, BYTES NUMBER(38,0), BYTE_OFFSET NUMBER(38,0), CONTEXT VARCHAR
			) COMMENT = 'Records and files that firn could not load. firn replay tries them again.'`, names),
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {fence} (BATCH VARCHAR)
			COMMENT = 'Each transaction of the loader updates this first, and so waits for the one before.'`, names),
		sqltext.Fill(`INSERT INTO {fence} (BATCH) SELECT '' WHERE NOT EXISTS (SELECT 1 FROM {fence})`, names),
	}, {
		sqltext.Fill(`
			ALTER TABLE {ledger} ADD COLUMN
			  IF NOT EXISTS RELOADED_AT TIMESTAMP_LTZ, IF NOT EXISTS RETRACTED_AT TIMESTAMP_LTZ, IF NOT EXISTS RETRACTED_FOLDER VARCHAR`, names),
	}, {
		sqltext.Fill(`ALTER TABLE {ledger} ADD COLUMN IF NOT EXISTS UPLOADED_AT TIMESTAMP_LTZ`, names),
		sqltext.Fill(`ALTER TABLE {quarantine} ADD COLUMN IF NOT EXISTS UPLOADED_AT TIMESTAMP_LTZ`, names),
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {deletions} (
			  TABLE_NAME VARCHAR COLLATE '', LOAD_TABLE VARCHAR COLLATE '', FIELDS VARIANT,
			  FILE VARCHAR COLLATE '', LINE NUMBER(38,0), UPLOADED_AT TIMESTAMP_LTZ
			) COMMENT = 'The keys that merges have deleted, so that an older change does not bring a row back.'`, names),
		sqltext.Fill(`
			CREATE TABLE IF NOT EXISTS {erased} (
			  ERASURE_ID VARCHAR, CONTENT VARCHAR COLLATE '', LINE NUMBER(38,0), PLACE NUMBER(38,0)
			) COMMENT = 'The records that firn erase has deleted, by their places in their files, so that they do not load again.'`, names),
	}}}
}

// Grants lists what the loader's role needs. It owns the tables that it creates.
func Grants(env *config.Env) []snowflake.Grant {
	var grants []snowflake.Grant
	need := func(privilege, on string, name sqltext.Name) {
		if grant := (snowflake.Grant{Privilege: privilege, On: on, Name: name}); !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	use := func(object sqltext.Name) {
		need("USAGE", "DATABASE", sqltext.Name{DB: object.DB})
		need("USAGE", "SCHEMA", object.With(""))
	}
	written := []sqltext.Name{tablesOf(env).ledger}
	for _, load := range env.Loads {
		written = append(written, load.Table.Name)
	}
	for _, table := range written {
		use(table)
		need("CREATE TABLE", "SCHEMA", table.With(""))
	}
	use(env.Snowflake.Stage)
	need("USAGE", "STAGE", env.Snowflake.Stage)
	for _, load := range env.DirectLoads() {
		need("USAGE", "STAGE", env.FolderStage(load))
		if load.Format == config.Parquet {
			need("CREATE FILE FORMAT", "SCHEMA", env.Schema(config.LoadsSchema))
		}
	}
	return grants
}
