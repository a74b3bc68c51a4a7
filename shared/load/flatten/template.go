package flatten

import (
	"fmt"

	"firn/shared/column"
	"firn/shared/config"
)

// template names a record's table.
type template struct {
	config.Template
	columns []string // of the placeholders' fields
}

// fill appends the table's name before it is normalised. value returns nothing for a field that the record lacks.
func (t template) fill(dst []byte, c *column.Conventions, value func(field, columnName string) []byte) ([]byte, error) {
	dst = append(dst, t.Literals[0]...)
	for i, p := range t.Placeholders {
		switch text := value(p.Field, t.columns[i]); {
		case p.Layout != "":
			at, ok := c.ParseTime(text)
			if !ok {
				return dst, fmt.Errorf("the record has no time in %s to name its table", p.Field)
			}
			dst = at.AppendFormat(dst, p.Layout)
		case len(text) > column.MaxNameBytes:
			return dst, fmt.Errorf("%s is too long to name a table", p.Field)
		case len(text) > 0:
			dst = append(dst, text...)
		case p.Fallback != "":
			dst = append(dst, p.Fallback...)
		default:
			return dst, fmt.Errorf(`the record has no %s to name its table; give the template a fallback: {{or .%s "other"}}`,
				p.Field, p.Field)
		}
		dst = append(dst, t.Literals[i+1]...)
	}
	return dst, nil
}
