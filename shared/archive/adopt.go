package archive

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// start gives an empty table its starting point. Batch numbers and gaps outlive a table.
func (k *keeper) start(keep time.Duration) {
	k.at = ledger.Position{
		Version: ledger.Version, Batch: k.at.Batch, RunAt: k.at.RunAt, Gaps: k.at.Gaps,
		KeepSeconds: int64(keep.Seconds()), Redacted: k.layout.redacted,
	}
}

// adopt carries on in a table that something else has filled. Its rows stay as
// they are; the backfill then completes those that the source still holds.
func (k *keeper) adopt(ctx context.Context) error {
	if err := k.allowNulls(ctx); err != nil {
		return err
	}
	var found ledger.Position
	var newest time.Time
	// A row dated in the future says nothing of how long the table was filled.
	dated := span{from: minTime, to: k.now.Add(config.Day)}.covers(k.timeOf("a."))
	survey := sqltext.Fill(`
		SELECT COUNT(*) AS "all rows", MAX({lastBatch}) AS "last batch",
		  MIN({time}) AS "first time", MAX({time}) AS "last time", {counts}
		FROM {table} a`, sqltext.Parts{
		"table":     k.Table,
		"lastBatch": lastBatch.Name,
		"time":      fmt.Sprintf("IFF(%s, %s, NULL)", dated, k.timeOf("a.")),
		"counts":    k.layout.columns.list("COUNT(a.#) AS #"),
	})
	if err := k.Each(ctx, func(row snowflake.Row) error {
		found.Rows, found.Batch, found.Since, newest = row.Int("all rows"), row.Int("last batch"), row.Time("first time"), row.Time("last time")
		for _, c := range k.layout.columns {
			// A column with no value at all is one that the table was filled without.
			if k.Kind == config.StateView && row.Int(string(c.Name)) > 0 {
				found.Columns = append(found.Columns, c.Name)
			}
		}
		return nil
	}, survey); err != nil {
		return fmt.Errorf("survey %s: %w", k.Table.Display(), err)
	}
	if found.Rows == 0 {
		k.start(k.Keep.Duration)
		return nil
	}

	// Whoever filled it kept its rows forever, so any keep is a shortening.
	found.Version, found.Gaps = ledger.Version, k.at.Gaps
	b := batch{purpose: ledger.PurposeAdopt, next: found}
	if !newest.IsZero() {
		var err error
		if b.gap, err = k.gapAfter(ctx, newest); err != nil {
			return err
		}
	}
	if k.Kind == config.BucketView {
		b.writes = append(b.writes, func(ctx context.Context, _ int64) (ledger.Counts, error) {
			return ledger.Counts{}, k.send(ctx, sqltext.Fill("UPDATE {table} SET {id} = UUID_STRING() WHERE {id} IS NULL",
				sqltext.Parts{"table": k.Table, "id": rowID.Name}))
		})
	}
	handover := k.handover(ctx)
	if err := k.commit(ctx, b); err != nil {
		return err
	}
	k.note("adopted %s, with its %d rows; stop whatever filled it before", k.Table.Display(), found.Rows)
	k.outcome.adopted, k.outcome.SQL = true, handover
	return nil
}

// allowNulls lifts NOT NULL, which the source does not promise.
func (k *keeper) allowNulls(ctx context.Context) error {
	var statements []string
	if err := k.Each(ctx, func(row snowflake.Row) error {
		if row.Text("null?") == "N" {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL", k.Table, sqltext.Ident(row.Text("name"))))
		}
		return nil
	}, "DESCRIBE TABLE "+k.Table.String()); err != nil {
		return err
	}
	return k.send(ctx, statements...)
}

