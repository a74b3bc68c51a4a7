package audit

import (
	"cmp"
	"strings"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// flow is a column that a tag's data reached, with the nearest tagged column that it came from.
type flow struct {
	Tag      string   `json:"tag"`
	Parts    []string `json:"parts"`
	Source   string   `json:"source"`
	Distance int      `json:"distance"`
}

// flows walks the lineage from every column that has a tag or inherits it. Those of a table that has
// been dropped count too, since their data lives on.
func (q *inquiry) flows(tag sqltext.Name) (flows []flow) {
	if q.err != nil {
		return nil
	}
	var graph *lineage.Graph
	if graph, q.err = q.Graph(q.ctx, q.Period, true); q.err != nil {
		return nil
	}
	found := map[[2]string]int{}
	var doubts lineage.Doubts
	q.each(with(q.read(tagReferences, q.stood(tagReferences.view)), tagsSet)+
		"SELECT DISTINCT TAG, LEVEL, P1, P2, P3, P4 FROM TAGS_SET WHERE LEVEL < 5 AND "+isTag(tag)+" ORDER BY 1, 2 DESC, 3, 4, 5, 6", func(row snowflake.Row) {
		part := func(name string) sqltext.Ident { return sqltext.Ident(row.Text(name)) }
		starts := []lineage.Ref{lineage.RefOf(sqltext.Name{DB: part("P1"), Schema: part("P2"), Object: part("P3")}, part("P4"))}
		if row.Int("LEVEL") == 0 {
			starts = columnsWithin(graph, "")
		} else if row.Null("P4") {
			starts = columnsWithin(graph, starts[0].Object)
		}
		for _, start := range starts {
			walk := graph.Walk(start, lineage.Downstream)
			doubts.Add(walk.Doubts)
			for _, node := range walk.Nodes {
				reached, key := flow{row.Text("TAG"), partsOf(node.Ref), start.String(), node.Distance}, [2]string{row.Text("TAG"), node.Name}
				switch i, seen := found[key]; {
				case start.Column == anyColumn:
				case !seen:
					found[key], flows = len(flows), append(flows, reached)
				case reached.Distance < flows[i].Distance:
					flows[i] = reached
				}
			}
		}
	})
	for _, reason := range doubts.Reasons(lineage.Downstream) {
		q.doubt("%s", reason)
	}
	return flows
}

// anyColumn is the name of none. A walk from it only tells where an object's columns cannot be traced.
const anyColumn = "*"

// columnsWithin lists the columns that feed anything, or did under their table's earlier names, in
// a table, a schema, a database or, with no name, the account.
func columnsWithin(graph *lineage.Graph, container string) (columns []lineage.Ref) {
	within := func(object string) bool {
		rest, starts := strings.CutPrefix(object, container)
		return starts && (container == "" || rest == "" || rest[0] == '.')
	}
	heirs := map[string][]string{}
	for _, edge := range graph.Edges {
		if heir := edge.Target.Object; edge.Kind == lineage.Rename && within(heir) {
			for _, former := range graph.FormerNames(heir) {
				heirs[former] = append(heirs[former], heir)
			}
		}
	}
	seen := map[lineage.Ref]bool{}
	for _, edge := range graph.Edges {
		for _, object := range append([]string{edge.Source.Object}, heirs[edge.Source.Object]...) {
			if column := (lineage.Ref{Object: object, Column: cmp.Or(edge.Source.Column, anyColumn)}); within(object) && !seen[column] {
				columns, seen[column] = append(columns, column), true
			}
		}
	}
	return columns
}

// partsOf splits a full name. Any other, such as a bucket's, is kept whole as the object.
func partsOf(ref lineage.Ref) []string {
	var path config.Path
	if path.UnmarshalText([]byte(ref.String())) != nil {
		return []string{ref.String()}
	}
	parts := []string{string(path.Name.DB), string(path.Name.Schema), string(path.Name.Object), string(path.Column)}
	for parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return parts
}
