package archive

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/archive/diff"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func hasNoZone(have, source sqltext.Type) bool {
	return have.Kind == sqltext.TimestampNTZ && diff.TimeRank(source) > diff.TimeRank(have)
}

// inUTC reads an adopted TIMESTAMP_NTZ, which is the wall clock of whoever wrote it.
func inUTC(name sqltext.Ident, zone string) string {
	if zone == "UTC" {
		return name.String()
	}
	return fmt.Sprintf("CONVERT_TIMEZONE(%s, 'UTC', %s)", sqltext.Literal(zone), name)
}

// checkZone refuses to adopt times that were written in another zone than the
// settings say, since every row would then be archived a second time. The sign is
// that rows are in the source, but some hours away. The last week's are enough,
// unless the source has none of them.
func checkZone(ctx context.Context, t *Table) error {
	have, _ := diff.Find(t.Columns, t.View.Time)
	want, _ := diff.Find(t.source.Columns, t.View.Time)
	if !hasNoZone(have.Type, want.Type) {
		return nil
	}
	near, exact, err := matchTimes(ctx, t, "(SELECT DATEADD(DAY, -7, MAX(_AT)) FROM a)")
	if err == nil && near == 0 {
		near, exact, err = matchTimes(ctx, t, sqltext.Literal(t.horizon()))
	}
	if err == nil && exact*2 < near {
		err = fmt.Errorf("%s.%s has no time zone, and read as %s its times are hours away from the source's: "+
			"set archive.adopted_zone to the zone in which it was filled",
			t.View.Table.Display(), t.View.Time.Display(), t.run.Env.Archive.AdoptedZone)
	}
	return err
}

// matchTimes counts the table's times at which the source has a like row: within
// any zone's offset, and exactly. It looks from begins on, which is SQL.
func matchTimes(ctx context.Context, t *Table, begins string) (near, exact int64, err error) {
	view := t.View
	shared := t.Layout.Columns.Where(func(c diff.Column) bool {
		have, found := diff.Find(t.Columns, c.Name)
		identifies := c.Key || view.Kind == config.BucketView || len(view.Key) == 0
		return found && identifies && c.Name != view.Time && diff.Alike(have.Type, c.SourceType)
	})
	err = t.Session.Each(ctx, func(row snowflake.Row) error {
		near, exact = row.Int("NEAR"), row.Int("EXACT")
		return nil
	}, sqltext.Fill(`
		WITH a AS (SELECT {columns} FROM {table})
		SELECT COUNT(DISTINCT a._AT) AS NEAR, COUNT(DISTINCT IFF(s.{time} = a._AT, a._AT, NULL)) AS EXACT
		FROM a
		JOIN {source} s ON {alike} AND ABS(DATEDIFF(HOUR, a._AT, s.{time})) <= 14
		WHERE a._AT >= {begins} AND s.{time} >= {begins}`, sqltext.Parts{
		"table": view.Table, "source": t.Layout.Source, "time": view.Time, "begins": begins,
		"columns": strings.Join(append(shared.With("#"), inUTC(view.Time, t.run.Env.Archive.AdoptedZone)+"::TIMESTAMP_LTZ AS _AT"), ", "),
		"alike":   diff.All(shared.With("EQUAL_NULL(s.#, a.#)")...),
	}))
	return near, exact, err
}
