package handler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// probeTime is how long the doctor waits for a view. Some take minutes however little is asked of them.
const probeTime = 3 * time.Minute

func probes(ctx context.Context, run *job.Run, _ *snowflake.Session) (findings []job.Finding) {
	sessions := snowflake.Pool{Connect: run.Connect} // a probe that is given up takes its session with it
	for _, probe := range []func(context.Context, *job.Run, *snowflake.Session) []job.Finding{probeEdition, probeSight, probeRowPolicies} {
		err := sessions.With(ctx, func(session *snowflake.Session) error {
			ctx, cancel := context.WithTimeout(ctx, probeTime)
			defer cancel()
			findings = append(findings, probe(ctx, run, session)...)
			return nil
		})
		if err != nil {
			return append(findings, job.Tried("sign-in", err, "try again"))
		}
	}
	return findings
}

// undecided reports a probe that got no answer in time, or failed.
func undecided(ctx context.Context, link string, err error) job.Finding {
	if ctx.Err() != nil {
		return job.Finding{Link: link, Status: job.LinkWarn, Detail: "Snowflake gave no answer in time", Fix: "try again later"}
	}
	return job.Tried(link, err, "mend the failures above")
}

// probeEdition goes by a view that Standard Edition leaves empty, since only an
// organisation's administrator can ask for the edition itself.
func probeEdition(ctx context.Context, run *job.Run, session *snowflake.Session) (findings []job.Finding) {
	for _, view := range run.Env.Archive.Views {
		if view.Witness == "" {
			continue
		}
		link := "edition, for " + view.Name.Display()
		filled, err := archive.HasRecentRows(ctx, session, view.From, view.Time, run.Now())
		lacking := snowflake.NotFound(err)
		if err == nil && !filled {
			lacking, err = archive.WitnessIsBusy(ctx, session, view, run.Now())
		}
		switch {
		case lacking:
			findings = append(findings, job.Finding{
				Link: link, Status: job.LinkWarn, Detail: "the view is missing or empty, as it is on Standard Edition",
				Fix: fmt.Sprintf("move to Enterprise Edition, or add %s to archive.skip", view.Name.Display()),
			})
		case err != nil:
			findings = append(findings, undecided(ctx, link, err))
		default:
			findings = append(findings, job.Finding{Link: link, Status: job.LinkOK})
		}
	}
	return findings
}

// probeSight tests a claim on the pages of some views, that they show only objects on which the role has a
// privilege. If so, SCHEMATA shows the archiver firn's own schemas and no others, and those archives are nearly empty.
func probeSight(ctx context.Context, run *job.Run, session *snowflake.Session) []job.Finding {
	const link = "objects outside firn's database"
	view, archived := run.Env.Archive.View("SCHEMATA")
	if !archived {
		return nil
	}
	var own, others int64
	err := session.Each(ctx, func(row snowflake.Row) error {
		own = row.Int("OWN")
		others = row.Int("OTHERS")
		return nil
	}, sqltext.Fill(`
		SELECT COUNT_IF(CATALOG_NAME IN ({granted})) AS OWN, COUNT_IF(CATALOG_NAME NOT IN ({granted}, 'SNOWFLAKE')) AS OTHERS
		FROM {schemata}`, sqltext.Parts{
		"schemata": view.From,
		"granted":  sqltext.Literal(string(run.Env.Snowflake.DB)) + ", " + sqltext.Literal(string(view.Table.DB)),
	}))
	switch {
	case err != nil:
		return []job.Finding{undecided(ctx, link, err)}
	case others > 0:
		return []job.Finding{{Link: link, Status: job.LinkOK}}
	case own == 0:
		return nil // the view trails by hours, so a new account's says nothing yet
	}
	role := run.Env.Role(config.Archiver)
	return []job.Finding{{
		Link: link, Status: job.LinkWarn,
		Detail: fmt.Sprintf("SCHEMATA shows %s only firn's own schemas. If the account has others, the archives of SCHEMATA, STAGES, "+
			"FUNCTIONS, TAGS, TAG_REFERENCES, MASKING_POLICIES and COPY_HISTORY may lack their objects", role.Display()),
		Fix: fmt.Sprintf("if ACCOUNTADMIN sees more there, try GRANT IMPORTED PRIVILEGES ON DATABASE SNOWFLAKE TO ROLE %s; "+
			"or grant the role USAGE on the other databases and schemas", role),
	}}
}

// probeRowPolicies is the archiver's work because its role can read every
// policy's references, and the checker's can read none.
func probeRowPolicies(ctx context.Context, run *job.Run, session *snowflake.Session) (findings []job.Finding) {
	env := run.Env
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
