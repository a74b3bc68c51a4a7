package table

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Retyped is what a retype did.
type Retyped struct {
	Table  sqltext.Name  `json:"table"`
	Column sqltext.Ident `json:"column"`
	// From is empty if there was no such column.
	From string `json:"from"`
	To   string `json:"to"`
	// Restored counts the values that came back from _UNMAPPED_DATA, and Unmapped those that are there now.
	Restored int64 `json:"restored"`
	Unmapped int64 `json:"unmapped"`
}

// Retyper changes the types of one loaded table's columns.
type Retyper struct {
	Conn  *Conn
	Load  *config.Load
	Table sqltext.Name
	// Force lets Retype empty most of a column. Unmasked is that of [snowflake.ColumnReplacer].
	Force, Unmasked bool
}

// ColumnOf takes a column's exact name, or a field's path.
func (r Retyper) ColumnOf(field string, columns batch.Columns, memory *Memory) (sqltext.Ident, error) {
	if _, loaded := columns[ColumnUnmapped]; !loaded {
		return "", mistakef("nothing has been loaded into %s yet: to choose a type beforehand, set columns in firn.yaml", r.Table.Display())
	}
	name := sqltext.Ident(strings.Trim(field, `"`))
	if _, exact := columns[name]; !exact {
		var existing []string
		for other := range columns {
			existing = append(existing, string(other))
		}
		name = sqltext.Ident(column.NewNamer(column.Naming(r.Load.Naming).Column, existing, memory.Fields).Column(string(name)))
	}
	if IsOwnColumn(name) {
		return "", mistakef("%s is firn's own column", name.Display())
	}
	return name, nil
}

// Retype gives a column another type, or makes that column, and fills it from _UNMAPPED_DATA. It writes runID to the fence.
func (r Retyper) Retype(ctx context.Context, runID string, wanted sqltext.Column) (Retyped, error) {
	done := Retyped{Table: r.Table, Column: wanted.Name, To: wanted.Type.String()}
	columns, err := r.Conn.describe(ctx, r.Table)
	if err != nil {
		return done, err
	}
	if err := r.prepare(ctx, runID, wanted.Name); err != nil {
		return done, err
	}
	if from, exists := typesOf(columns)[wanted.Name]; exists {
		done.From = from.String()
		err = r.replace(ctx, columns, from, wanted)
	} else {
		err = r.add(ctx, wanted)
	}
	if err != nil {
		return done, err
	}
	converted, err := r.Conn.Session.Exec(ctx, r.restore(wanted).update(r.Table))
	if err != nil {
		return done, err
	}
	read, err := r.restoreRead(ctx, wanted, true)
	if err != nil {
		return done, err
	}
	done.Restored = converted + read
	done.Unmapped, err = r.CountUnmapped(ctx, wanted.Name)
	return done, err
}

func (r Retyper) replacer() snowflake.ColumnReplacer {
	replacer := r.Conn.replacer(r.Table)
	replacer.AlsoWrites = []sqltext.Ident{ColumnUnmapped}
	replacer.Unmasked = r.Unmasked
	return replacer
}

// prepare makes sure that a change of type will see every row and every value.
func (r Retyper) prepare(ctx context.Context, runID string, name sqltext.Ident) error {
	// The rows of a late COMMIT would miss the change.
	if err := (Writer{r.Conn, r.Load}).AwaitCommits(ctx, runID); err != nil {
		return err
	}
	if _, err := r.replacer().Check(ctx, name); err != nil {
		return asMistake(err)
	}
	return r.Conn.CheckRowsVisible(ctx, r.Table)
}

func (r Retyper) replace(ctx context.Context, columns []sqltext.Column, from sqltext.Type, to sqltext.Column) error {
	replacer := r.replacer()
	if from == to.Type {
		return replacer.DropScratch(ctx, columns, to.Name)
	}
	if !Convertible(from) && !from.IsSemiStructured() {
		return mistakef("firn cannot convert from %s's type: change that column by hand", to.Name.Display())
	}
	parts, err := r.readColumn(ctx, from, to)
	if err != nil {
		return err
	}
	if err := r.checkMostFit(ctx, to, parts); err != nil {
		return err
	}
	if err := replacer.AddScratch(ctx, columns, to); err != nil {
		return err
	}
	for _, fill := range []string{fillFromReadings, fillByConverting} {
		if _, err := r.Conn.Session.Exec(ctx, sqltext.Fill(fill, parts)); err != nil {
			return err
		}
	}
	_, err = replacer.Swap(ctx, columns, to.Name)
	return asMistake(err)
}

