package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// columnData holds each record of a direct load of JSON.
const columnData = "DATA"

// fed is a column of the table, and the columns of the batch's Parquet files that have its name.
type fed struct {
	// Column has no type if the table is not to have it, so that its values go to _UNMAPPED_DATA.
	sqltext.Column
	fields []string
	// examples gives, for each type that its values have, a file with such a value.
	examples map[sqltext.Kind]string
}

// What TYPEOF calls a number.
const (
	kindInteger sqltext.Kind = "INTEGER"
	kindDecimal sqltext.Kind = "DECIMAL"
	kindDouble  sqltext.Kind = "DOUBLE"
)

var timestampKinds = []sqltext.Kind{sqltext.TimestampNTZ, sqltext.TimestampLTZ, sqltext.TimestampTZ}

func (c *fed) kinds() []sqltext.Kind { return slices.Sorted(maps.Keys(c.examples)) }

func (c *fed) hasOnly(kinds ...sqltext.Kind) bool {
	return !slices.ContainsFunc(c.kinds(), func(kind sqltext.Kind) bool { return !slices.Contains(kinds, kind) })
}

// columnFor names a column as batch mode does.
func columnFor(field string) sqltext.Ident {
	name := sqltext.Ident(column.Name(field))
	for slices.ContainsFunc(ownColumns, func(c sqltext.Column) bool { return c.Name == name }) {
		name = "_" + name
	}
	return name
}

func (l *loader) isKey(column sqltext.Ident) bool { return l.Key != "" && columnFor(l.Key) == column }

// survey finds the columns for which the copied files have a value.
func (l *loader) survey(ctx context.Context) ([]*fed, error) {
	var columns []*fed
	byName := map[sqltext.Ident]*fed{}
	err := l.session.Each(ctx, func(row snowflake.Row) error {
		field := row.Text("FIELD")
		name := columnFor(field)
		if slices.ContainsFunc(l.Drop, func(dropped string) bool { return columnFor(dropped) == name }) {
			return nil
		}
		if byName[name] == nil {
			byName[name] = &fed{Column: sqltext.Column{Name: name}, examples: map[sqltext.Kind]string{}}
			columns = append(columns, byName[name])
		}
		remember(&byName[name].fields, field)
		byName[name].examples[sqltext.Kind(row.Text("KIND"))] = row.Text("FILE")
		return nil
	}, fmt.Sprintf(`SELECT f.KEY AS FIELD, TYPEOF(f.VALUE) AS KIND, MIN(c.FILE) AS FILE
		FROM %s c, LATERAL FLATTEN(INPUT => c.DATA) f WHERE NOT IS_NULL_VALUE(f.VALUE) GROUP BY 1, 2 ORDER BY 1, 2`, l.own.copied))
	return columns, err
}

// chooseTypes gives each column the type that it has, or is pinned to, or that holds all its values.
func (l *loader) chooseTypes(ctx context.Context, columns []*fed, had columnTypes) error {
	pins := columnTypes{}
	for field, t := range l.Columns {
		pins[columnFor(field)] = t
	}
	room := l.MaxColumns - len(had)
	for _, own := range ownColumns {
		if _, exists := had[own.Name]; !exists {
			room--
		}
	}
	var numbers []*fed
	for _, c := range columns {
		existing, exists := had[c.Name]
		pin, pinned := pins[c.Name]
		switch {
		case exists:
			c.Type = existing
			continue
		case pinned:
			c.Type = pin
		case !l.isKey(c.Name) && (room <= 0 || l.NewColumns == "unmapped"):
			continue
		default:
			if c.Type = c.naturalType(); c.hasOnly(kindInteger, kindDecimal) {
				numbers = append(numbers, c)
			}
		}
		room--
	}
	return l.takeDeclaredScales(ctx, numbers)
}

func (c *fed) naturalType() sqltext.Type {
	switch kinds := c.kinds(); {
	case c.hasOnly(kindInteger):
		return sqltext.TypeOf(sqltext.Number)
	case c.hasOnly(kindInteger, kindDecimal, kindDouble) && slices.Contains(kinds, kindDouble):
		return sqltext.TypeOf(sqltext.Float)
	case len(kinds) == 1 && slices.Contains([]sqltext.Kind{sqltext.Varchar, sqltext.Boolean, sqltext.Date, sqltext.Time, sqltext.Binary}, kinds[0]):
		return sqltext.TypeOf(kinds[0])
	case c.hasOnly(append(timestampKinds, sqltext.Date)...):
		return sqltext.TypeOf(sqltext.TimestampTZ)
	default:
		return sqltext.TypeOf(sqltext.Variant)
	}
}

