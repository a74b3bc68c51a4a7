package lineage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Kind says how an edge's target comes from its source.
type Kind string

// The kinds of edge.
const (
	// Write is a statement that read the source and wrote the target.
	Write Kind = "write"
	// Rename and Swap give an object, with all of its columns, another name.
	Rename Kind = "rename"
	Swap   Kind = "swap"
	// Dependency is a target whose definition refers to the source.
	Dependency Kind = "dependency"
	// Load is one of firn's own, from a folder of the landing bucket.
	Load Kind = "load"
)

// The domains that hold files, and so have no columns.
const (
	stageDomain    = "STAGE"
	locationDomain = "LOCATION"
)

// Edge leads from a source to what is made from it. Between objects it has no
// columns. With only a source column, a statement read that column while it wrote
// the target; with only a target column, the source is a function.
type Edge struct {
	Source, Target             Ref
	SourceDomain, TargetDomain string
	Kind                       Kind
	// First and Last are when it was seen, if that is known. For a dependency they
	// are when the archive first had it, and found it gone.
	First, Last time.Time
	// QueryID is the latest statement that showed it.
	QueryID string
}

func (e *Edge) moves() bool { return e.Kind == Rename || e.Kind == Swap }

// since is the earliest time at which data can have crossed the edge. A dependency
// may be much older than the archive's first sight of it.
func (e *Edge) since() (moment time.Time) {
	if e.Kind == Dependency {
		return moment
	}
	return e.First
}

// Graph is all the edges of a period. It is safe for concurrent use.
type Graph struct {
	// Edges are in order of source and target.
	Edges []Edge
	// at indexes the edges that can be followed from a name, for each Direction.
	at [2]map[Ref][]*Edge
	// traced holds the pairs of objects between which some column is known to have been read or written.
	traced map[[2]string]bool
	// sourced holds the objects that have a column whose sources are on record.
	sourced map[string]bool
	// unnamed is set if a dependency was left out, for want of a name at one end.
	unnamed bool
}

