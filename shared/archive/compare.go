package archive

import (
	"context"
	"fmt"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// difference is how a slice of the source differs from the archive. Its rows are
// in the session's temporary tables.
//
// A source row that the archive has exactly is settled. Of the rest, a source row
// is new and an archived one an orphan: it has changed, vanished or expired.
type difference struct {
	slice span
	// held counts the source's rows, but for an event view only the new ones.
	held, new, orphans int64
	// oldest and newest bound the held rows' times.
	oldest, newest time.Time
	undated        bool
	// repeats says that the source has some new row more than once.
	repeats bool
	// paired says that new rows and orphans have been matched up; see pair.
	paired bool
}

func (k *keeper) diffTable() sqltext.Name { return k.ledger.Schema().With("_DIFFERENCE") }

// compare reads the slice of the source once. Everything after it works from that
// one reading, so a view that changes meanwhile cannot be seen in two states.
func (k *keeper) compare(ctx context.Context, slice span) (difference, error) {
	d := difference{slice: slice}
	if _, err := k.Exec(ctx, k.diffSQL(slice)); err != nil {
		return d, fmt.Errorf("read %s: %w", k.From.Display(), err)
	}
	var newestOrphan time.Time
	if err := k.Each(ctx, func(row snowflake.Row) error {
		d.held, d.new, d.orphans, d.undated = row.Int("HELD"), row.Int("UNKEPT"), row.Int("ORPHANS"), row.Int("UNDATED") > 0
		d.oldest, d.newest, newestOrphan = row.Time("OLDEST"), row.Time("NEWEST"), row.Time("NEWEST_ORPHAN")
		d.repeats = k.Kind != config.BucketView && row.Int("DIFFERENT") < d.new
		return nil
	}, `SELECT COUNT_IF(_HELD) AS HELD, COUNT_IF(_STORED IS NULL) AS UNKEPT, COUNT_IF(NOT _HELD) AS ORPHANS, COUNT_IF(_AT IS NULL) AS UNDATED,
  COUNT(DISTINCT IFF(_STORED IS NULL, _HASH, NULL)) AS DIFFERENT, MIN(IFF(_HELD, _AT, NULL)) AS OLDEST, MAX(IFF(_HELD, _AT, NULL)) AS NEWEST, MAX(IFF(_HELD, NULL, _AT)) AS NEWEST_ORPHAN
FROM `+fmt.Sprintf("(SELECT IFF(%s, NULL, d._AT) AS _AT, _HASH, _HELD, _STORED FROM %s d)", isUndated("d._AT"), k.diffTable())); err != nil {
		return d, err
	}
	// Orphans older than every held row have simply expired.
	inDoubt := d.held > 0 && (d.undated || !newestOrphan.Before(d.oldest))
	if d.paired = d.orphans > 0 && (inDoubt || k.Kind == config.StateView); d.paired {
		return d, k.pair(ctx, d)
	}
	return d, nil
}

// diffSQL joins the two sides on a hash of the whole row, so that only its time
// and that hash are carried from the archive. The hash is never stored, and so
// may cover whatever columns there are today; it is compared only between rows
// of the same instant, which makes a collision too rare to matter.
func (k *keeper) diffSQL(slice span) string {
	cs := k.layout.columns
	values := sqltext.List(cs, func(c column) string { return c.converted() + " AS " + c.Name.String() })
	hash := "HASH(" + cs.list("#") + ")"

	// The nth copy in the source is settled by the nth copy in the archive. Only a
	// bucket has more than one. A state row that was marked missing settles nothing,
	// so that its return is noticed.
	heldCopy, storedCopy := "1", "1"
	sameCopy, wanted := " AND s._COPY = a._COPY", "TRUE"
	switch k.Kind {
	case config.EventView:
		sameCopy = ""
		wanted = "s._HASH IS NULL OR a._HASH IS NULL"
	case config.BucketView:
		parts := sqltext.Parts{"time": k.Time, "hash": hash, "batch": firstBatch.Name, "id": rowID.Name}
		heldCopy = sqltext.Fill("ROW_NUMBER() OVER (PARTITION BY {time}, {hash} ORDER BY {time})", parts)
		storedCopy = sqltext.Fill("DENSE_RANK() OVER (PARTITION BY {time}, {hash} ORDER BY {batch} NULLS LAST, {id})", parts)
	case config.StateView:
		storedCopy = fmt.Sprintf("IFF(%s IS NULL, 1, 0)", missingSince.Name)
	}
	return sqltext.Fill(`
		CREATE OR REPLACE TEMPORARY TABLE {difference} AS
		WITH s AS (
		  SELECT *, {time} AS _AT, {hash} AS _HASH, {heldCopy} AS _COPY
		  FROM (SELECT {values} FROM {source} WHERE {inSlice})
		), a AS (
		  SELECT {time} AS _AT, {hash} AS _HASH, {storedCopy} AS _COPY, {identity} AS _STORED
		  FROM {stored}
		  WHERE {live}
		)
		SELECT {columns}, s._HASH, COALESCE(s._AT, a._AT) AS _AT, COALESCE(s._COPY, a._COPY) AS _COPY,
		  s._HASH IS NOT NULL AS _HELD, a._STORED
		FROM s
		FULL OUTER JOIN a ON s._HASH = a._HASH AND EQUAL_NULL(s._AT, a._AT){sameCopy}
		WHERE {wanted}`, sqltext.Parts{
		"difference": k.diffTable(), "source": k.layout.source, "stored": k.layout.stored,
		"values": values, "columns": cs.list("s.#"), "time": k.timeOf(""), "hash": hash, "identity": k.identity(""),
		"heldCopy": heldCopy, "storedCopy": storedCopy, "sameCopy": sameCopy,
		"inSlice": slice.covers(k.Time.String()), "live": k.live("", slice), "wanted": wanted,
	})
}

// timeOf is a row's time, under a table's alias and dot.
func (k *keeper) timeOf(alias string) string {
	if k.Kind == config.StateView {
		return "NULL::TIMESTAMP_LTZ"
	}
	return alias + k.Time.String()
}

// identity finds an archived row again, with its time. Rows that share it are
// one row stored twice, and change together.
func (k *keeper) identity(alias string) string {
	parts := k.layout.columns.with(alias + "#")
	switch k.Kind {
	case config.BucketView:
		parts = append(parts, alias+rowID.Name.String())
	case config.StateView:
		parts = append(parts, alias+missingSince.Name.String())
	case config.EventView:
	}
	return "HASH(" + strings.Join(parts, ", ") + ")"
}

// live selects the archived rows that a slice of the source answers for.
func (k *keeper) live(alias string, slice span) string {
	if k.Kind == config.StateView {
		return alias + validTo.Name.String() + " IS NULL"
	}
	return slice.covers(k.timeOf(alias))
}

// touched is the part of the slice in which the archive can need to change.
func (d difference) touched() span {
	if d.undated {
		return d.slice
	}
	return span{from: d.oldest.Truncate(time.Second), to: d.newest.Truncate(time.Second).Add(time.Second), only: d.slice.only}
}
