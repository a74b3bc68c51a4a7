package archive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/sqltext"
)

// redaction says which cells of a view can hold the event data that firn loads, which the archive must not keep.
type redaction struct {
	// columns are the view's that can.
	columns []sqltext.Ident
	// users are those of firn's functions in the account. One stays on the list once
	// its environment is gone, since the source holds its statements for a year.
	users []sqltext.Ident
}

// quotingErrors names the column in which a view quotes a value that Snowflake refused.
var quotingErrors = map[sqltext.Ident]sqltext.Ident{
	"QUERY_HISTORY":           "ERROR_MESSAGE",
	"AGGREGATE_QUERY_HISTORY": "ERRORS",
	"COPY_HISTORY":            "FIRST_ERROR_MESSAGE",
	"LOAD_HISTORY":            "FIRST_ERROR_MESSAGE",
}

func redactionOf(t *Table) (r redaction) {
	for _, c := range t.source.Columns {
		if c.Name == "BIND_VALUES" || c.Name == quotingErrors[t.View.From.Object] {
			r.columns = append(r.columns, c.Name)
		}
	}
	if r.columns != nil {
		r.users = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Position.Redacted, t.run.Env.ServiceUsers()))))
	}
	return r
}

// noteIn records that a table holds none of these cells.
func (r redaction) noteIn(position *ledger.Position) {
	position.Redacted = r.users
	position.RedactedColumns = r.columns
}

// blanks returns the cells to leave empty in a view or table that has these columns.
func (r redaction) blanks(columns []sqltext.Column) (blanks []diff.Blank) {
	for _, c := range columns {
		if slices.Contains(r.columns, diff.Original(c.Name)) {
			blanks = append(blanks, diff.Blank{Column: c.Name, When: r.isOwn(columns)})
		}
	}
	return blanks
}

// isOwn is the condition that a row tells of one of firn's statements. It goes by who signed in,
// since anybody can copy a QUERY_TAG and an administrator can take on a role. Only a dropped user,
// whose name is gone, is known by its role of the same name. The views of loads name no user, so
// there it goes by the database, after which its loader is named.
func (r redaction) isOwn(columns []sqltext.Column) string {
	text := func(names ...sqltext.Ident) string {
		for _, name := range names {
			if _, found := diff.Find(columns, name); found {
				return name.String()
			}
		}
		return "NULL::VARCHAR"
	}
	parts := sqltext.Parts{
		"user": text("USER_NAME"), "role": text("ROLE_NAME"), "database": text("TABLE_CATALOG_NAME", "CATALOG_NAME"),
		"users": sqltext.List(r.users, func(user sqltext.Ident) string { return sqltext.Literal(string(user)) }),
	}
	if slices.Contains(r.columns, "FIRST_ERROR_MESSAGE") {
		return sqltext.Fill("({database} || '_LOADER') IN ({users})", parts)
	}
	return sqltext.Fill("IFF({user} IS NULL OR STARTSWITH({user}, 'DROPPED_USER('), {role}, {user}) IN ({users})", parts)
}

// redactArchived empties the cells that the table took in before they were known to be firn's: under an
// earlier release, before it was adopted, or before another environment was named. A comparison would
// not, since NULL never overwrites a value.
func redactArchived(ctx context.Context, v *viewRun) error {
	r := redactionOf(v.Table)
	if r.columns == nil || slices.Equal(r.users, v.Position.Redacted) && slices.Equal(r.columns, v.Position.RedactedColumns) {
		return nil
	}
	var assignments, filled []string
	for _, blank := range r.blanks(v.Columns) {
		assignments = append(assignments, blank.Column.String()+" = NULL")
		filled = append(filled, blank.Column.String()+" IS NOT NULL")
	}
	found, err := amend(ctx, v, amendment{
		purpose:     ledger.PurposeRedact,
		assignments: strings.Join(assignments, ", "),
		condition:   diff.All(diff.Either(filled...), r.isOwn(v.Columns)),
	})
	if err != nil {
		return fmt.Errorf("remove event data from %s: %w", v.View.Table.Display(), err)
	}
	if found > 0 {
		v.note("removed the bound values and error messages of %d of firn's own statements", found)
	}
	done := Batch{Purpose: ledger.PurposeRedact, Next: v.Position}
	r.noteIn(&done.Next)
	return v.Commit(ctx, done)
}
