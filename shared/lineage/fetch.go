package lineage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Graph fetches the edges of a period, in one statement: those between objects
// and, if asked for, those of columns. Data that moved stays where it went, so
// flows add up over time. A dependency counts only if it held at the period's
// end or, where the period has a start, at any time since.
func (r Reader) Graph(ctx context.Context, period ledger.Period, columns bool) (*Graph, error) {
	edges, err := r.fetch(ctx, period, columns)
	if err != nil && !snowflake.NotFound(err) {
		return nil, fmt.Errorf("read the edges in %s: %w", tablesOf(r.Env).schema.Display(), err)
	}
	loads, err := r.loads(ctx, period)
	if err != nil {
		return nil, err
	}
	return newGraph(append(edges, loads...)), nil
}

func (r Reader) fetch(ctx context.Context, period ledger.Period, columns bool) ([]Edge, error) {
	return snowflake.Collect(ctx, r.Session, func(row snowflake.Row) Edge {
		return Edge{
			Source: refIn(row, "SOURCE_NAME", "SOURCE_COLUMN"), Target: refIn(row, "TARGET_NAME", "TARGET_COLUMN"),
			SourceDomain: row.Text("SOURCE_DOMAIN"), TargetDomain: row.Text("TARGET_DOMAIN"), Kind: Kind(row.Text("KIND")),
			First: row.Time("EARLIEST"), Last: row.Time("LATEST"), QueryID: row.Text("EXAMPLE"),
		}
	}, tablesOf(r.Env).edgesSQL(period, columns))
}

func (t tables) edgesSQL(period ledger.Period, columns bool) string {
	level := "SOURCE_COLUMN IS NULL AND TARGET_COLUMN IS NULL"
	if columns {
		level = "TRUE"
	}
	parts := sqltext.Parts{
		"edges": t.edges, "edgeDays": t.edgeDays, "key": edgeKey, "level": level,
		"inPeriod": period.Overlaps("FIRST_SEEN", "LAST_SEEN"),
	}
	flows := sqltext.Fill(`
		SELECT {key}, FIRST_SEEN AS EARLIEST, LAST_SEEN AS LATEST, QUERY_ID AS EXAMPLE
		FROM {edges}
		WHERE {level}`, parts)
	standing := "VALID_TO IS NULL"
	if !period.Unbounded() {
		flows = sqltext.Fill(`
			SELECT {key}, MIN(FIRST_SEEN) AS EARLIEST, MAX(LAST_SEEN) AS LATEST, MAX_BY(QUERY_ID, LAST_SEEN) AS EXAMPLE
			FROM {edgeDays}
			WHERE {level} AND {inPeriod}
			GROUP BY {key}`, parts)
		held := ledger.Period{Since: cmp.Or(period.Since, period.Until), Until: period.Until}
		standing = held.Overlaps("VALID_FROM", "VALID_TO")
	}
	return sqltext.Fill(`
		{flows}
		UNION ALL
		SELECT SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, {kind},
		  MIN(VALID_FROM), IFF(BOOLOR_AGG(VALID_TO IS NULL), NULL, MAX(VALID_TO)), NULL
		FROM {dependencies}
		WHERE {standing}
		GROUP BY SOURCE_NAME, SOURCE_DOMAIN, TARGET_NAME, TARGET_DOMAIN`,
		sqltext.Parts{"flows": flows, "dependencies": t.dependencies, "standing": standing, "kind": sqltext.Literal(string(Dependency))})
}

func refIn(row snowflake.Row, object, column string) Ref {
	ref := Ref{Object: Canonical(row.Text(object))}
	if !row.Null(column) {
		ref.Column = canonicalColumn(row.Text(column))
	}
	return ref
}

// loads gives the edges from the landing bucket, which Snowflake never sees: firn
// stages the files first. In a bounded period, only loads that took a file count.
func (r Reader) loads(ctx context.Context, period ledger.Period) (edges []Edge, _ error) {
	var active []string
	if !period.Unbounded() && len(r.Env.Loads) > 0 {
		var err error
		files := r.Env.Schema(config.LoadsSchema).With("FILES")
		active, err = snowflake.Collect(ctx, r.Session, func(row snowflake.Row) string { return row.Text("LOAD_NAME") },
			fmt.Sprintf("SELECT DISTINCT LOAD_NAME FROM %s WHERE %s", files, period.Overlaps("LOADED_AT", "LOADED_AT")))
		if err != nil && !snowflake.NotFound(err) {
			return nil, fmt.Errorf("read %s: %w", files.Display(), err)
		}
	}
	for _, load := range r.Env.Loads {
		if !period.Unbounded() && !slices.Contains(active, load.Name) {
			continue
		}
		targets := []sqltext.Name{load.Table.Name}
		if load.Table.Template != "" {
			targets = r.Templated[load.Name]
		}
		for _, table := range targets {
			edges = append(edges, Edge{
				Source: Ref{Object: "s3://" + r.Env.BucketOf(&load) + "/" + load.Prefix}, SourceDomain: locationDomain,
				Target: RefOf(table, ""), TargetDomain: "TABLE", Kind: Load,
			})
		}
	}
	return edges, nil
}
