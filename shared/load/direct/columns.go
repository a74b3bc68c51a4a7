package direct

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// fileColumn is a column of the table, and the columns of the batch's Parquet files that have its name.
type fileColumn struct {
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

func (c *fileColumn) kinds() []sqltext.Kind { return slices.Sorted(maps.Keys(c.examples)) }

func (c *fileColumn) hasOnly(kinds ...sqltext.Kind) bool {
	return !slices.ContainsFunc(c.kinds(), func(kind sqltext.Kind) bool { return !slices.Contains(kinds, kind) })
}

// columnFor names a column as batch mode does.
func columnFor(field string) sqltext.Ident {
	name := sqltext.Ident(column.Name(field))
	for table.IsOwnColumn(name) {
		name = "_" + name
	}
	return name
}

func isKey(load *config.Load, name sqltext.Ident) bool {
	return load.Key != "" && columnFor(load.Key) == name
}

// survey finds the columns for which the copied files have a value.
func (p planner) survey(ctx context.Context) ([]*fileColumn, error) {
	var columns []*fileColumn
	byName := map[sqltext.Ident]*fileColumn{}
	query := sqltext.Fill(`
		SELECT f.KEY AS FIELD, TYPEOF(f.VALUE) AS KIND, MIN(c.FILE) AS FILE
		FROM {copied} c, LATERAL FLATTEN(INPUT => c.DATA) f
		WHERE NOT IS_NULL_VALUE(f.VALUE)
		GROUP BY 1, 2
		ORDER BY 1, 2`, sqltext.Parts{"copied": p.name()})
	err := p.Session.Each(ctx, func(row snowflake.Row) error {
		field := row.Text("FIELD")
		name := columnFor(field)
		if slices.ContainsFunc(p.Load.Drop, func(dropped string) bool { return columnFor(dropped) == name }) {
			return nil
		}
		if byName[name] == nil {
			byName[name] = &fileColumn{Column: sqltext.Column{Name: name}, examples: map[sqltext.Kind]string{}}
			columns = append(columns, byName[name])
		}
		byName[name].fields = appendNew(byName[name].fields, field)
		byName[name].examples[sqltext.Kind(row.Text("KIND"))] = row.Text("FILE")
		return nil
	}, query)
	return columns, err
}

// chooseTypes gives each column the type that it has, or is pinned to, or that holds all its values.
func (p planner) chooseTypes(ctx context.Context, columns []*fileColumn, had batch.Columns) error {
	pins := batch.Columns{}
	for field, t := range p.Load.Columns {
		pins[columnFor(field)] = t
	}
	room := p.Load.MaxColumns - len(had)
	for _, own := range table.OwnColumns {
		if _, exists := had[own.Name]; !exists {
			room--
		}
	}
	var numbers []*fileColumn
	for _, c := range columns {
		existing, exists := had[c.Name]
		pin, pinned := pins[c.Name]
		switch {
		case exists:
			c.Type = existing
			continue
		case pinned:
			c.Type = pin
		case !isKey(p.Load, c.Name) && (room <= 0 || p.Load.NewColumns == "unmapped"):
			continue
		default:
			c.Type = c.naturalType()
			if c.hasOnly(kindInteger, kindDecimal) {
				numbers = append(numbers, c)
			}
		}
		room--
	}
	return p.takeDeclaredScales(ctx, numbers)
}

func (c *fileColumn) naturalType() sqltext.Type {
	switch kinds := c.kinds(); {
	case c.hasOnly(kindInteger):
		return sqltext.TypeOf(sqltext.Number)
	case c.hasOnly(kindInteger, kindDecimal, kindDouble) && slices.Contains(kinds, kindDouble):
		return sqltext.TypeOf(sqltext.Float)
	case len(kinds) == 1 && c.hasOnly(sqltext.Varchar, sqltext.Boolean, sqltext.Date, sqltext.Time, sqltext.Binary):
		return sqltext.TypeOf(kinds[0])
	case c.hasOnly(append(timestampKinds, sqltext.Date)...):
		return sqltext.TypeOf(sqltext.TimestampTZ)
	default:
		return sqltext.TypeOf(sqltext.Variant)
	}
}

// takeDeclaredScales reads the files' own types for new columns of exact numbers.
// The values cannot tell: prices that begin as 10.00 would get a column with no cents.
func (p planner) takeDeclaredScales(ctx context.Context, columns []*fileColumn) error {
	if len(columns) == 0 {
		return nil
	}
	var files []string
	for _, c := range columns {
		for _, kind := range c.kinds() {
			files = appendNew(files, c.examples[kind])
		}
	}
	format := p.Env.Schema(config.LoadsSchema).With("_PARQUET")
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY FILE FORMAT %s %s", format, fileFormats[config.Parquet])
	if _, err := p.Session.Exec(ctx, create); err != nil {
		return err
	}
	declare := func(row snowflake.Row) error {
		name := columnFor(row.Text("COLUMN_NAME"))
		i := slices.IndexFunc(columns, func(c *fileColumn) bool { return c.Name == name && c.Type.Kind != sqltext.Float })
		switch declared, _ := sqltext.ParseType(row.Text("TYPE")); { // any other type leaves the values to decide
		case i >= 0 && declared.Kind == sqltext.Float:
			columns[i].Type = declared
		case i >= 0 && declared.Kind == sqltext.Number:
			columns[i].Type = sqltext.Type{Kind: sqltext.Number, Size: 38, Scale: max(declared.Scale, columns[i].Type.Scale)}
		}
		return nil
	}
	for _, group := range inGroups(files, p.inStage) {
		err := p.Session.Each(ctx, declare, sqltext.Fill(`
			SELECT COLUMN_NAME, TYPE
			FROM TABLE(INFER_SCHEMA(LOCATION => {stage}, FILE_FORMAT => {format}, FILES => ({files})))`, sqltext.Parts{
			"stage":  sqltext.Literal("@" + p.Env.FolderStage(p.Load).String()),
			"format": sqltext.Literal(format.String()),
			"files":  sqltext.List(group, p.inStage),
		}))
		if _, unreadable := dataError(err); err != nil && !unreadable {
			return fmt.Errorf("read the types of new columns: %w", err)
		}
	}
	return nil
}
