package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// errRepeatedKey undoes a batch whose fresh rows need a closer look.
var errRepeatedKey = errors.New("a key is repeated")

// window archives a slice of the window, most of which earlier runs have read.
//
// Events that are later than every archived one cannot be in the archive, so they
// are inserted straight from the source, and copied once rather than twice. If
// any of them turns out to repeat a key, the slice is compared like any other.
func (k *keeper) window(ctx context.Context, slice span, advance func(*ledger.Position)) error {
	if k.Kind == config.EventView {
		newest, awaited, err := k.frontier(ctx, slice)
		if err != nil {
			return err
		}
		if slice.undated = awaited; !awaited && newest.Add(time.Second).Before(maxTime) {
			if err := k.appendFresh(ctx, slice, newest, advance); !errors.Is(err, errRepeatedKey) {
				return err
			}
		}
	}
	d, err := k.recheck(ctx, slice)
	if err != nil {
		return err
	}
	return k.apply(ctx, ledger.PurposeWindow, d, advance)
}

// frontier returns the time of the slice's newest archived event, and whether any
// archived event still awaits its time, and so may turn up anywhere in the slice.
func (k *keeper) frontier(ctx context.Context, slice span) (newest time.Time, awaited bool, _ error) {
	timeless := "0"
	if !k.timeIsKey() {
		timeless = fmt.Sprintf("(SELECT COUNT(*) FROM %s WHERE %s IS NULL)", k.Table, k.Time)
	}
	if err := k.Each(ctx, func(row snowflake.Row) error {
		newest, awaited = row.Time("NEWEST"), row.Int("TIMELESS") > 0
		return nil
	}, fmt.Sprintf("SELECT NEWEST, %s AS TIMELESS FROM (SELECT MAX(%s) AS NEWEST FROM %s WHERE %s)", timeless, k.Time, k.Table, slice.covers(k.Time.String()))); err != nil {
		return newest, false, fmt.Errorf("read %s: %w", k.Table.Display(), err)
	}
	return newest, awaited, nil
}

func (k *keeper) appendFresh(ctx context.Context, slice span, newest time.Time, advance func(*ledger.Position)) (err error) {
	fresh, d := slice, difference{}
	if !newest.IsZero() {
		fresh.from = earlier(newest.Truncate(time.Millisecond).Add(time.Millisecond), slice.to)
		if d, err = k.recheck(ctx, span{from: slice.from, to: fresh.from}); err != nil {
			return err
		}
	}
	b := k.batchOf(ledger.PurposeWindow, d, advance)
	b.read = slice
	b.writes = append(b.writes, func(ctx context.Context, number int64) (ledger.Counts, error) {
		return k.insertFresh(ctx, slice, fresh, number)
	})
	return k.commit(ctx, b)
}

func (k *keeper) insertFresh(ctx context.Context, slice, fresh span, number int64) (ledger.Counts, error) {
	cs, at := k.layout.columns, k.Time.String()
	insert := sqltext.Fill(`
		INSERT INTO {table} ({columns}, {firstBatch}, {lastBatch})
		SELECT {values}, {number}, {number}
		FROM {source}
		WHERE {fresh}`, sqltext.Parts{
		"table": k.Table, "columns": cs.list("#"), "firstBatch": firstBatch.Name, "lastBatch": lastBatch.Name,
		"source": k.layout.source, "values": sqltext.List(cs, column.converted), "number": number, "fresh": fresh.covers(at),
	})
	if earlier(k.now, fresh.to).Sub(fresh.from) > orderedFrom {
		insert += " ORDER BY " + at
	}
	added, err := k.Exec(ctx, insert)
	if err != nil {
		return ledger.Counts{}, fmt.Errorf("add to %s: %w", k.Table.Display(), err)
	}
	if added == 0 {
		return ledger.Counts{}, nil
	}

	if k.timeIsKey() {
		slice = fresh // no earlier row can have such a key
	}
	repeated, err := k.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s GROUP BY HASH(%s) HAVING COUNT(*) > 1 AND MAX(%s) >= %s LIMIT 1",
		k.Table, slice.covers(at), cs.identifying().list("#"), at, sqltext.Literal(fresh.from)))
	if err == nil && len(repeated.Rows) > 0 {
		err = errRepeatedKey
	}
	return ledger.Counts{Added: added}, err
}
