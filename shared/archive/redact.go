package archive

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// bindValues is the column in which QUERY_HISTORY shows a statement's bound values.
// Those of firn's own statements are event data, which the archive must not keep.
const bindValues sqltext.Ident = "BIND_VALUES"

// bindValuesColumn also matches what a change of type has left of that column.
var bindValuesColumn = regexp.MustCompile(`^(_FORMER_\d+_)?BIND_VALUES$`)

func hasBoundValues(columns []sqltext.Column) bool {
	_, found := find(columns, bindValues)
	return found
}

// firnUsers lists the users of firn's functions in the account. A user stays on the
// list once its environment is gone, since the source holds its statements for a year.
func (k *keeper) firnUsers() []sqltext.Ident {
	users := slices.Concat(k.at.Redacted, k.crew.run.Env.ServiceUsers())
	slices.Sort(users)
	return slices.Compact(users)
}

// sentBy is the SQL condition that one of the users sent a row's statement. It goes by
// who signed in, since anybody can copy a QUERY_TAG and an administrator can take on a
// role. Only a dropped user, whose name is gone, is known by its role of the same name.
func sentBy(users []sqltext.Ident, columns []sqltext.Column) string {
	text := func(name sqltext.Ident) string {
		if _, found := find(columns, name); found {
			return name.String()
		}
		return "NULL::VARCHAR"
	}
	return sqltext.Fill(`
		IFF({user} IS NULL OR STARTSWITH({user}, 'DROPPED_USER('), {role}, {user}) IN ({users})`, sqltext.Parts{
		"user":  text("USER_NAME"),
		"role":  text("ROLE_NAME"),
		"users": sqltext.List(users, func(user sqltext.Ident) string { return sqltext.Literal(string(user)) }),
	})
}

// redactedSource is a view without the bound values of some users' statements.
func redactedSource(view sqltext.Name, columns []sqltext.Column, users []sqltext.Ident) string {
	values := sqltext.List(columns, func(c sqltext.Column) string {
		if c.Name != bindValues {
			return c.Name.String()
		}
		return sqltext.Fill("IFF({own}, NULL, {column}) AS {column}", sqltext.Parts{"own": sentBy(users, columns), "column": c.Name})
	})
	return sqltext.Fill("(SELECT {values} FROM {view})", sqltext.Parts{"values": values, "view": view})
}

// redactArchived removes the bound values that the table took in before their users
// were on its list: under an earlier release, before it was adopted, or before another
// environment was known. A comparison would not, since NULL never overwrites a value.
func (k *keeper) redactArchived(ctx context.Context) error {
	users := k.layout.redacted
	if users == nil || slices.Equal(users, k.at.Redacted) {
		return nil
	}
	table, err := k.Describe(ctx, k.Table)
	if err != nil {
		return fmt.Errorf("describe %s: %w", k.Table.Display(), err)
	}
	var blanks, filled []string
	for _, c := range table {
		if bindValuesColumn.MatchString(string(c.Name)) {
			blanks = append(blanks, c.Name.String()+" = NULL")
			filled = append(filled, c.Name.String()+" IS NOT NULL")
		}
	}
	if err := k.blank(ctx, strings.Join(blanks, ", "), all(either(filled...), sentBy(users, table))); err != nil {
		return fmt.Errorf("remove firn's own bound values from %s: %w", k.Table.Display(), err)
	}
	done := batch{purpose: ledger.PurposeRedact, next: k.at}
	done.next.Redacted = users
	return k.commit(ctx, done)
}

// blank applies assignments to the rows that meet a condition, which those must end.
// It goes in slices from the oldest such row, so a run that is cut short loses no work.
func (k *keeper) blank(ctx context.Context, assignments, condition string) error {
	parts := sqltext.Parts{
		"table": k.Table, "time": k.Time, "lastBatch": lastBatch.Name, "assignments": assignments, "condition": condition,
	}
	var rows int64
	left := span{undated: true}
	err := k.Each(ctx, func(row snowflake.Row) error {
		rows = row.Int("FOUND")
		left.from = later(row.Time("OLDEST"), minTime)
		return nil
	}, sqltext.Fill("SELECT COUNT(*) AS FOUND, MIN({time}) AS OLDEST FROM {table} WHERE {condition}", parts))
	if err != nil || rows == 0 {
		return err
	}
	k.note("removing the bound values of %d of firn's own statements", rows)
	return k.inSlices(ctx, left, func(ctx context.Context, slice span) error {
		b := batch{purpose: ledger.PurposeRedact, next: k.at}
		b.writes = append(b.writes, func(ctx context.Context, number int64) (ledger.Counts, error) {
			updated, err := k.Exec(ctx, sqltext.Fill(`
				UPDATE {table}
				SET {assignments}, {lastBatch} = {number}
				WHERE {condition} AND {inSlice}`,
				parts.With(sqltext.Parts{"number": number, "inSlice": slice.covers(k.Time.String())})))
			return ledger.Counts{Updated: updated}, err
		})
		return k.commit(ctx, b)
	})
}