// Graph fetches the edges of a period, in one statement: those between objects
// and, if asked for, those of columns. Data that moved stays where it went, so
// flows add up over time. A dependency counts only if it held at the period's
// end or, where the period has a start, at any time since.
func (r Reader) Graph(ctx context.Context, period Period, columns bool) (*Graph, error) {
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

func (r Reader) fetch(ctx context.Context, period Period, columns bool) ([]Edge, error) {
	t, level := tablesOf(r.Env), "SOURCE_COLUMN IS NULL AND TARGET_COLUMN IS NULL"
	if columns {
		level = "TRUE"
	}
	flows := fmt.Sprintf("SELECT %s, FIRST_SEEN AS EARLIEST, LAST_SEEN AS LATEST, QUERY_ID AS EXAMPLE FROM %s WHERE %s", edgeKey, t.edges, level)
	standing := "VALID_TO IS NULL"
	if !period.open() {
		flows = fmt.Sprintf(`SELECT %[1]s, MIN(FIRST_SEEN) AS EARLIEST, MAX(LAST_SEEN) AS LATEST, MAX_BY(QUERY_ID, LAST_SEEN) AS EXAMPLE
FROM %[2]s WHERE %[3]s AND %[4]s GROUP BY %[1]s`, edgeKey, t.edgeDays, level, period.overlaps("FIRST_SEEN", "LAST_SEEN"))
		standing = Period{cmp.Or(period.Since, period.Until), period.Until}.overlaps("VALID_FROM", "VALID_TO")
	}
	return snowflake.Collect(ctx, r.Session, func(row snowflake.Row) Edge {
		return Edge{
			Source: refIn(row, "SOURCE_NAME", "SOURCE_COLUMN"), Target: refIn(row, "TARGET_NAME", "TARGET_COLUMN"),
			SourceDomain: row.Text("SOURCE_DOMAIN"), TargetDomain: row.Text("TARGET_DOMAIN"), Kind: Kind(row.Text("KIND")),
			First: row.Time("EARLIEST"), Last: row.Time("LATEST"), QueryID: row.Text("EXAMPLE"),
		}
	}, fmt.Sprintf(`%s
UNION ALL SELECT SOURCE_NAME, NULL, SOURCE_DOMAIN, TARGET_NAME, NULL, TARGET_DOMAIN, '%s', MIN(VALID_FROM),
  IFF(BOOLOR_AGG(VALID_TO IS NULL), NULL, MAX(VALID_TO)), NULL
FROM %s WHERE %s GROUP BY SOURCE_NAME, SOURCE_DOMAIN, TARGET_NAME, TARGET_DOMAIN`, flows, Dependency, t.dependencies, standing))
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
func (r Reader) loads(ctx context.Context, period Period) (edges []Edge, _ error) {
	var active []string
	if !period.open() && len(r.Env.Loads) > 0 {
		var err error
		ledger := r.Env.Schema(config.LoadsSchema).With("FILES")
		active, err = snowflake.Collect(ctx, r.Session, func(row snowflake.Row) string { return row.Text("LOAD_NAME") },
			fmt.Sprintf("SELECT DISTINCT LOAD_NAME FROM %s WHERE %s", ledger, period.overlaps("LOADED_AT", "LOADED_AT")))
		if err != nil && !snowflake.NotFound(err) {
			return nil, fmt.Errorf("read %s: %w", ledger.Display(), err)
		}
	}
	for _, load := range r.Env.Loads {
		if !period.open() && !slices.Contains(active, load.Name) {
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

func newGraph(edges []Edge) *Graph {
	named := slices.DeleteFunc(edges, func(e Edge) bool { return e.Source.Object == "" || e.Target.Object == "" })
	g := &Graph{
		Edges: append(named, contentsMoved(named)...), at: [2]map[Ref][]*Edge{{}, {}},
		traced: map[[2]string]bool{}, sourced: map[string]bool{}, unnamed: len(named) < len(edges),
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int {
		if a.Source.Object != b.Source.Object {
			return strings.Compare(a.Source.Object, b.Source.Object)
		}
		return cmp.Or(strings.Compare(a.Source.Column, b.Source.Column), strings.Compare(a.Target.Object, b.Target.Object),
			strings.Compare(a.Target.Column, b.Target.Column), cmp.Compare(a.Kind, b.Kind), b.Last.Compare(a.Last))
	})
	for i := range g.Edges {
		e := &g.Edges[i]
		g.at[Downstream][e.Source] = append(g.at[Downstream][e.Source], e)
		g.at[Upstream][e.Target] = append(g.at[Upstream][e.Target], e)
		if e.Source.Column != "" || e.Target.Column != "" {
			g.traced[[2]string{e.Source.Object, e.Target.Object}] = true
		}
		if e.Target.Column != "" {
			g.sourced[e.Target.Object] = true
		}
	}
	return g
}

// contentsMoved gives an edge for each object in a schema or database that was
// renamed or swapped, since Snowflake records only the container.
func contentsMoved(edges []Edge) (moved []Edge) {
	var moves []Edge
	for _, e := range edges {
		if e.moves() && (e.SourceDomain == "SCHEMA" || e.SourceDomain == "DATABASE") {
			moves = append(moves, e)
		}
	}
	if len(moves) == 0 {
		return nil
	}
	type object struct {
		domain string
		since  time.Time
	}
	objects := map[string]object{}
	note := func(e Edge) {
		for name, domain := range map[string]string{e.Source.Object: e.SourceDomain, e.Target.Object: e.TargetDomain} {
			if known, ok := objects[name]; !ok || e.since().Before(known.since) {
				objects[name] = object{domain, e.since()}
			}
		}
	}
	for _, e := range edges {
		if e.Source.Column == "" && e.Target.Column == "" {
			note(e)
		}
	}
	slices.SortFunc(moves, func(a, b Edge) int { return a.Last.Compare(b.Last) })
	for _, move := range moves {
		before, prefix := len(moved), move.Source.Object+"."
		for name, o := range objects {
			if rest, inside := strings.CutPrefix(name, prefix); inside && inOrder(o.since, move.Last) {
				e := move
				e.Source.Object, e.Target.Object, e.SourceDomain, e.TargetDomain = name, move.Target.Object+"."+rest, o.domain, o.domain
				moved = append(moved, e)
			}
		}
		for _, e := range moved[before:] {
			note(e)
		}
	}
	return moved
}

// inOrder reports whether one time is not known to come after another.
func inOrder(first, then time.Time) bool { return then.IsZero() || !first.After(then) }
