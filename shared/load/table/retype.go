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

// Mistake is an error in what was asked, and so no reason to alert or to retry.
type Mistake string

func (m Mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return Mistake(fmt.Sprintf(format, args...)) }

// Retyper changes the types of one loaded table's columns.
type Retyper struct {
	Conn   *Conn
	Load   *config.Load
	Table  sqltext.Name
	Naming column.Naming
}

// Retype gives a field's column another type, or makes that column, and fills it
// from _UNMAPPED_DATA. It writes runID to the fence.
func (r Retyper) Retype(ctx context.Context, runID, field string, to sqltext.Type) (Retyped, error) {
	done := Retyped{Table: r.Table, To: to.String()}
	columns, err := r.Conn.describe(ctx, r.Table)
	if err != nil {
		return done, err
	}
	types := typesOf(columns)
	done.Column, err = r.columnOf(field, types)
	if err != nil {
		return done, err
	}
	if err := r.prepare(ctx, runID, done.Column); err != nil {
		return done, err
	}

	wanted := sqltext.Column{Name: done.Column, Type: to}
	if from, exists := types[done.Column]; exists {
		done.From = from.String()
		err = r.replace(ctx, columns, from, wanted)
	} else {
		err = r.add(ctx, wanted)
	}
	if err != nil {
		return done, err
	}
	done.Restored, err = r.Conn.Session.Exec(ctx, restoreSQL(r.Table, wanted))
	if err != nil {
		return done, err
	}
	done.Unmapped, err = r.countUnmapped(ctx, done.Column)
	return done, err
}

// columnOf takes a column's exact name, or a field's path.
func (r Retyper) columnOf(field string, columns batch.Columns) (sqltext.Ident, error) {
	if _, loaded := columns[ColumnUnmapped]; !loaded {
		return "", mistakef("nothing has been loaded into %s yet: to choose a type beforehand, set columns in firn.yaml", r.Table.Display())
	}
	name := sqltext.Ident(strings.Trim(field, `"`))
	if _, exact := columns[name]; !exact {
		name = sqltext.Ident(r.Naming.Column(string(name)))
	}
	if IsOwnColumn(name) {
		return "", mistakef("%s is firn's own column", name.Display())
	}
	return name, nil
}

// prepare makes sure that the retype will see every row and every value.
func (r Retyper) prepare(ctx context.Context, runID string, name sqltext.Ident) error {
	if err := r.Conn.Wake(ctx); err != nil {
		return err
	}
	// An empty transaction waits for a late COMMIT, whose rows would miss the change.
	if err := fenceOf(r.Conn, r.Load).transact(ctx, runID, "", func() error { return nil }); err != nil {
		return err
	}
	shown, err := readVisibility(ctx, r.Conn.Session, r.Table)
	if err != nil {
		return err
	}
	return shown.allowRetype(name)
}

func (r Retyper) replace(ctx context.Context, columns []sqltext.Column, from sqltext.Type, to sqltext.Column) error {
	if from == to.Type {
		return nil
	}
	if !Convertible(from) && !from.IsSemiStructured() {
		return mistakef("firn cannot convert from %s's type: change that column by hand", to.Name.Display())
	}
	_, err := r.Conn.replacer(r.Table).Replace(ctx, columns, to, func(scratch sqltext.Ident) string {
		return convertSQL(r.Table, scratch, from, to)
	})
	return err
}

// add makes a column that new_columns or max_columns held back.
func (r Retyper) add(ctx context.Context, c sqltext.Column) error {
	waiting, err := r.countUnmapped(ctx, c.Name)
	if err != nil {
		return err
	}
	if waiting == 0 {
		return mistakef("%s has no column %s, and no such value in %s", r.Table.Display(), c.Name.Display(), ColumnUnmapped)
	}
	_, err = r.Conn.Session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s", r.Table, c))
	return err
}

func (r Retyper) countUnmapped(ctx context.Context, name sqltext.Ident) (int64, error) {
	query := fmt.Sprintf("SELECT COUNT(*) AS N FROM %s WHERE %s IS NOT NULL", r.Table, unmappedValue(name))
	return snowflake.One(ctx, r.Conn.Session, readCount, query)
}

func readCount(row snowflake.Row) int64 { return row.Int("N") }

func unmappedValue(name sqltext.Ident) string {
	return fmt.Sprintf("GET(%s, %s)", ColumnUnmapped, sqltext.Literal(string(name)))
}

// convertSQL fills the scratch column from the old one, and copies what does not fit to _UNMAPPED_DATA.
func convertSQL(table sqltext.Name, scratch sqltext.Ident, from sqltext.Type, to sqltext.Column) string {
	return sqltext.Fill(`
		UPDATE {table}
		SET {scratch} = {converted},
		  {unmapped} = IFF({converted} IS NULL,
		    TO_VARIANT(OBJECT_INSERT(COALESCE({unmapped}::OBJECT, OBJECT_CONSTRUCT()), {name}, {variant}, TRUE)),
		    {unmapped})
		WHERE {old} IS NOT NULL`, sqltext.Parts{
		"table":     table,
		"scratch":   scratch,
		"old":       to.Name,
		"name":      sqltext.Literal(string(to.Name)),
		"converted": Convert(to.Name.String(), from, to.Type),
		"variant":   AsVariant(to.Name.String(), from),
		"unmapped":  ColumnUnmapped,
	})
}

// restoreSQL moves into the column each unmapped value that now fits it.
func restoreSQL(table sqltext.Name, c sqltext.Column) string {
	return sqltext.Fill(`
		UPDATE {table}
		SET {column} = {converted},
		  {unmapped} = IFF(ARRAY_SIZE(OBJECT_KEYS({unmapped})) = 1, NULL, TO_VARIANT(OBJECT_DELETE({unmapped}::OBJECT, {name})))
		WHERE {converted} IS NOT NULL`, sqltext.Parts{
		"table":     table,
		"column":    c.Name,
		"name":      sqltext.Literal(string(c.Name)),
		"converted": Convert(unmappedValue(c.Name), sqltext.TypeOf(sqltext.Variant), c.Type),
		"unmapped":  ColumnUnmapped,
	})
}
