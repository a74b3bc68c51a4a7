package handler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/quality"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func probes(ctx context.Context, run *job.Run, session *snowflake.Session) (findings []job.Finding) {
	env := run.Env
	reader := env.Quality.Role
	advice := "check the name; if it is right, "
	if reader == "" {
		reader, advice = env.Role(config.Checker), advice+"set quality.role to a role that can read it and run `firn setup` again, or "
	}
	tables, err := quality.Tables(ctx, session, env)
	if err != nil {
		return []job.Finding{job.Tried("checked tables", err, "mend the failures above")}
	}
	for _, check := range env.Checks {
		if !slices.ContainsFunc(tables, check.Covers) {
			findings = append(findings, job.Tried("read "+check.Table.Display(), errors.New("it matches no table that the checker can see"),
				"%sgrant %s USAGE on the database and schema, and SELECT on the tables", advice, reader.Display()))
		}
	}
	for _, table := range tables {
		_, err := session.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s LIMIT 0", table))
		grants := sqltext.Fill("GRANT USAGE ON DATABASE {database} TO ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO ROLE {role}; "+
			"GRANT SELECT ON TABLE {table} TO ROLE {role};",
			sqltext.Parts{"database": table.DB, "schema": table.With(""), "table": table, "role": reader})
		findings = append(findings, job.Tried("read "+table.Display(), err, "%srun: %s", advice, grants))
	}
	if env.UsesNativeEngine() {
		findings = append(findings, job.Tried("edition, for DMFs", callDMF(ctx, env, session), "DMFs need Enterprise Edition: use `engine: sql`, which runs on any"))
	}
	return findings
}

func callDMF(ctx context.Context, env *config.Env, session *snowflake.Session) error {
	table := env.Schema("QUALITY").With("_DOCTOR")
	_, err := session.Exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s (PROBE VARCHAR)", table))
	if err == nil {
		_, err = session.Query(ctx, fmt.Sprintf("SELECT SNOWFLAKE.CORE.NULL_COUNT(SELECT PROBE FROM %s)", table))
	}
	return err
}
