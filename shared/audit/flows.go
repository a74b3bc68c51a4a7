package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// exposure is a column that a tag's data reached, and that has neither the tag nor a mask.
type exposure struct {
	tag string
	lineage.Flow
}

// tagTrace follows the data that has a tag. The zero name means every tag.
type tagTrace struct {
	*inquiry
	tag sqltext.Name
}

// exposures walks the lineage once for each tag, from all that has or inherits it. The columns of
// a dropped table count too, since their data lives on.
func (t tagTrace) exposures() (found []exposure, p protection) {
	// Data stays where it went, so a flow from before the period still counts.
	graph := fetch(t.db, func(ctx context.Context, r lineage.Reader) (*lineage.Graph, error) {
		return r.Graph(ctx, ledger.Period{Until: t.period.Until}, true)
	})
	if t.db.err != nil {
		return nil, p
	}
	t.names.known = graph.Names
	p = t.protection()
	for _, name := range slices.Sorted(maps.Keys(p.asked)) {
		flows, doubts := graph.Spread(startsIn(graph, p.asked[name]))
		for _, doubt := range doubts {
			t.answer.Lacks("%s", doubt)
		}
		for _, flow := range flows {
			ended := p.dropped[flow.Ref.Object] && flow.Last.Before(t.period.Since)
			if !ended && !p.covers(flow.Ref, name) {
				found = append(found, exposure{name, flow})
			}
		}
	}
	slices.SortFunc(found, func(a, b exposure) int {
		return cmp.Or(strings.Compare(a.tag, b.tag), a.Distance-b.Distance,
			strings.Compare(a.Ref.Object, b.Ref.Object), strings.Compare(a.Ref.Column, b.Ref.Column))
	})
	return found, p
}

// startsIn lists the columns of some tagged places. The account is the place with no name.
func startsIn(graph *lineage.Graph, places []lineage.Ref) (starts []lineage.Ref) {
	for _, place := range places {
		switch {
		case place.Column != "":
			starts = append(starts, place)
		case len(sqltext.SplitPath(place.Object)) == 3:
			starts = append(starts, lineage.Ref{Object: place.Object, Column: lineage.AnyColumn})
		default:
			for _, object := range graph.Sources(place.Object) {
				starts = append(starts, lineage.Ref{Object: object, Column: lineage.AnyColumn})
			}
		}
	}
	return starts
}

// unprotected is the section that lists exposures. They are found in memory, since no statement
// could hold them all, so its SQL only restates the rows.
func (t tagTrace) unprotected() Section {
	section := Section{Name: "unprotected", Title: "Columns that its data flowed into, with neither the tag nor a mask"}
	for name, kind := range (source{columns: "TAG OBJECT_NAME COLUMN_NAME SOURCE DISTANCE:NUMBER DROPPED:BOOLEAN"}).each {
		section.Columns = append(section.Columns, sqltext.Column{Name: name, Type: sqltext.Type{Kind: sqltext.Kind(kind)}})
	}
	exposures, p := t.exposures()
	for _, e := range exposures {
		origin := strings.TrimSuffix(e.Origin.String(), "."+lineage.AnyColumn)
		row := []any{e.tag, plainName(e.Ref.Object), nil, origin, json.Number(strconv.Itoa(e.Distance)), nil}
		if e.Ref.Column != "" && e.Ref.Column != lineage.AnyColumn {
			row[2] = plainName(e.Ref.Column)
		}
		if dropped, listed := p.dropped[e.Ref.Object]; listed {
			row[5] = dropped
		}
		section.Rows = append(section.Rows, row)
	}
	if t.options.SQLOnly {
		section.SQL = restated(section.Table)
		section.Table = snowflake.Table{}
	}
	return section
}

// plainName writes a name as Snowflake's views do, with no quotes. A location stays as it is.
func plainName(name string) string {
	path, err := sqltext.ParsePath(name)
	if err != nil {
		return name
	}
	parts := make([]string, len(path))
	for i, part := range path {
		parts[i] = string(part)
	}
	return strings.Join(parts, ".")
}

// restated writes a query that returns a table's rows.
func restated(table snowflake.Table) string {
	rows, _ := json.Marshal(table.Rows) // text, numbers and booleans always encode
	items := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		items[i] = sqltext.Fill("VALUE[{index}]::{type} AS {name}", sqltext.Parts{"index": i, "type": column.Type.Kind, "name": column.Name})
	}
	return sqltext.Fill(`
		-- What firn found by walking the lineage from each tagged column.
		SELECT {items}
		FROM TABLE(FLATTEN(INPUT => PARSE_JSON({rows})))
		ORDER BY INDEX`, sqltext.Parts{"items": strings.Join(items, ", "), "rows": literal(string(rows))})
}
