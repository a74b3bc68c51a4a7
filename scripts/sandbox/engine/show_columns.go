package engine

import (
	"cmp"
	"encoding/json"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// showColumns follows docs.snowflake.com/en/sql-reference/sql/show-columns, which stops at 10,000 rows without a word.
func (s lister) showColumns(c *dialect.Cursor) Result {
	in := s.readScope(c, kindTable)
	c.End()
	result := listing(typeShow, "table_name, schema_name, column_name, data_type, kind, database_name")
	tables := s.engine.catalog.where(func(o *object) bool { return (o.Kind == kindTable || o.Kind == kindView) && o.within(in) })
	for _, o := range tables {
		if !s.may(o, "") {
			continue
		}
		for _, column := range o.Columns {
			result.Rows = append(result.Rows, []any{
				string(o.Name.Object), string(o.Name.Schema), string(column.Name), shownType(column), "COLUMN", string(o.Name.DB),
			})
		}
	}
	result.Rows = result.Rows[:min(len(result.Rows), 10_000)]
	return result
}

func shownType(column dialect.Column) string {
	t := column.Type
	names := map[sqltext.Kind]sqltext.Kind{sqltext.Number: "FIXED", sqltext.Float: "REAL", sqltext.Varchar: "TEXT"}
	shown := map[string]any{"type": cmp.Or(names[t.Kind], t.Kind), "nullable": !column.NotNull}
	switch {
	case t.Kind == sqltext.Number:
		shown["precision"] = t.Size
		shown["scale"] = t.Scale
	case t.Kind == sqltext.Varchar || t.Kind == sqltext.Binary:
		shown["length"] = t.Size
	case t.Kind == sqltext.Time || t.IsTimestamp():
		shown["precision"] = 0
		shown["scale"] = t.Size
	}
	text, err := json.Marshal(shown)
	dialect.Check(err)
	return string(text)
}
