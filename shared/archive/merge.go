package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// apply carries out a difference's plan, and commits with it the progress that
// advance notes.
func (k *keeper) apply(ctx context.Context, purpose ledger.Purpose, d difference, advance func(*ledger.Position)) error {
	return k.commit(ctx, k.batchOf(purpose, d, advance))
}

func (k *keeper) batchOf(purpose ledger.Purpose, d difference, advance func(*ledger.Position)) batch {
	b := batch{purpose: purpose, read: d.slice, next: k.at}
	advance(&b.next)
	if d.oldest.Before(k.now) {
		b.next.Since = earlier(b.next.Since, d.oldest)
	}
	if d.paired {
		b.writes = append(b.writes, func(ctx context.Context, number int64) (ledger.Counts, error) { return k.revise(ctx, d, number) })
	}
	if d.new > 0 {
		b.writes = append(b.writes, func(ctx context.Context, number int64) (ledger.Counts, error) { return k.add(ctx, d, number) })
	}
	k.expire(&b)
	return b
}

// revise merges what has become of rows that are already archived.
func (k *keeper) revise(ctx context.Context, d difference, number int64) (ledger.Counts, error) {
	stamp := fmt.Sprintf("%s = %d", lastBatch.Name, number)
	revision, others := k.layout.columns.list("# = p.#"), ""
	switch k.Kind {
	case config.BucketView:
		others = "\nWHEN MATCHED THEN DELETE"
	case config.StateView:
		// A row that is missed for the second time ended when it was missed first. An
		// empty source gets this far only when a person has confirmed it.
		revision += fmt.Sprintf(", %s = NULL", missingSince.Name)
		others = "\n" + sqltext.Fill(`
			WHEN MATCHED AND p._ACTION = 'miss' AND a.{missingSince} IS NULL AND {sourceHasRows}
			  THEN UPDATE SET {missingSince} = {now}, {stamp}
			WHEN MATCHED THEN UPDATE SET {validTo} = COALESCE(a.{missingSince}, {now}), {stamp}`, sqltext.Parts{
			"missingSince": missingSince.Name, "validTo": validTo.Name, "stamp": stamp,
			"now": sqltext.Literal(k.now), "sourceHasRows": sqltext.Literal(d.held > 0),
		})
	case config.EventView:
	}
	counts, err := snowflake.One(ctx, k.Session, func(row snowflake.Row) ledger.Counts {
		counts := ledger.Counts{Updated: row.Int("number of rows updated")}
		if k.Kind == config.BucketView {
			counts.Removed = row.Int("number of rows deleted")
		}
		return counts
	}, fmt.Sprintf(`MERGE INTO %s a USING (%s) p
ON p._STORED = %s AND EQUAL_NULL(p._AT, %s) AND %s
WHEN MATCHED AND p._ACTION = 'revise' THEN UPDATE SET %s, %s%s`,
		k.Table, k.changesSQL(), k.identity("a."), k.timeOf("a."), k.live("a.", d.touched()), revision, stamp, others))
	if err != nil {
		return counts, fmt.Errorf("merge into %s: %w", k.Table.Display(), err)
	}
	return counts, nil
}

// New rows that span more than orderedFrom are inserted in order of time, which
// MERGE cannot promise: it lets later runs skip the micro-partitions outside their
// slice. Up to fewRows share a micro-partition in any order.
const (
	orderedFrom = 2 * config.Day
	fewRows     = 100
)

// add inserts the new rows.
func (k *keeper) add(ctx context.Context, d difference, number int64) (counts ledger.Counts, err error) {
	cs := k.layout.columns
	names, values := fmt.Sprintf("%s, %s", firstBatch.Name, lastBatch.Name), fmt.Sprintf("%d, %d", number, number)
	switch k.Kind {
	case config.BucketView:
		names, values = names+", "+rowID.Name.String(), values+", UUID_STRING()"
	case config.StateView:
		names, values = names+", "+validFrom.Name.String(), values+", "+sqltext.Literal(k.now)
	case config.EventView:
	}
	insert := sqltext.Fill(`
		INSERT INTO {table} ({columns}, {ownColumns})
		SELECT {columns}, {ownValues}
		FROM ({additions})`, sqltext.Parts{
		"table": k.Table, "columns": cs.list("#"), "ownColumns": names, "ownValues": values, "additions": k.additionsSQL(d),
	})
	if d.new > fewRows && d.newest.Sub(d.oldest) > orderedFrom {
		insert += " ORDER BY _AT"
	}
	counts.Added, err = k.Exec(ctx, insert)
	if keys := cs.where(isKey); err == nil && counts.Added > 0 && len(keys) > 0 {
		counts.SharedKeys, err = snowflake.One(ctx, k.Session, func(row snowflake.Row) int64 { return row.Int("SHARED") }, k.sharedKeysSQL(d, keys, number))
	}
	if err != nil {
		return counts, fmt.Errorf("add to %s: %w", k.Table.Display(), err)
	}
	return counts, nil
}

// sharedKeysSQL counts the keys under which the batch put a row beside another.
func (k *keeper) sharedKeysSQL(d difference, keys columns, number int64) string {
	// Rows that share a key share this too, and it is the quicker to look for.
	key := "HASH(" + keys.list("#") + ")"
	sieve, among := key, d.slice
	among.only = nil
	if k.timeIsKey() && !d.undated {
		sieve, among = k.Time.String(), d.touched()
	}
	present := k.live("", among)
	if k.Kind == config.StateView {
		present += fmt.Sprintf(" AND %s IS NULL", missingSince.Name)
	}
	return sqltext.Fill(`
		SELECT COUNT(*) AS SHARED FROM (
		  SELECT 1
		  FROM {table}
		  WHERE {present} AND {sieve} IN (SELECT {sieve} FROM {difference} WHERE _STORED IS NULL)
		  GROUP BY {key}
		  HAVING COUNT(*) > 1 AND MAX({firstBatch}) = {number}
		)`, sqltext.Parts{
		"table": k.Table, "difference": k.diffTable(), "present": present, "sieve": sieve,
		"key": key, "firstBatch": firstBatch.Name, "number": number,
	})
}