const fillFromReadings = `
	UPDATE {table}
	SET {scratch} = g.{readValue}::{type}
	FROM {readings} g
	WHERE g.{readText} = {text}`

// fillByConverting copies what does not fit to _UNMAPPED_DATA. What is there already is the exact form of a rounded value.
const fillByConverting = `
	UPDATE {table}
	SET {scratch} = {converted},
	  {unmapped} = IFF({converted} IS NULL AND GET({unmapped}, {name}) IS NULL,
	    TO_VARIANT(OBJECT_INSERT(COALESCE({unmapped}::OBJECT, OBJECT_CONSTRUCT()), {name}, {variant}, TRUE)),
	    {unmapped})
	WHERE {old} IS NOT NULL AND {scratch} IS NULL`

// readColumn stores the readings of a column's texts, and returns the parts of the statements that convert it.
func (r Retyper) readColumn(ctx context.Context, from sqltext.Type, to sqltext.Column) (sqltext.Parts, error) {
	old := r.conversion(to.Name.String(), from, to.Type)
	conventions := r.conventions(true)
	if from.Kind != sqltext.Varchar {
		conventions.DecimalMark = "" // Snowflake writes a point
	}
	if isNumber := to.Type.Kind == sqltext.Number || to.Type.Kind == sqltext.Float; isNumber && conventions.DecimalMark == "," {
		old.converted = fmt.Sprintf("IFF(CONTAINS(%s, '.'), NULL, %s)", old.text, old.converted) // 1.234 is no fraction here
	}
	readings, err := r.read(ctx, old, func(text []byte) ([]byte, bool) {
		return conventions.Fit(nil, to.Type, column.Value{Text: text, Kind: column.Cell})
	})
	if err != nil {
		return nil, err
	}
	stored, err := r.storeReadings(ctx, readings)
	return sqltext.Parts{
		"table":     r.Table,
		"old":       to.Name,
		"scratch":   r.replacer().Scratch(to.Name),
		"type":      to.Type,
		"name":      sqltext.Literal(string(to.Name)),
		"text":      old.text,
		"converted": old.converted,
		"variant":   AsVariant(to.Name.String(), from),
		"isBlank":   isBlank(old.text),
		"unmapped":  ColumnUnmapped,
		"readings":  stored,
		"readText":  readText,
		"readValue": readValue,
	}, err
}

// checkMostFit refuses a type that is probably a mistake. Null markers count as no value.
func (r Retyper) checkMostFit(ctx context.Context, to sqltext.Column, parts sqltext.Parts) error {
	if r.Force {
		return nil
	}
	var values, misfits int64
	err := r.Conn.Session.Each(ctx, func(row snowflake.Row) error {
		values, misfits = row.Int("N"), row.Int("MISFITS")
		return nil
	}, sqltext.Fill(`
		SELECT COUNT(*) AS N, COUNT(IFF({converted} IS NULL AND g.{readText} IS NULL, 1, NULL)) AS MISFITS
		FROM {table}
		LEFT JOIN {readings} g ON g.{readText} = {text}
		WHERE {old} IS NOT NULL AND NOT COALESCE({isBlank}, FALSE)`, parts))
	if err != nil || 2*misfits <= values {
		return err
	}
	hint := "check the type, and the load's date_order and decimal_mark"
	if misfits > maxReadings {
		hint = fmt.Sprintf("one retype reads at most %d different values that are not spelled as in JSON or ISO 8601", maxReadings)
	}
	return mistakef("%d of the %d values of %s would not become %s, so nothing was changed: %s; --force moves them to %s",
		misfits, values, to.Name.Display(), to.Type, hint, ColumnUnmapped)
}

// add makes a column that new_columns or max_columns held back.
func (r Retyper) add(ctx context.Context, c sqltext.Column) error {
	waiting, err := r.CountUnmapped(ctx, c.Name)
	if err != nil {
		return err
	}
	if waiting == 0 {
		return mistakef("%s has no column %s, and no such value in %s", r.Table.Display(), c.Name.Display(), ColumnUnmapped)
	}
	return r.addColumn(ctx, c)
}

func (r Retyper) addColumn(ctx context.Context, c sqltext.Column) error {
	_, err := r.Conn.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s", r.Table, c))
	return err
}
