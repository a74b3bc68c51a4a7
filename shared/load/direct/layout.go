package direct

import (
	"fmt"
	"strconv"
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
	// keyAt is the position of the column that has the key, from 1. keyIn gives the key, or NULL, from its value.
	keyAt int
	keyIn func(value string) string
	// storedKey gives the key of a row t of the table.
	storedKey string
}

func alias(position int) string { return "C" + strconv.Itoa(position) }

// rows returns the layout in the form that the table's writer takes.
func (l *layout) rows(staged table.Staged) batch.Select {
	rows := batch.Select{Query: staged.Join(l.query)}
	if l.keyAt > 0 {
		rows.Key, rows.StoredKey = l.keyIn("r."+alias(l.keyAt)), l.storedKey
	}
	return rows
}

// layOutJSON keeps each record whole, in one column.
func layOutJSON(load *config.Load, copied sqltext.Name, had batch.Columns) (*layout, error) {
	data := sqltext.Column{Name: columnData, Type: sqltext.TypeOf(sqltext.Variant)}
	if t, exists := had[data.Name]; exists && t != data.Type {
		return nil, fmt.Errorf("%s has a column %s, which must be a VARIANT to hold the records: rename it, or choose another table",
			load.Table.Display(), columnData)
	}
	laid := &layout{
		query:   fmt.Sprintf("SELECT FILE, LINE, NULL::VARIANT AS UNMAPPED, DATA AS %s FROM %s", alias(1), copied),
		columns: []sqltext.Column{data},
	}
	if load.Key != "" {
		laid.keyAt = 1
		laid.keyIn = func(value string) string {
			for step := range strings.SplitSeq(load.Key, ".") {
				value = fmt.Sprintf("GET(%s, %s)", value, sqltext.Literal(step))
			}
			return table.Key(value+"::VARCHAR", sqltext.TypeOf(sqltext.Varchar))
		}
		laid.storedKey = laid.keyIn("t." + data.Name.String())
	}
	return laid, nil
}

// layOutParquet picks each value out of its record, fits it to its column, and gathers those that do not fit.
func layOutParquet(load *config.Load, copied sqltext.Name, columns []*fileColumn) *layout {
	laid := &layout{}
	picked := []string{"FILE", "LINE"}
	fitted := []string{"p.*"}
	var misfits []string
	misfit := func(name, value string) { misfits = append(misfits, sqltext.Literal(name), value) }
	pick := func(value string) string {
		name := fmt.Sprintf("V%d", len(picked))
		picked = append(picked, value+" AS "+name)
		return name
	}
	for _, c := range columns {
		// If fields share a column, the first that has a value wins. The others go under their paths.
		value := memberOf(c.fields[0])
		for _, rival := range c.fields[1:] {
			misfit("$."+rival, pick(fmt.Sprintf("IFF(%s IS NULL, NULL, %s)", value, memberOf(rival))))
			value = fmt.Sprintf("COALESCE(%s, %s)", value, memberOf(rival))
		}
		value = pick(value)
		if c.Type.Kind == "" {
			misfit(string(c.Name), c.forVariant(value))
			continue
		}
		laid.columns = append(laid.columns, c.Column)
		name := alias(len(laid.columns))
		fit, sure := c.fit(value)
		fitted = append(fitted, fit+" AS "+name)
		if !sure {
			misfit(string(c.Name), fmt.Sprintf("IFF(%s IS NULL, %s, NULL)", name, c.forVariant(value)))
		}
		if isKey(load, c.Name) {
			laid.keyAt = len(laid.columns)
			laid.keyIn = func(value string) string { return table.Key(value, c.Type) }
			laid.storedKey = table.StoredKey(c.Column)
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
		    FROM {copied}) p) f`, sqltext.Parts{
		"unmapped": unmapped, "fitted": strings.Join(fitted, ",\n    "), "picked": strings.Join(picked, ",\n      "), "copied": copied,
	})
	return laid
}

func memberOf(field string) string {
	return fmt.Sprintf("STRIP_NULL_VALUE(GET(DATA, %s))", sqltext.Literal(field))
}
