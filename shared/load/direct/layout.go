package direct

import (
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// columnData holds each record of a direct load of JSON.
const columnData = "DATA"

// layout says how the copied records become rows of the table.
type layout struct {
	// query gives FILE, LINE and UNMAPPED, and the columns' values as C1, C2 and so on.
	query   string
	columns []sqltext.Column
	ranking
}

// rows returns the layout in the form that the table's writer takes.
func (l *layout) rows(staged table.Staged) batch.Select {
	query := l.query
	if l.flaw != "" {
		query = fmt.Sprintf("SELECT r.* FROM (%s) r\nWHERE %s IS NULL", query, l.flaw)
	}
	return batch.Select{Query: staged.Join(query), Key: l.key, Order: l.order, Deletes: l.deletes}
}

// layOutJSON keeps each record whole, in the first column.
func layOutJSON(load *config.Load, from string, set *columnSet) (*layout, error) {
	data := sqltext.Column{Name: columnData, Type: sqltext.TypeOf(sqltext.Variant)}
	if t, exists := set.had[data.Name]; exists && t != data.Type {
		return nil, fmt.Errorf("%s has a column %s, which must be a VARIANT to hold the records: rename it, or choose another table",
			load.Table.Display(), columnData)
	}
	laid := layOutFields(from, set.columns, &data)
	laid.ranking = rankJSON(load)
	return laid, nil
}

// layOutFields picks each value out of its record, fits it to its column, and gathers those that do not fit.
// whole, unless it is nil, is a column for the record itself.
func layOutFields(from string, columns []*fileColumn, whole *sqltext.Column) *layout {
	laid := &layout{}
	picked := []string{"FILE", "LINE"}
	fitted := []string{"p.*"}
	var misfits []string
	misfit := func(name, value string) { misfits = append(misfits, sqltext.Literal(name), value) }
	if whole != nil {
		laid.columns = append(laid.columns, *whole)
		picked = append(picked, "DATA AS "+table.ValueName(0))
	}
	for _, c := range columns {
		value := fmt.Sprintf("V%d", len(picked))
		picked = append(picked, c.source()+" AS "+value)
		if c.Type.Kind == "" {
			misfit(string(c.Name), c.forVariant(value))
			continue
		}
		laid.columns = append(laid.columns, c.Column)
		name := table.ValueName(len(laid.columns) - 1)
		fit, sure := c.fit(value)
		fitted = append(fitted, fit+" AS "+name)
		if !sure {
			misfit(string(c.Name), fmt.Sprintf("IFF(%s IS NULL, %s, NULL)", name, c.forVariant(value)))
		}
	}
	unmapped := "NULL::VARIANT"
	if len(misfits) > 0 { // OBJECT_CONSTRUCT leaves out a pair whose value is NULL
		unmapped = fmt.Sprintf("TO_VARIANT(NULLIF(OBJECT_CONSTRUCT(%s), OBJECT_CONSTRUCT()))", strings.Join(misfits, ", "))
	}
	laid.query = sqltext.Fill(`
		SELECT f.*, {unmapped} AS UNMAPPED
		FROM (SELECT {fitted}
		  FROM (SELECT {picked}
		    FROM {from}) p) f`, sqltext.Parts{
		"unmapped": unmapped, "fitted": strings.Join(fitted, ",\n    "), "picked": strings.Join(picked, ",\n      "), "from": from,
	})
	return laid
}

// source gives a record's value for the column, as a VARIANT: its own field, or else its partition folder.
func (c *fileColumn) source() string {
	var sources []string
	for _, field := range c.fields {
		sources = append(sources, fmt.Sprintf("STRIP_NULL_VALUE(GET(DATA, %s))", sqltext.Literal(field)))
	}
	if len(c.folders) > 0 {
		sources = append(sources, fmt.Sprintf("GET(FOLDERS, %s)", sqltext.Literal(string(c.Name))))
	}
	return firstOf(sources)
}
