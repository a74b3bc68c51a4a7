package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/diff"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// describeSource sets the table's source: the view's columns, and which of their cells are not to be archived.
func describeSource(ctx context.Context, t *Table) error {
	from := t.View.From
	columns, err := t.inventory.describe(ctx, t.Session, from)
	if err != nil && !snowflake.Retryable(err) {
		// Snowflake does not promise DESCRIBE on a shared view to a role that can read it.
		var none snowflake.Table
		none, err = t.Session.Query(ctx, fmt.Sprintf("SELECT * FROM %s LIMIT 0", from))
		columns = none.Columns
	}
	if snowflake.NotFound(err) || snowflake.Is(err, snowflake.CodeNoPrivilege) {
		entitled, err := t.inventory.entitled(ctx, t.Session, t.View)
		if passing(err) {
			return err
		}
		return unreadable(t, entitled)
	}
	if err != nil {
		return fmt.Errorf("describe %s: %w", from.Display(), err)
	}
	if err := checkColumns(t, columns); err != nil {
		return err
	}
	if err := checkTime(t, columns); err != nil {
		return err
	}
	t.source = diff.Source{Name: from, Columns: columns}
	t.source.Blanks = redactionOf(t).blanks(columns)
	t.source = withErasures(t, t.source)
	return nil
}

func checkColumns(t *Table, columns []sqltext.Column) error {
	view := t.View
	if t.Position.Version == 0 && view.Follows == "" {
		// Later on, a column that is absent has drifted away; now it may be a typo.
		for _, name := range slices.Concat(view.Key, view.Exclude) {
			if _, found := diff.Find(columns, name); !found {
				t.note("%s has no column %s, which its key or exclude names", view.From.Display(), name.Display())
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(columns), func(c sqltext.Column) bool { return slices.Contains(view.Exclude, c.Name) })
	if i := slices.IndexFunc(kept, func(c sqltext.Column) bool { return diff.IsReserved(c.Name) }); i >= 0 {
		return fmt.Errorf("firn uses the name of the column %s for itself: add it to the view's exclude", kept[i].Name.Display())
	}
	if len(kept) == 0 {
		return errors.New("exclude leaves no column to archive")
	}
	return nil
}

// checkTime makes sure that a history view has its time column. If the catalogue names one
// that the view never had, the view is kept as a state view, which needs none and loses no row.
func checkTime(t *Table, columns []sqltext.Column) error {
	view, position := t.View, &t.Position
	if view.Kind == config.StateView {
		return nil
	}
	at, _ := diff.Find(columns, view.Time)
	if diff.TimeRank(at.Type) > 0 {
		if position.AsState {
			position.AsState = false
			position.Through = time.Time{}
		}
		return nil
	}
	missing := fmt.Sprintf("%s has no date or timestamp column %s", view.From.Display(), view.Time.Display())
	if !view.Documented || !position.Through.IsZero() && !position.AsState {
		return errors.New(missing + ": set the view's time in firn.yaml")
	}
	position.AsState = true
	t.View.Kind = config.StateView
	t.View.Time = ""
	t.outcome.warn = true
	t.outcome.Reason = missing + ", so it is read whole and kept as dated versions"
	t.outcome.Action = "To read less, set the view's time in archive.also."
	return nil
}

// unreadable ends the work on a view that Snowflake does not show. If the role is entitled to
// it, the account lacks it, and that is nobody's fault unless the view used to have rows.
func unreadable(t *Table, entitled bool) error {
	view, o := t.View, t.outcome
	neverHadRows := t.Position.Rows == 0
	if entitled && neverHadRows {
		o.Optional = true
		return &stop{status: Skipped, reason: "this account has no view " + view.From.Display()}
	}
	role := t.run.Env.Role(config.Archiver)
	for _, grant := range toRead(view) {
		o.SQL = append(o.SQL, grant.To(role)+";")
	}
	o.Optional = neverHadRows && (view.Enterprise || view.Documented && !view.Core)
	o.warn = o.Optional
	return &stop{
		status: Skipped,
		reason: fmt.Sprintf("%s does not exist, or %s may not read it", view.From.Display(), role.Display()),
		action: "Grant the following as ACCOUNTADMIN, or add the view to archive.skip.",
	}
}
