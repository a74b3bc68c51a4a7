package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// blankNoted blanks the cells that [Search] has noted under an id, and counts them. It needs no value, and may be repeated.
func blankNoted(ctx context.Context, d *driver, id string) (found erasure.Findings, err error) {
	env := d.run.Env
	found.Counts = []erasure.Count{}
	var noted map[sqltext.Ident]map[sqltext.Ident]int64
	err = d.sessions.With(ctx, func(session *snowflake.Session) (err error) {
		noted, err = ledger.Of(env).ErasedBy(ctx, session, id)
		return err
	})
	if err != nil {
		return found, err
	}
	views := slices.DeleteFunc(slices.Clone(env.Archive.Views), func(view config.View) bool { return noted[view.Name] == nil })
	runs, err := d.visit(ctx, views, func(ctx context.Context, v *viewRun) error { return blank(ctx, v, id, noted[v.View.Name]) })
	for _, o := range finishAll(runs) {
		for column, rows := range noted[o.View] {
			found.Count(erasure.Count{Table: o.Table, Column: column, Rows: rows, Action: erasure.Blank})
		}
		switch o.Status {
		case Archived:
		case Unfinished:
			err = errors.Join(err, errOutOfTime)
		default:
			err = errors.Join(err, fmt.Errorf("blank the cells of %s: %w", o.Table.Display(), cmp.Or(o.err, errors.New(o.Reason))))
		}
	}
	return found, err
}

// blank changes each row once, whichever of its columns were noted, together with their former copies.
func blank(ctx context.Context, v *viewRun, id string, noted map[sqltext.Ident]int64) error {
	if err := v.describeTable(ctx); err != nil {
		return err
	}
	var assignments, filled []string
	for _, c := range v.Columns {
		name := diff.Original(c.Name)
		if noted[name] == 0 {
			continue
		}
		parts := sqltext.Parts{"column": c.Name, "name": sqltext.Literal(string(name))}
		parts["isNoted"] = sqltext.Fill("ARRAY_CONTAINS(TO_VARIANT({name}), ERASED$COLUMNS)", parts)
		assignments = append(assignments, sqltext.Fill("{column} = IFF({isNoted}, NULL, {column})", parts))
		filled = append(filled, sqltext.Fill("{isNoted} AND {column} IS NOT NULL", parts))
	}
	if assignments == nil {
		return nil
	}
	v.Layout = diff.LayOut(v.View, diff.Source{Columns: v.Columns}, v.Columns, nil)
	_, err := amend(ctx, v, amendment{
		purpose:     ledger.Erase,
		with:        ledger.Of(v.run.Env).ErasedRows(id, v.View.Name),
		assignments: strings.Join(assignments, ", "),
		condition:   "_ROW_ID = ERASED$ID AND " + diff.Either(filled...),
	})
	return err
}

// withErasures has the source read with NULL in each cell that has been erased.
func withErasures(t *Table, source diff.Source) diff.Source {
	var erasures []diff.Erasure
	for _, c := range t.erased {
		erasures = append(erasures, diff.Erasure{Column: c.Name, Key: c.Key, Cells: c.Cells})
	}
	return source.WithErasures(erasures, ledger.Of(t.run.Env).ErasedIDs(t.View.Name))
}
