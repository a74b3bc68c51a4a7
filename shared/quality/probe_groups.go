package quality

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// groupedScan answers grouped and ungrouped probes in one scan, with GROUPING SETS.
type groupedScan struct {
	probes []probe
	// columns are all that any probe groups by. The statement selects them as _K0, _K1 and so on.
	columns []sqltext.Ident
	// splits are the distinct ways in which probes split the rows. _IN0, _IN1 and so on mark the groups of each.
	splits []probe
}

func newGroupedScan(probes []probe) groupedScan {
	s := groupedScan{probes: probes}
	for _, p := range probes {
		if p.isGrouped() && s.splitOf(p) < 0 {
			s.splits = append(s.splits, p)
			s.columns = append(s.columns, p.by...)
		}
	}
	slices.Sort(s.columns)
	s.columns = slices.Compact(s.columns)
	return s
}

// splitOf tells filters apart, since a group counts for a probe only if it has rows that meet the probe's filter.
func (s groupedScan) splitOf(p probe) int {
	return slices.IndexFunc(s.splits, func(split probe) bool {
		return slices.Equal(split.by, p.by) && split.filter == p.filter && split.limit == p.limit
	})
}

// groupedBy is true of the rows that are grouped by just these columns. GROUPING has a 1 bit for each other column.
func (s groupedScan) groupedBy(by []sqltext.Ident) string {
	bits := 0
	for _, column := range s.columns {
		bits <<= 1
		if !slices.Contains(by, column) {
			bits++
		}
	}
	return fmt.Sprintf("GROUPING(%s) = %d", sqltext.List(s.columns, sqltext.Ident.String), bits)
}

// statement returns at most one group more than each split allows, so a key given by mistake sends few rows to the Lambda.
func (s groupedScan) statement() string {
	leading := []string{s.groupedBy(nil) + " AS _TOTAL"}
	for i, column := range s.columns {
		leading = append(leading, fmt.Sprintf("%s AS _K%d", column, i))
	}
	sets := []string{"()"}
	wanted := []string{"_TOTAL"}
	for i, split := range s.splits {
		parts := sqltext.Parts{
			"in": fmt.Sprint("_IN", i), "grouped": s.groupedBy(split.by), "rows": scope{filter: split.filter}.count(""), "most": split.limit + 1,
		}
		leading = append(leading, sqltext.Fill("({grouped} AND {rows} > 0) AS {in}", parts))
		wanted = append(wanted, sqltext.Fill("{in} AND ROW_NUMBER() OVER (PARTITION BY {in} ORDER BY _TOTAL) <= {most}", parts))
		if set := "(" + sqltext.List(split.by, sqltext.Ident.String) + ")"; !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	return sqltext.Fill(`
		SELECT *
		FROM (
		  {aggregates}
		  GROUP BY GROUPING SETS ({sets})
		)
		QUALIFY {wanted}`, sqltext.Parts{
		"aggregates": statement(s.probes, leading...), "sets": strings.Join(sets, ", "), "wanted": strings.Join(wanted, "\n  OR "),
	})
}

// readGroups answers each probe for all its rows together, and a grouped one for each of its groups too.
func readGroups(ctx context.Context, session *snowflake.Session, probes []probe) ([]answer, error) {
	s := newGroupedScan(probes)
	var totals []answer
	groups := make([]map[Group]answer, len(probes))
	splits := make([]int, len(probes))
	for i, p := range probes {
		groups[i] = map[Group]answer{}
		splits[i] = s.splitOf(p)
	}
	err := session.Each(ctx, func(row snowflake.Row) error {
		if row.Bool("_TOTAL") {
			totals = readAnswers(row, len(probes))
		}
		found := s.groupsOf(row)
		for i, p := range probes {
			if p.isGrouped() && found[splits[i]] != "" {
				groups[i][found[splits[i]]] = readAnswer(row, i)
			}
		}
		return nil
	}, s.statement())
	// Snowflake does not document that the empty grouping set gives a row where there are no rows to group.
	if err == nil && totals == nil {
		totals, err = readTotals(ctx, session, probes)
	}
	if err != nil {
		return nil, err
	}
	for i, p := range probes {
		if !p.isGrouped() {
			continue
		}
		totals[i].groups = groups[i]
		if err := p.checkGroups(groups[i]); err != nil {
			totals[i] = answer{err: err}
		}
	}
	return totals, nil
}

// groupsOf returns the row's group in each split. It is empty where the row is none of the split's.
func (s groupedScan) groupsOf(row snowflake.Row) []Group {
	cell := func(column sqltext.Ident) any { return row.Value(fmt.Sprint("_K", slices.Index(s.columns, column))) }
	groups := make([]Group, len(s.splits))
	for i, split := range s.splits {
		if row.Bool(fmt.Sprint("_IN", i)) {
			groups[i] = newGroup(split.by, cell)
		}
	}
	return groups
}

// checkGroups refuses values that are no labels. Its errors name none of them.
func (g grouping) checkGroups(groups map[Group]answer) error {
	columns := sqltext.List(g.by, sqltext.Ident.Display)
	if len(groups) > g.limit {
		return fmt.Errorf("group_by %s gives more than %d groups, which is this rule's limit: "+
			"group by a column with fewer values, or narrow the rule with where", columns, g.limit)
	}
	for group := range groups {
		if len(group) > maxGroupBytes {
			return fmt.Errorf("group_by %s gives a group of over %d bytes: group by short labels, such as a country", columns, maxGroupBytes)
		}
	}
	return nil
}
