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
// been dropped count too, since tlater data lives on.
func (q *inquiry) flows(tag sqltext.Name) (flows []flow) {
	if q.err != nil {
		return nil
	}
	var graph *lineage.Graph
	graph, q.err = q.Graph(q.ctx, q.Period, true)
	query := with(q.read(tagReferences, q.validAtInstant(tagReferences.view)), tagsSet) + sqltext.Fill(`
		SELECT DISTINCT TAG, LEVEL, P1, P2, P3, P4
		FROM TAGS_SET
		WHERE LEVEL < 5 AND {isTag}
		ORDER BY 1, 2 DESC, 3, 4, 5, 6`, sqltext.Parts{"isTag": isTag(tag)})

	// found holds the position in flows of each tag and column that was reached.
	found := map[[2]string]int{}
	var doubts lineage.Doubts
	q.each(query, func(row snowflake.Row) {
		for _, start := range taggedColumns(graph, row) {
			walk := graph.Walk(start, lineage.Downstream)
			doubts.Add(walk.Doubts)
			if start.Column == anyColumn {
				continue
			}
			for _, node := range walk.Nodes {
				reached := flow{Tag: row.Text("TAG"), Parts: partsOf(node.Ref), Source: start.String(), Distance: node.Distance}
				key := [2]string{reached.Tag, node.Name}
				i, seen := found[key]
				if !seen {
					found[key] = len(flows)
					flows = append(flows, reached)
				} else if reached.Distance < flows[i].Distance {
					flows[i] = reached
				}
			}
		}
	})
	for _, reason := range doubts.Reasons(lineage.Downstream) {
		q.lacks("%s", reason)
	}
	return flows
}

// taggedColumns lists the columns that a row of TAGS_SET gives its tag to.
func taggedColumns(graph *lineage.Graph, row snowflake.Row) []lineage.Ref {
	part := func(name string) sqltext.Ident { return sqltext.Ident(row.Text(name)) }
	tagged := lineage.RefOf(sqltext.Name{DB: part("P1"), Schema: part("P2"), Object: part("P3")}, part("P4"))
	switch {
	case row.Int("LEVEL") == 0:
		return columnsWithin(graph, "")
	case row.Null("P4"):
		return columnsWithin(graph, tagged.Object)
	default:
		return []lineage.Ref{tagged}
	}
}

// anyColumn is no column's name. A walk from it only tells where an object's columns cannot be traced.
const anyColumn = "*"

// columnsWithin lists the columns that feed anything, or did under tlater table's earlier names, in
// a table, a schema, a database or, with no name, the account.
func columnsWithin(graph *lineage.Graph, container string) (columns []lineage.Ref) {
	within := func(object string) bool {
		rest, starts := strings.CutPrefix(object, container)
		return starts && (container == "" || rest == "" || rest[0] == '.')
	}
	laterNames := map[string][]string{}
	for _, edge := range graph.Edges {
		if later := edge.Target.Object; edge.Kind == lineage.Rename && within(later) {
			for _, former := range graph.FormerNames(later) {
				laterNames[former] = append(laterNames[former], later)
			}
		}
	}
	seen := map[lineage.Ref]bool{}
	for _, edge := range graph.Edges {
		for _, object := range append([]string{edge.Source.Object}, laterNames[edge.Source.Object]...) {
			column := lineage.Ref{Object: object, Column: cmp.Or(edge.Source.Column, anyColumn)}
			if within(object) && !seen[column] {
				seen[column] = true
				columns = append(columns, column)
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
