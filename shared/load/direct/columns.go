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

// fileColumn is a column of the table, and the fields of the batch's files that fill it.
type fileColumn struct {
	// Column has no type if the table is not to have it, so that its values go to _UNMAPPED_DATA.
	sqltext.Column
	// fields never stand side by side, so a record has at most one of them.
	fields []string
	// folders gives, by file, the value of the partition folder that has the column's name.
	folders map[string]string
	// examples gives, for each type that its values have, a file with such a value.
	examples map[sqltext.Kind]string
	census   column.Census

	isKey, isOrder, pinned bool
}

// What TYPEOF calls a number, and a NULL.
const (
	kindInteger sqltext.Kind = "INTEGER"
	kindDecimal sqltext.Kind = "DECIMAL"
	kindDouble  sqltext.Kind = "DOUBLE"
	kindNull    sqltext.Kind = "NULL_VALUE"
)

func (c *fileColumn) kinds() []sqltext.Kind { return slices.Sorted(maps.Keys(c.examples)) }

func (c *fileColumn) hasOnly(kinds ...sqltext.Kind) bool {
	return !slices.ContainsFunc(c.kinds(), func(kind sqltext.Kind) bool { return !slices.Contains(kinds, kind) })
}

// chooseTypes gives each column the type that it has, or is pinned to, or that its values call for.
func (p planner) chooseTypes(ctx context.Context, columns []*fileColumn, had batch.Columns) error {
	room := p.Load.MaxColumns - len(had)
	for _, own := range table.OwnColumns {
		if _, exists := had[own.Name]; !exists {
			room--
		}
	}
	var inferred, numbers []*fileColumn
	for _, c := range columns {
		existing, exists := had[c.Name]
		switch {
		case exists:
			c.Type = existing
			if existing.Kind == sqltext.Float {
				c.census.Profile |= column.ProfileOf(existing) // a decimal among doubles does not make them exact
			}
			wider, widens := c.census.Widen(existing)
			if widens && wider.Kind == sqltext.Number && !c.pinned && p.Load.Format == config.Parquet {
				numbers = append(numbers, c)
			}
			continue
		case c.pinned:
		case !c.isKey && !c.isOrder && (room <= 0 || p.Load.NewColumns == "unmapped"):
			continue
		default:
			inferred = append(inferred, c)
			if p.Load.Format == config.Parquet && c.hasOnly(kindInteger, kindDecimal) {
				numbers = append(numbers, c)
			}
		}
		room--
	}
	if err := p.addDeclaredTypes(ctx, numbers); err != nil {
		return err
	}
	for _, c := range inferred {
		c.Type = c.naturalType()
	}
	return nil
}

func (c *fileColumn) naturalType() sqltext.Type {
	kinds := c.kinds()
	if len(kinds) == 1 && c.hasOnly(sqltext.Time, sqltext.Binary) {
		return sqltext.TypeOf(kinds[0])
	}
	natural, _ := c.census.Type()
	if c.isKey { // no key is a stray
		natural, _ = c.census.Profile.Type()
	}
	if c.isOrder {
		natural, _ = c.census.OrderType()
	}
	return natural
}

// addDeclaredTypes reads the files' own types for columns of exact numbers that are new, or may widen.
// The values cannot tell: prices that begin as 10.00 would get a column with no cents.
func (p planner) addDeclaredTypes(ctx context.Context, columns []*fileColumn) error {
	if len(columns) == 0 {
		return nil
	}
	var files []string
	byField := map[string]*fileColumn{}
	for _, c := range columns {
		for _, kind := range c.kinds() {
			files = appendNew(files, c.examples[kind])
		}
		for _, field := range c.fields {
			byField[field] = c
		}
	}
	format := p.Env.Schema(config.LoadsSchema).With("_PARQUET")
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY FILE FORMAT %s %s", format, fileFormats[config.Parquet])
	if _, err := p.Session.Exec(ctx, create); err != nil {
		return err
	}
	declare := func(row snowflake.Row) error {
		c := byField[row.Text("COLUMN_NAME")]
		declared, _ := sqltext.ParseType(row.Text("TYPE")) // any other type leaves the values to decide
		if c != nil && (declared.Kind == sqltext.Float || declared.Scale > 0) {
			c.census.Profile |= column.ProfileOf(declared)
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
