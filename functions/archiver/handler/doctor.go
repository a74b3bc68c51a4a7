package handler

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func probes(ctx context.Context, run *job.Run, session *snowflake.Session) []job.Finding {
	return append(probeEdition(ctx, run.Env, session), probeRowPolicies(ctx, run.Env, session)...)
}

// probeEdition goes by a view that Standard Edition leaves empty, since only an
// organisation's administrator can ask for the edition itself.
func probeEdition(ctx context.Context, env *config.Env, session *snowflake.Session) (findings []job.Finding) {
	hasRows := func(view sqltext.Name) (bool, error) {
		table, err := session.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s LIMIT 1", view))
		return len(table.Rows) > 0, err
	}
	for _, view := range env.Archive.Views {
		if !view.Enterprise || view.Witness == "" {
			continue
		}
		link := "edition, for " + view.Name.Display()
		filled, err := hasRows(view.From)
		lacking := snowflake.NotFound(err)
		if err == nil && !filled {
			lacking, err = hasRows(view.From.With(view.Witness))
		}
		if lacking {
			findings = append(findings, job.Finding{
				Link: link, Status: job.LinkWarn, Detail: "the view is missing or empty, as it is on Standard Edition",
				Fix: fmt.Sprintf("move to Enterprise Edition, or add %s to archive.skip", view.Name.Display()),
			})
		} else {
			findings = append(findings, job.Tried(link, err, "mend the failures above"))
		}
	}
	return findings
}

// probeRowPolicies is the archiver's work because its role can read every
// policy's references, and the checker's can read none.
func probeRowPolicies(ctx context.Context, env *config.Env, session *snowflake.Session) (findings []job.Finding) {
	if len(env.Checks) == 0 {
		return nil
	}
	const link = "row access policies"
	checker := env.Role(config.Checker).Display()
	err := session.Each(ctx, func(row snowflake.Row) error {
		ident := func(column string) sqltext.Ident { return sqltext.Ident(row.Text(column)) }
		table := sqltext.Name{DB: ident("REF_DATABASE_NAME"), Schema: ident("REF_SCHEMA_NAME"), Object: ident("REF_ENTITY_NAME")}
		if slices.ContainsFunc(env.Checks, func(check config.Check) bool { return check.Covers(table) }) {
			findings = append(findings, job.Finding{
				Link: "row access policy on " + table.Display(), Status: job.LinkWarn,
				Detail: fmt.Sprintf("checks see only the rows that %s shows to %s, and can pass on none", ident("POLICY_NAME").Display(), checker),
				Fix:    fmt.Sprintf("have the policy admit IS_ROLE_IN_SESSION(%s)", sqltext.Literal(checker)),
			})
		}
		return nil
	}, sqltext.Fill(`
		SELECT DISTINCT REF_DATABASE_NAME, REF_SCHEMA_NAME, REF_ENTITY_NAME, POLICY_NAME
		FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES
		WHERE POLICY_KIND = 'ROW_ACCESS_POLICY'
		ORDER BY 1, 2, 3`, nil))
	switch {
	case err != nil:
		return []job.Finding{{
			Link: link, Status: job.LinkWarn, Detail: "could not tell whether any hides rows from the checks: " + err.Error(),
			Fix: fmt.Sprintf("GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE %s;", env.Role(config.Archiver)),
		}}
	case len(findings) == 0:
		return []job.Finding{{Link: link, Status: job.LinkOK}}
	default:
		return findings
	}
}
