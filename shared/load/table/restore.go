package table

import (
	"context"
	"fmt"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// maxReadings bounds the different texts that pass through this process for one column.
const maxReadings = 250_000

// The columns of the temporary table of readings. No loaded column has a $.
const (
	readText  = `"_TEXT$"`
	readValue = `"_VALUE$"`
)

var (
	textType    = sqltext.TypeOf(sqltext.Varchar)
	variantType = sqltext.TypeOf(sqltext.Variant)
)

// conversion is the SQL that reads a column, or one key of _UNMAPPED_DATA, as another type.
type conversion struct {
	// text is the value as text, and converted the value in the new type, if it is spelled as JSON or ISO 8601 would.
	text, converted string
	to              sqltext.Type
}

func (r Retyper) conversion(value string, from, to sqltext.Type) conversion {
	return conversion{text: Convert(value, from, textType), converted: convertIn(r.Load.Zone(), value, from, to), to: to}
}

func (r Retyper) conventions(chosen bool) column.Conventions {
	conventions := flatten.OptionsOf(r.Load).Conventions()
	conventions.Chosen = chosen
	return conventions
}

// read takes the texts that SQL cannot convert, such as 31/12/2025 or $5, and reads them with the
// loader's own code. It returns a text and its exact spelling for each that fits. Null markers fit nothing.
func (r Retyper) read(ctx context.Context, c conversion, fit func(text []byte) ([]byte, bool)) (readings [][]any, _ error) {
	if c.to.Kind == sqltext.Varchar || c.to.Kind == sqltext.Variant {
		return nil, nil
	}
	const longest = 64 // of a number or a time
	query := sqltext.Fill(`
		SELECT DISTINCT {text} AS TEXT
		FROM {table}
		WHERE LENGTH({text}) <= {longest} AND {converted} IS NULL
		LIMIT {limit}`, sqltext.Parts{"text": c.text, "table": r.Table, "converted": c.converted, "longest": longest, "limit": maxReadings})
	err := r.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		text := row.Text("TEXT")
		if spelled, fits := fit([]byte(text)); fits && len(spelled) > 0 {
			readings = append(readings, []any{text, string(spelled)})
		}
		return nil
	}, query)
	return readings, err
}

// storeReadings returns the temporary table that then holds them.
func (r Retyper) storeReadings(ctx context.Context, readings [][]any) (sqltext.Name, error) {
	name := r.Conn.Env.Schema(config.LoadsSchema).With("_READINGS")
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (%s VARCHAR COLLATE '', %s VARCHAR COLLATE '')", name, readText, readValue)
	if _, err := r.Conn.Session.Exec(ctx, create); err != nil {
		return name, err
	}
	_, err := r.Conn.Session.Insert(ctx, name, sqltext.Columns(sqltext.Varchar, "_TEXT$", "_VALUE$"), readings)
	return name, err
}

// restoreRead moves into the column the unmapped values that only the load's settings can read, and counts them.
func (r Retyper) restoreRead(ctx context.Context, c sqltext.Column, chosen bool) (int64, error) {
	unmapped := r.conversion(unmappedValue(c.Name), variantType, c.Type)
	readings, err := r.read(ctx, unmapped, func(text []byte) ([]byte, bool) {
		conventions := r.conventions(chosen)
		if len(column.LeadingNumber(text).Text) == len(text) {
			conventions.DecimalMark = "" // the loader gave it a decimal point on its way there
		}
		return conventions.Fit(nil, c.Type, column.Value{Text: text, Kind: column.Cell})
	})
	if err != nil || len(readings) == 0 {
		return 0, err
	}
	stored, err := r.storeReadings(ctx, readings)
	if err != nil {
		return 0, err
	}
	return r.Conn.Session.Exec(ctx, sqltext.Fill(`
		UPDATE {table}
		SET {column} = {value}::{type}, {unmapped} = {others}
		FROM {readings} g
		WHERE g.{read} = {text}`, sqltext.Parts{
		"table": r.Table, "column": c.Name, "value": "g." + readValue, "type": c.Type, "unmapped": ColumnUnmapped,
		"others": unmappedWithout(c.Name), "readings": stored, "read": readText, "text": unmapped.text,
	}))
}

// restore is the change that moves into the column each unmapped value that SQL can convert.
func (r Retyper) restore(c sqltext.Column) change {
	converted := r.conversion(unmappedValue(c.Name), variantType, c.Type).converted
	return change{
		set:   fmt.Sprintf("%s = %s,\n  %s = %s", c.Name, converted, ColumnUnmapped, unmappedWithout(c.Name)),
		where: converted + " IS NOT NULL",
	}
}

// dropMarkers is the change that forgets a column's unmapped null markers.
func dropMarkers(name sqltext.Ident) change {
	return change{
		set:   fmt.Sprintf("%s = %s", ColumnUnmapped, unmappedWithout(name)),
		where: isBlank(unmappedValue(name) + "::VARCHAR"),
	}
}

// CountUnmapped counts a column's values in _UNMAPPED_DATA.
func (r Retyper) CountUnmapped(ctx context.Context, name sqltext.Ident) (int64, error) {
	query := fmt.Sprintf("SELECT COUNT(*) AS N FROM %s WHERE %s IS NOT NULL", r.Table, unmappedValue(name))
	return snowflake.One(ctx, r.Conn.Session, readCount, query)
}

func readCount(row snowflake.Row) int64 { return row.Int("N") }

func isBlank(text string) string {
	return fmt.Sprintf("TRIM(%s) IN ('', %s)", text, sqltext.List(column.NullMarkers, sqltext.Literal))
}

func unmappedValue(name sqltext.Ident) string {
	return fmt.Sprintf("GET(%s, %s)", ColumnUnmapped, sqltext.Literal(string(name)))
}

func unmappedWithout(name sqltext.Ident) string {
	return sqltext.Fill(`IFF(ARRAY_SIZE(OBJECT_KEYS({unmapped})) = 1, NULL, TO_VARIANT(OBJECT_DELETE({unmapped}::OBJECT, {name})))`,
		sqltext.Parts{"unmapped": ColumnUnmapped, "name": sqltext.Literal(string(name))})
}
