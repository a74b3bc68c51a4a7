package evidence

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/sqltext"
)

// A line is one version of a row, as a JSON object with a member for each column that is not NULL.
// These members are the line's own. They are in lower case, as no column of Snowflake's is.
const (
	// removedKey marks a line that says only that its row has left the period.
	removedKey = "_removed"
	retypesKey = "_retypes"
)

// encode makes the line of a row that has some columns.
func (s shape) encode(columns []sqltext.Column) string {
	var members []string
	for _, c := range columns {
		members = append(members, sqltext.Literal(string(c.Name))+", "+exact(c.Name.String(), c.Type))
	}
	if len(s.Retyped) > 0 {
		members = append(members, fmt.Sprintf("%s, %d", sqltext.Literal(retypesKey), len(s.Retyped)))
	}
	return "OBJECT_CONSTRUCT(" + strings.Join(members, ", ") + ")"
}

// exact spells a value with every digit. An unload by itself cuts floats, and writes times in the account's format.
func exact(value string, t sqltext.Type) string {
	parts := sqltext.Parts{"value": value}
	switch t.Kind {
	case sqltext.Float:
		// The short form is kept if it reads back as the same number. Any other needs at most 17 digits.
		return sqltext.Fill("IFF({value}::VARCHAR::FLOAT = {value}, {value}::VARCHAR, TO_VARCHAR({value}, 'FM0.0000000000000000EE'))", parts)
	case sqltext.Date:
		return sqltext.Fill("TO_VARCHAR({value}, 'YYYY-MM-DD')", parts)
	case sqltext.Time:
		return sqltext.Fill("TO_VARCHAR({value}, 'HH24:MI:SS.FF9')", parts)
	case sqltext.TimestampNTZ:
		return sqltext.Fill(`TO_VARCHAR({value}, 'YYYY-MM-DD"T"HH24:MI:SS.FF9')`, parts)
	case sqltext.TimestampLTZ, sqltext.TimestampTZ:
		return sqltext.Fill(`TO_VARCHAR({value}, 'YYYY-MM-DD"T"HH24:MI:SS.FF9TZH:TZM')`, parts)
	default:
		return value
	}
}

func member(name sqltext.Ident) string { return "GET(LINE, " + sqltext.Literal(string(name)) + ")" }

// timeIn reads a date or timestamp of a LINE, whatever type its column had then.
func timeIn(name sqltext.Ident) string {
	if name == "" {
		return "NULL::TIMESTAMP_LTZ"
	}
	return "TRY_TO_TIMESTAMP_LTZ(" + member(name) + "::VARCHAR)"
}

// decode lists the columns of a LINE, with the types and names that they have now.
func (s shape) decode() string {
	columns := s.columns()
	values := map[sqltext.Ident]string{}
	for _, c := range columns {
		if !slices.Contains(s.Retyped, c.Name) {
			s.decodeColumn(c, columns, values)
		}
	}
	return sqltext.List(columns, func(c sqltext.Column) string { return values[c.Name] + " AS " + c.Name.String() })
}

// decodeColumn adds to values a column and its former copies. An old line has the value under the column's
// name, in the type of that time. Each later copy is converted from the one before, as it was in the table.
func (s shape) decodeColumn(c sqltext.Column, columns []sqltext.Column, values map[sqltext.Ident]string) {
	retypes := "COALESCE(" + member(retypesKey) + "::NUMBER, 0)"
	var last sqltext.Column
	var beforeLast string
	set := func(copied sqltext.Column, raw string) {
		if last.Name == "" {
			values[copied.Name] = raw + "::" + copied.Type.String()
			return
		}
		// The choice is inside the cast, since nothing promises that IFF keeps a cast from other rows.
		values[copied.Name] = sqltext.Fill("IFF({older}, {converted}, IFF({older}, NULL, {raw})::{type})", sqltext.Parts{
			"older": beforeLast, "converted": diff.ConvertValue(values[last.Name], last.Type, copied.Type), "raw": raw, "type": copied.Type,
		})
	}
	for i, name := range s.Retyped {
		if diff.Original(name) != c.Name {
			continue
		}
		former, _ := diff.Find(columns, name)
		before := fmt.Sprintf("%s <= %d", retypes, i)
		set(former, fmt.Sprintf("IFF(%s, %s, %s)", before, member(c.Name), member(name)))
		last = former
		beforeLast = before
	}
	set(c, member(c.Name))
}

// identity is the text that tells a row from all others, given how to read a column.
func (s shape) identity(value func(sqltext.Ident) string) string {
	parts := make([]string, len(s.Identity))
	for i, name := range s.Identity {
		parts[i] = value(name) + "::VARCHAR"
	}
	return strings.Join(parts, " || '/' || ")
}