// takeDeclaredScales reads the files' own types for new columns of exact numbers.
// The values cannot tell: prices that begin as 10.00 would get a column with no cents.
func (l *loader) takeDeclaredScales(ctx context.Context, columns []*fed) error {
	if len(columns) == 0 {
		return nil
	}
	var files []string
	for _, c := range columns {
		for _, kind := range c.kinds() {
			remember(&files, c.examples[kind])
		}
	}
	format := l.run.Env.Schema(config.LoadsSchema).With("_PARQUET")
	if _, err := l.session.Exec(ctx, fmt.Sprintf("CREATE OR REPLACE TEMPORARY FILE FORMAT %s %s", format, fileFormats[config.Parquet])); err != nil {
		return err
	}
	declare := func(row snowflake.Row) error {
		name := columnFor(row.Text("COLUMN_NAME"))
		i := slices.IndexFunc(columns, func(c *fed) bool { return c.Name == name && c.Type.Kind != sqltext.Float })
		switch declared, _ := sqltext.ParseType(row.Text("TYPE")); { // any other type leaves the values to decide
		case i >= 0 && declared.Kind == sqltext.Float:
			columns[i].Type = declared
		case i >= 0 && declared.Kind == sqltext.Number:
			columns[i].Type = sqltext.Type{Kind: sqltext.Number, Size: 38, Scale: max(declared.Scale, columns[i].Type.Scale)}
		}
		return nil
	}
	for _, group := range inGroups(files, l.inStage) {
		err := l.session.Each(ctx, declare, fmt.Sprintf("SELECT COLUMN_NAME, TYPE FROM TABLE(INFER_SCHEMA(LOCATION => %s, FILE_FORMAT => %s, FILES => (%s)))",
			sqltext.Literal("@"+l.run.Env.FolderStage(l.Load).String()), sqltext.Literal(format.String()), sqltext.List(group, l.inStage)))
		if _, beyondIt := dataError(err); err != nil && !beyondIt {
			return fmt.Errorf("read the types of new columns: %w", err)
		}
	}
	return nil
}

// fit converts a VARIANT for the column, or gives NULL. It is sure if every value of the batch fits.
func (c *fed) fit(variant string) (value string, sure bool) {
	if c.Type.Kind == sqltext.Variant {
		return c.spelt(variant), true
	}
	var arms []string
	sure = true
	for _, kind := range c.kinds() {
		arm, always := fitKind(c.only(kind, variant), kind, c.Type)
		if sure = sure && always; arm != "" {
			arms = append(arms, arm)
		}
	}
	if len(arms) == 0 {
		return "NULL::" + c.Type.String(), false
	}
	return firstOf(arms), sure
}

// only gives NULL for a value of another kind, on which a cast would fail.
func (c *fed) only(kind sqltext.Kind, variant string) string {
	if len(c.examples) == 1 {
		return variant
	}
	return fmt.Sprintf("IFF(TYPEOF(%[1]s) = %[2]s, %[1]s, NULL)", variant, sqltext.Literal(string(kind)))
}

// spelt turns a timestamp that is to stay in a VARIANT into text. A retype would read it with fewer digits otherwise.
func (c *fed) spelt(variant string) string {
	var arms []string
	for _, kind := range c.kinds() {
		if from := sqltext.TypeOf(kind); from.IsTimestamp() {
			arms = append(arms, asVariant(c.only(kind, variant)+"::"+from.String(), from))
		}
	}
	return firstOf(append(arms, variant))
}

func firstOf(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return "COALESCE(" + strings.Join(values, ", ") + ")"
}

// fitKind converts values of one kind. It gives nothing if none of them can fit.
func fitKind(variant string, kind sqltext.Kind, to sqltext.Type) (value string, always bool) {
	from := sqltext.TypeOf(kind)
	switch {
	case from == to && kind != kindDecimal: // whose scale TYPEOF does not give
		return variant + "::" + to.String(), true
	case from.IsTimestamp() && to.IsTimestamp() && to.Size == from.Size:
		return fmt.Sprintf("%s::%s::TIMESTAMP_LTZ::%s", variant, from, to), true // by way of the session's zone, UTC
	case !convertible(to) || !convertible(from) && !from.IsSemiStructured():
		return "", false
	case from.IsTimestamp() || kind == sqltext.Date: // which a VARIANT would spell in the session's format, with fewer digits
		return convert(variant+"::"+from.String(), from, to), false
	default:
		return convert(variant, sqltext.TypeOf(sqltext.Variant), to), false
	}
}
