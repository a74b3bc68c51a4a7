package direct

import (
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// ranking is the SQL by which a layout's rows r are matched and ordered. See [batch.Select].
type ranking struct {
	key     []batch.Field
	order   *batch.Field
	deletes string
	// flaw gives the reason why a row cannot be merged, or NULL. It is empty unless the load merges.
	flaw string
}

// rankParquet finds the fields in their columns.
func rankParquet(set *columnSet, columns []sqltext.Column) ranking {
	find := func(field string) (batch.Field, bool) { return table.FieldIn(columns, set.columnNamed(field)) }
	ranked := rankBy(set.load, find, find)
	if marker := set.load.DeletedWhen; marker != nil {
		ranked.deletes = table.Marked(columns, set.columnNamed(marker.Field), marker)
	}
	return ranked
}

// rankJSON finds the fields in the whole record. A key is compared as text. An order keeps its JSON type.
func rankJSON(load *config.Load) ranking {
	finder := func(kind sqltext.Kind, read func(variant string) string) func(string) (batch.Field, bool) {
		return func(path string) (batch.Field, bool) {
			return batch.Field{
				Column: sqltext.Column{Name: sqltext.Ident(path), Type: sqltext.TypeOf(kind)},
				New:    read(valueAt("r."+table.ValueName(0), path)),
				Stored: read(valueAt("t."+sqltext.Ident(columnData).String(), path)),
			}, true
		}
	}
	asText := func(variant string) string { return table.Exact(variant+"::VARCHAR", sqltext.TypeOf(sqltext.Varchar)) }
	asOrder := func(variant string) string {
		return sqltext.Fill(`IFF(TYPEOF({value}) IN ('INTEGER', 'DECIMAL', 'DOUBLE', 'VARCHAR') AND {value}::VARCHAR <> '', {value}, NULL)`,
			sqltext.Parts{"value": variant})
	}
	ranked := rankBy(load, finder(sqltext.Varchar, asText), finder(sqltext.Variant, asOrder))
	if marker := load.DeletedWhen; marker != nil {
		ranked.deletes = fmt.Sprintf("EQUAL_NULL(%s::VARCHAR, %s)", valueAt("r."+table.ValueName(0), marker.Field), sqltext.Literal(marker.Is))
	}
	return ranked
}

func valueAt(variant, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		variant = fmt.Sprintf("GET(%s, %s)", variant, sqltext.Literal(step))
	}
	return variant
}

// rankBy takes the functions that find a field of the key, and that of the order.
func rankBy(load *config.Load, findKey, findOrder func(field string) (batch.Field, bool)) (ranked ranking) {
	var cases strings.Builder
	require := func(field, setting string, f batch.Field, found bool) {
		lacking := "TRUE"
		if found {
			lacking = f.New + " IS NULL"
		}
		reason := fmt.Sprintf("the record has no %s that fits, which a merge needs as its %s", field, setting)
		fmt.Fprintf(&cases, "\n  WHEN %s THEN %s", lacking, sqltext.Literal(reason))
	}
	for _, field := range load.Key {
		part, found := findKey(field)
		require(field, "key", part, found)
		if found {
			ranked.key = append(ranked.key, part)
		}
	}
	if len(ranked.key) < len(load.Key) {
		ranked.key = nil
	}
	if load.OrderBy != "" {
		order, found := findOrder(load.OrderBy)
		require(load.OrderBy, "order_by", order, found)
		ranked.order = &order
	}
	if load.Write == config.Merge {
		ranked.flaw = "CASE" + cases.String() + " END"
	}
	return ranked
}

// hasKey holds for a row that has all of the key.
func (r ranking) hasKey() string {
	if len(r.key) == 0 {
		return "FALSE"
	}
	var present []string
	for _, part := range r.key {
		present = append(present, part.New+" IS NOT NULL")
	}
	return strings.Join(present, " AND ")
}

// isSound holds for a row that is no bad record.
func (r ranking) isSound() string {
	if r.flaw == "" {
		return "TRUE"
	}
	return r.flaw + " IS NULL"
}

// badRecords is the query for Batch.BadRecords. Quarantine gets no field that the load drops.
func (p planner) badRecords(laid *layout, dropped []string) string {
	record := "d.DATA"
	if len(dropped) > 0 {
		record = fmt.Sprintf("OBJECT_DELETE(d.DATA::OBJECT, %s)", sqltext.List(dropped, sqltext.Literal))
	}
	return table.StagedIn(p.Env).Join(sqltext.Fill(`
		SELECT r.FILE, r.LINE, {flaw} AS REASON, TO_JSON({record}) AS RAW
		FROM ({rows}) r
		JOIN {copied} d ON d.FILE = r.FILE AND d.LINE = r.LINE
		WHERE {flaw} IS NOT NULL`, sqltext.Parts{"flaw": laid.flaw, "record": record, "rows": laid.query, "copied": p.name()}))
}
