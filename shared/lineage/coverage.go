package lineage

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Coverage says how well the archive of some views covers a period. To the ledger's
// reasons it adds those of lineage itself.
func (r Reader) Coverage(ctx context.Context, period ledger.Period, views ...sqltext.Ident) (ledger.Coverage, error) {
	holdings, err := r.Holdings(ctx)
	if err != nil {
		return ledger.Coverage{}, err
	}
	if err := r.refuseSeveralAccounts(ctx, views); err != nil {
		return ledger.Coverage{}, err
	}
	coverage := holdings.Cover(period, views...)
	var sources []config.View
	for _, name := range views {
		view, _ := r.Env.Archive.View(name)
		if hasEdges(view) && !holdings.Summaries[view.Table].Through.IsZero() {
			sources = append(sources, view)
			noteExclusions(&coverage, view)
		}
	}
	if len(sources) == 0 {
		return coverage, nil
	}
	if err := r.noteDerivation(ctx, &coverage, period, sources, holdings); err != nil {
		return coverage, fmt.Errorf("read %s: %w", tablesOf(r.Env).schema.Display(), err)
	}
	return coverage, nil
}

// refuseSeveralAccounts fails if a view is an organization's, and has rows of more than one account.
// Names and ids are unique only within an account, so any answer would mix them up.
func (r Reader) refuseSeveralAccounts(ctx context.Context, views []sqltext.Ident) error {
	f := r.newFetch(ctx, ledger.Period{})
	for _, name := range views {
		view, configured := r.Env.Archive.View(name)
		if !configured || view.From.DB == "SNOWFLAKE" && view.From.Schema == "ACCOUNT_USAGE" {
			continue
		}
		rows, archived := f.archived(name, "ACCOUNT_LOCATOR ACCOUNT_NAME READER_ACCOUNT_NAME")
		if !archived {
			continue
		}
		var accounts []string
		query := sqltext.Fill(`
			SELECT DISTINCT COALESCE(ACCOUNT_LOCATOR, ACCOUNT_NAME, READER_ACCOUNT_NAME) AS WHOSE
			FROM {rows}
			WHERE COALESCE(ACCOUNT_LOCATOR, ACCOUNT_NAME, READER_ACCOUNT_NAME) IS NOT NULL
			ORDER BY 1`, sqltext.Parts{"rows": rows})
		f.each(query, func(row snowflake.Row) { accounts = append(accounts, row.Text("WHOSE")) })
		if len(accounts) > 1 {
			return fmt.Errorf("%s holds several accounts (%s), whose users, roles and objects an answer would mix up: "+
				"give each account an environment, with a source that has only its rows", view.Table.Display(), Some(accounts))
		}
	}
	return f.err
}

// accessColumns are the columns of ACCESS_HISTORY that edges and readers come from.
var accessColumns = []sqltext.Ident{
	"USER_NAME", "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "OBJECT_MODIFIED_BY_DDL",
}

// noteExclusions tells of the excluded columns that lineage needs.
func noteExclusions(c *ledger.Coverage, view config.View) {
	needed := slices.DeleteFunc(slices.Clone(view.Exclude), func(column sqltext.Ident) bool {
		return view.Name == accessHistory && !slices.Contains(accessColumns, column)
	})
	if len(needed) > 0 {
		c.Lacks("%s is archived without %s", view.Name.Display(), sqltext.List(needed, sqltext.Ident.Display))
	}
}

// noteDerivation tells of rows that have not been analysed yet, and of those that could not be.
func (r Reader) noteDerivation(
	ctx context.Context, c *ledger.Coverage, period ledger.Period, views []config.View, holdings ledger.Holdings,
) error {
	steps, err := once(r, "steps", func() (map[string]step, error) {
		return noneIfAbsent(tablesOf(r.Env).readSteps(ctx, r.Session))
	})
	if err != nil {
		return err
	}
	for _, view := range views {
		derived := steps[view.Table.Display()].derived()
		if !holdings.Summaries[view.Table].Changes(derived).Done() {
			c.Lacks("lineage is behind: the newest archived rows of %s have not been analysed; run `firn archive`", view.Name.Display())
		}
	}
	if len(steps) == 0 || !slices.ContainsFunc(views, func(view config.View) bool { return view.Name == accessHistory }) {
		return nil
	}
	changes, err := r.describe(ctx, tablesOf(r.Env).changes)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		c.Lacks("lineage is behind: it was derived by an earlier release, which missed some renames; run `firn archive`")
	}
	return r.noteUnknowns(ctx, c, period)
}

// noteUnknowns tells of the period's rows of ACCESS_HISTORY that could not be read whole.
// A DDL record from before the period counts too, since it may have renamed what is asked about.
func (r Reader) noteUnknowns(ctx context.Context, c *ledger.Coverage, period ledger.Period) error {
	unknowns := tablesOf(r.Env).unknowns
	query := sqltext.Fill(`
		SELECT REASON, COUNT(*) AS TOTAL, MAX(QUERY_ID) AS EXAMPLE
		FROM {unknowns}
		WHERE {inPeriod} OR REASON = 'ddl' AND {known}
		GROUP BY 1
		ORDER BY 1`, sqltext.Parts{
		"unknowns": unknowns,
		"inPeriod": period.Overlaps("QUERY_START_TIME", "QUERY_START_TIME"),
		"known":    ledger.Period{Until: period.Until}.Overlaps("QUERY_START_TIME", "QUERY_START_TIME"),
	})
	return r.each(ctx, func(row snowflake.Row) error {
		what := map[string]string{
			"truncated":  "Snowflake truncated",
			"unreadable": "an entry names no object in",
			"ddl":        "a rename or swap may be missed: the DDL record has a shape that firn cannot read in",
		}[row.Text("REASON")]
		var example string
		if !row.Null("EXAMPLE") {
			example = ", such as query " + row.Text("EXAMPLE")
		}
		c.Lacks("%s %d of the period's ACCESS_HISTORY rows%s; %s lists them", what, row.Int("TOTAL"), example, unknowns.Display())
		return nil
	}, query)
}
