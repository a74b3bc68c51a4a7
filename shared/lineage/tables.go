package lineage

import (
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// The archived views that edges come from.
const (
	accessHistory      sqltext.Ident = "ACCESS_HISTORY"
	objectDependencies sqltext.Ident = "OBJECT_DEPENDENCIES"
)

func hasEdges(view config.View) bool {
	return view.Name == accessHistory || view.Name == objectDependencies
}

// edgeKey lists the columns that identify an edge.
const edgeKey = "SOURCE_NAME, SOURCE_COLUMN, SOURCE_DOMAIN, TARGET_NAME, TARGET_COLUMN, TARGET_DOMAIN, KIND"

// tables names lineage's own tables.
type tables struct {
	schema, edges, edgeDays, dependencies, reads, nameUses, changes, unknowns, progress sqltext.Name
}

func tablesOf(env *config.Env) tables {
	own := env.Schema("LINEAGE")
	return tables{
		schema: own, edges: own.With("EDGES"), edgeDays: own.With("EDGE_DAYS"), dependencies: own.With("DEPENDENCIES"),
		reads: own.With("READS"), nameUses: own.With("NAMES"), changes: own.With("CHANGES"),
		unknowns: own.With("UNKNOWNS"), progress: own.With("PROGRESS"),
	}
}

// Grants lists what the role that derives edges needs, beyond owning the archive.
func Grants(env *config.Env) []snowflake.Grant {
	return []snowflake.Grant{{Privilege: "CREATE TABLE", On: "SCHEMA", Name: tablesOf(env).schema}}
}

// ExplainerGrants lists what the checker needs for Explainer. The tables do not
// exist at setup, so their owner grants SELECT when it makes them.
func ExplainerGrants(env *config.Env) []snowflake.Grant {
	return []snowflake.Grant{{Privilege: "USAGE", On: "SCHEMA", Name: tablesOf(env).schema}}
}

func migrations(env *config.Env) snowflake.Migrations {
	t := tablesOf(env)
	parts := sqltext.Parts{
		"edge": "SOURCE_NAME VARCHAR, SOURCE_COLUMN VARCHAR, SOURCE_DOMAIN VARCHAR, " +
			"TARGET_NAME VARCHAR, TARGET_COLUMN VARCHAR, TARGET_DOMAIN VARCHAR, KIND VARCHAR",
		"sighting": "IS_DIRECT BOOLEAN, IS_BASE BOOLEAN, FIRST_SEEN TIMESTAMP_LTZ, LAST_SEEN TIMESTAMP_LTZ, QUERY_ID VARCHAR",
	}
	create := func(table sqltext.Name, columns string) string {
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, sqltext.Fill(columns, parts))
	}
	share := func(table sqltext.Name) string {
		return snowflake.Grant{Privilege: "SELECT", On: "TABLE", Name: table}.To(env.Role(config.Checker))
	}
	return snowflake.Migrations{Schema: t.schema, Component: "lineage", Steps: [][]string{{
		create(t.edges, "{edge}, {sighting}"),
		create(t.edgeDays, "{edge}, SEEN_ON DATE, {sighting}"),
		create(t.reads, "OBJECT_NAME VARCHAR, COLUMN_NAME VARCHAR, USER_NAME VARCHAR, SEEN_ON DATE, {sighting}"),
		create(t.dependencies, `
			SOURCE_NAME VARCHAR, SOURCE_DOMAIN VARCHAR, SOURCE_ID VARCHAR,
			TARGET_NAME VARCHAR, TARGET_DOMAIN VARCHAR, TARGET_ID VARCHAR,
			DEPENDENCY_TYPE VARCHAR, VALID_FROM TIMESTAMP_LTZ, VALID_TO TIMESTAMP_LTZ`),
		create(t.unknowns, "QUERY_ID VARCHAR, QUERY_START_TIME TIMESTAMP_LTZ, REASON VARCHAR"),
		create(t.progress, `
			TABLE_NAME VARCHAR, STEP NUMBER(38,0), AFTER_BATCH NUMBER(38,0), THROUGH_BATCH NUMBER(38,0),
			PART NUMBER(38,0), PARTS NUMBER(38,0), ROWS_READ NUMBER(38,0), RUN_AT TIMESTAMP_LTZ`),
		share(t.edges), share(t.dependencies),
	}, {
		create(t.nameUses, `
			DOMAIN VARCHAR, OBJECT_ID VARCHAR, COLUMN_ID VARCHAR, OBJECT_NAME VARCHAR, COLUMN_NAME VARCHAR,
			SEEN_ON DATE, FIRST_SEEN TIMESTAMP_LTZ, LAST_SEEN TIMESTAMP_LTZ`),
		t.rewindSQL(env),
		create(t.changes, "KIND VARCHAR, DOMAIN VARCHAR, OBJECT_NAME VARCHAR, DETAIL VARCHAR, SEEN TIMESTAMP_LTZ, QUERY_ID VARCHAR"),
		t.addChangesSQL(t.changesInEdgesSQL()),
	}}}
}

// rewindSQL adds a step that leads back to the beginning, so that all of ACCESS_HISTORY is derived again.
func (t tables) rewindSQL(env *config.Env) string {
	dependencies, _ := env.Archive.View(objectDependencies)
	return sqltext.Fill(`
		INSERT INTO {progress} (TABLE_NAME, STEP, AFTER_BATCH, THROUGH_BATCH, PART, PARTS, ROWS_READ, RUN_AT)
		SELECT TABLE_NAME, MAX(STEP) + 1, {beginning}, {beginning}, 1, 1, 0, CURRENT_TIMESTAMP()
		FROM {progress}
		WHERE TABLE_NAME <> {dependencies}
		GROUP BY TABLE_NAME`, sqltext.Parts{
		"progress": t.progress, "beginning": ledger.Beginning, "dependencies": sqltext.Literal(dependencies.Table.Display()),
	})
}