// handover writes the SQL that stops the task which filled the table, and gives
// the table to firn. TASK_HISTORY names the task, if it has run lately.
func (k *keeper) handover(ctx context.Context) []string {
	statements, err := snowflake.Collect(ctx, k.Session, func(row snowflake.Row) string {
		task := sqltext.Name{DB: sqltext.Ident(row.Text("DATABASE_NAME")), Schema: sqltext.Ident(row.Text("SCHEMA_NAME")), Object: sqltext.Ident(row.Text("NAME"))}
		return fmt.Sprintf("ALTER TASK %s SUSPEND;", task)
	}, fmt.Sprintf(`SELECT DISTINCT DATABASE_NAME, SCHEMA_NAME, NAME FROM %s
WHERE COMPLETED_TIME >= %s AND REGEXP_LIKE(QUERY_TEXT, ?, 'is') ORDER BY 1, 2, 3`,
		k.crew.run.Env.Archive.SourceSchema.With("TASK_HISTORY"), sqltext.Literal(k.now.Add(-35*config.Day))),
		`.*(MERGE|INSERT)\s+INTO\s+(\S*\.)?"?`+regexp.QuoteMeta(string(k.Table.Object))+`"?[\s(].*`)
	if err != nil || len(statements) == 0 {
		statements = []string{fmt.Sprintf("-- ALTER TASK <the task that fills %s> SUSPEND;  (SHOW TASKS lists them)", k.Table)}
	}
	role := k.crew.run.Env.Role(config.Archiver)
	return append(statements,
		fmt.Sprintf("GRANT USAGE ON DATABASE %s TO ROLE %s;", k.Table.DB, role),
		fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO ROLE %s;", k.Table.With(""), role),
		fmt.Sprintf("GRANT OWNERSHIP ON TABLE %s TO ROLE %s COPY CURRENT GRANTS;", k.Table, role))
}

func hasNoZone(have, source sqltext.Type) bool {
	return have.Kind == sqltext.TimestampNTZ && timeRank(source) > timeRank(have)
}

// inUTC reads an adopted TIMESTAMP_NTZ, which is the wall clock of whoever wrote it.
func (k *keeper) inUTC(name sqltext.Ident) string {
	zone := k.crew.run.Env.Archive.AdoptedZone
	if zone == "UTC" {
		return name.String()
	}
	return fmt.Sprintf("CONVERT_TIMEZONE(%s, 'UTC', %s)", sqltext.Literal(zone), name)
}

// checkZone refuses to adopt times that were written in another zone than the
// settings say, since every row would then be archived a second time. The sign is
// that rows are in the source, but some hours away. The last week's are enough,
// unless the source has none of them.
func (k *keeper) checkZone(ctx context.Context, source, table []sqltext.Column) error {
	have, _ := find(table, k.Time)
	if want, _ := find(source, k.Time); !hasNoZone(have.Type, want.Type) {
		return nil
	}
	shared := k.layout.columns.where(func(c column) bool {
		have, ok := find(table, c.Name)
		return ok && c.Name != k.Time && alike(have.Type, c.source) && (c.key || k.Kind == config.BucketView || len(k.Key) == 0)
	})
	near, exact, err := k.matchTimes(ctx, shared, "(SELECT DATEADD(DAY, -7, MAX(_AT)) FROM a)")
	if err == nil && near == 0 {
		near, exact, err = k.matchTimes(ctx, shared, sqltext.Literal(k.horizon()))
	}
	if err == nil && exact*2 < near {
		err = fmt.Errorf("%s.%s has no time zone, and read as %s its times are hours away from the source's: set archive.adopted_zone to the zone in which it was filled",
			k.Table.Display(), k.Time.Display(), k.crew.run.Env.Archive.AdoptedZone)
	}
	return err
}

// matchTimes counts the table's times at which the source has a like row: within
// any zone's offset, and exactly. It looks from begins on, which is SQL.
func (k *keeper) matchTimes(ctx context.Context, shared columns, begins string) (near, exact int64, err error) {
	err = k.Each(ctx, func(row snowflake.Row) error {
		near, exact = row.Int("NEAR"), row.Int("EXACT")
		return nil
	}, sqltext.Fill(`
		WITH a AS (SELECT {columns} FROM {table})
		SELECT COUNT(DISTINCT a._AT) AS NEAR, COUNT(DISTINCT IFF(s.{time} = a._AT, a._AT, NULL)) AS EXACT
		FROM a
		JOIN {source} s ON {alike} AND ABS(DATEDIFF(HOUR, a._AT, s.{time})) <= 14
		WHERE a._AT >= {begins} AND s.{time} >= {begins}`, sqltext.Parts{
		"table": k.Table, "source": k.layout.source, "time": k.Time, "begins": begins,
		"columns": strings.Join(append(shared.with("#"), k.inUTC(k.Time)+"::TIMESTAMP_LTZ AS _AT"), ", "),
		"alike":   all(shared.with("EQUAL_NULL(s.#, a.#)")...),
	}))
	return near, exact, err
}
