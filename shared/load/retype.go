package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// retypingPrefix marks the column that takes another's place. No field gets a name with a $.
const retypingPrefix = "_RETYPING$"

// Retyped is what Retype did.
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

// mistake is an error in what was asked, and so no reason to alert or to retry.
type mistake struct{ error }

// Retype gives a column another type, or makes one that new_columns or
// max_columns held back, and fills it from _UNMAPPED_DATA. A value that does not
// fit the type exactly stays there, or moves there. The table may be named by its load.
func Retype(ctx context.Context, run *job.Run, table, column, dataType string) (Retyped, error) {
	to, err := sqltext.ParseType(dataType)
	if err != nil {
		return Retyped{}, err
	}
	if !convertible(to) {
		return Retyped{}, fmt.Errorf("a column cannot be retyped to %s: use text, number(p,s), float, boolean, date, timestamp or variant", to)
	}
	load, name, err := findOwner(ctx, run, table)
	if err != nil {
		return Retyped{}, err
	}
	l, done := newLoader(run, load), Retyped{Table: name, To: to.String()}
	var refusal error
	_, err = l.do(ctx, true, func(ctx context.Context) error {
		err := l.retype(ctx, &done, column, to)
		if _, ok := errors.AsType[mistake](err); ok {
			refusal, err = err, nil
		}
		return err
	})
	return done, errors.Join(refusal, err)
}

func findOwner(ctx context.Context, run *job.Run, table string) (*config.Load, sqltext.Name, error) {
	asked, _ := sqltext.ParseName(table)
	var known []string
	var byLoadName *config.Load
	for i := range run.Env.Loads {
		load := &run.Env.Loads[i]
		tables := []sqltext.Name{load.Table.Name}
		if load.Table.Template != "" {
			record, err := job.ReadRecord[State](ctx, run.Store, TaskName(load))
			if err != nil {
				return nil, asked, err
			}
			tables = record.State.Tables
		} else if strings.EqualFold(load.Name, table) {
			byLoadName = load
		}
		if name := asked.In(run.Env.Snowflake.DB, run.Env.Snowflake.Schema); slices.Contains(tables, name) {
			return load, name, nil
		}
		known = append(known, sqltext.List(tables, sqltext.Name.Display))
	}
	if byLoadName != nil {
		return byLoadName, byLoadName.Table.Name, nil
	}
	return nil, asked, fmt.Errorf("no load writes a table %s; the loaded tables are: %s", table, strings.Join(known, ", "))
}

func (l *loader) retype(ctx context.Context, done *Retyped, field string, to sqltext.Type) error {
	columns, err := l.describe(ctx, done.Table)
	if err != nil {
		return err
	}
	if _, loaded := columns[columnUnmapped]; !loaded {
		return mistake{fmt.Errorf("nothing has been loaded into %s yet: to choose a type beforehand, set columns in firn.yaml", done.Table.Display())}
	}
	name := sqltext.Ident(strings.Trim(field, `"`))
	if _, exact := columns[name]; !exact {
		name = sqltext.Ident(column.Naming(l.Naming).Column(string(name)))
	}
	if slices.ContainsFunc(ownColumns, func(c sqltext.Column) bool { return c.Name == name }) {
		return mistake{fmt.Errorf("%s is firn's own column", name.Display())}
	}
	done.Column = name
	if err := l.wake(ctx); err != nil {
		return err
	}
	// An empty transaction waits for a late COMMIT, whose rows would miss the change.
	if err := l.transact(ctx, l.id, func() error { return nil }); err != nil {
		return err
	}
	shown, err := l.sightOf(ctx, done.Table)
	if err == nil {
		err = shown.allowRetype(name)
	}
	if err != nil {
		return err
	}

	switch from, exists := columns[name]; {
	case !exists:
		err = l.addUnmappedColumn(ctx, done, to)
	case from != to:
		done.From, err = from.String(), l.replaceColumn(ctx, done, columns, to)
	default:
		done.From = from.String()
	}
	if err != nil {
		return err
	}
	if done.Restored, err = l.session.Exec(ctx, restoreSQL(done.Table, done.Column, to)); err != nil {
		return err
	}
	if told, ok := l.state.Unmapped[done.Table]; ok {
		l.state.Unmapped[done.Table] = slices.DeleteFunc(told, func(other string) bool { return other == string(name) })
	}
	done.Unmapped, err = l.countUnmapped(ctx, done)
	return err
}

func (l *loader) countUnmapped(ctx context.Context, done *Retyped) (int64, error) {
	return snowflake.One(ctx, l.session, func(row snowflake.Row) int64 { return row.Int("N") },
		fmt.Sprintf("SELECT COUNT(*) AS N FROM %s WHERE %s IS NOT NULL", done.Table, unmappedValue(done.Column)))
}

func (l *loader) addUnmappedColumn(ctx context.Context, done *Retyped, to sqltext.Type) error {
	waiting, err := l.countUnmapped(ctx, done)
	if err != nil {
		return err
	}
	if waiting == 0 {
		return mistake{fmt.Errorf("%s has no column %s, and no such value in %s", done.Table.Display(), done.Column.Display(), columnUnmapped)}
	}
	_, err = l.session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s %s", done.Table, done.Column, to))
	return err
}

// replaceColumn works around Snowflake's never changing a type in place. Each
// statement commits, and the run may die after any: until the old column is
// dropped the new one is scratch, and afterwards describe finishes the job.
func (l *loader) replaceColumn(ctx context.Context, done *Retyped, columns columnTypes, to sqltext.Type) error {
	from := columns[done.Column]
	if !convertible(from) && !from.IsSemiStructured() {
		return mistake{fmt.Errorf("firn cannot convert from %s's type: change that column by hand", done.Column.Display())}
	}
	scratch := retypingPrefix + done.Column
	statements := []string{
		fmt.Sprintf("ALTER TABLE %s DROP COLUMN %s", done.Table, scratch),
		fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", done.Table, scratch, to),
		convertSQL(done.Table, done.Column, scratch, from, to),
		fmt.Sprintf("ALTER TABLE %s DROP COLUMN %s", done.Table, done.Column),
	}
	if _, leftover := columns[scratch]; !leftover {
		statements = statements[1:]
	}
	for _, statement := range statements {
		if _, err := l.session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return l.finishRetype(ctx, done.Table, done.Column)
}

func (l *loader) finishRetype(ctx context.Context, table sqltext.Name, column sqltext.Ident) error {
	_, err := l.session.Exec(ctx, fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, retypingPrefix+column, column))
	return err
}
