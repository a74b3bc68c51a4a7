package archive

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/sqltext"
)

func (k *keeper) pairTable() sqltext.Name { return k.ledger.Schema().With("_PAIRS") }

// pair decides which new rows are orphans that have changed, and sets their _MATE.
//
// An orphan mates with at most one row. So rows that the source holds side by side
// are never folded into one, whatever their key, and a row that was renamed,
// settled or lost a name is not archived again.
func (k *keeper) pair(ctx context.Context, d difference) error {
	if _, err := k.Exec(ctx, k.stageSQL(d)); err != nil {
		return fmt.Errorf("read the changed rows of %s: %w", k.Table.Display(), err)
	}
	unmated := min(d.new, d.orphans)
	for _, condition := range k.matchRules() {
		// Each round mates the rows that are each other's best match; nearly always, all.
		for unmated > 0 {
			mated, err := k.Exec(ctx, k.mateSQL(condition))
			if err != nil {
				return fmt.Errorf("match the changed rows of %s: %w", k.Table.Display(), err)
			}
			if mated == 0 {
				break
			}
			unmated -= mated
		}
	}
	return nil
}

// matchRules lists, in order of preference, when the new row n can be the orphan o.
// The second rule serves a view with no key, and a key column that came, turned
// NULL or was retyped. Each has equalities to join on.
func (k *keeper) matchRules() (rules []string) {
	cs := k.layout.columns
	agree, fallback := "TRUE", k.sameVersion()
	if k.Kind != config.StateView {
		// No fixed column that is set in both may differ.
		agree = all(cs.where(func(c column) bool { return !c.changing && !c.retyped }).with("COALESCE(n.# = o.#, TRUE)")...)
		fallback = all("EQUAL_NULL(n._AT, o._AT)", agree)
	}
	if keys := cs.where(isKey); len(keys) > 0 {
		rules = append(rules, all(append(keys.with("EQUAL_NULL(n.#, o.#)"), agree)...))
	}
	return append(rules, fallback)
}

// sameVersion says that n differs from o only where a state view makes no version
// for it: in a changing column, or in one that o was archived without.
func (k *keeper) sameVersion() string {
	return all(k.layout.columns.each(func(c column) string {
		switch {
		case c.changing:
			return ""
		case c.fresh:
			return "(o.# IS NULL OR EQUAL_NULL(n.#, o.#))"
		default:
			return "EQUAL_NULL(n.#, o.#)"
		}
	})...)
}

// stageSQL numbers the new rows and the orphans, the latter with their values.
func (k *keeper) stageSQL(d difference) string {
	cs := k.layout.columns
	sortable := cs.where(func(c column) bool { return c.changing && !c.Type.IsSemiStructured() })
	return sqltext.Fill(`
		CREATE OR REPLACE TEMPORARY TABLE {pairs} AS
		SELECT *, NULL::NUMBER(18,0) AS _MATE, ROW_NUMBER() OVER (ORDER BY _AT) AS _ID,
		  ROW_NUMBER() OVER (PARTITION BY {alike} ORDER BY {order}) AS _RANK
		FROM (
		  SELECT DISTINCT {columns}, _AT, _COPY, _STORED, TRUE AS _NEW
		  FROM {difference}
		  WHERE _STORED IS NULL
		  UNION ALL
		  SELECT DISTINCT {storedColumns}, d._AT, d._COPY, d._STORED, FALSE
		  FROM {stored} a
		  JOIN {difference} d ON d._STORED = {identity} AND EQUAL_NULL(d._AT, {time})
		  WHERE NOT d._HELD AND {live}
		)`, sqltext.Parts{
		"pairs": k.pairTable(), "difference": k.diffTable(), "stored": k.layout.stored,
		"columns": cs.list("#"), "storedColumns": cs.list("a.#"),
		"identity": k.identity("a."), "time": k.timeOf("a."), "live": k.live("a.", d.touched()),
		"alike": strings.Join(append(cs.where(isKey).with("#"), "_AT", "_NEW"), ", "),
		"order": strings.Join(append(sortable.with("#"), "_COPY"), ", "),
	})
}

// mateSQL prefers the fewest differences, a name counting for more than any number
// of figures. _RANK breaks ties so that like rows mate in order, in one round.
func (k *keeper) mateSQL(condition string) string {
	distance := chain(k.layout.columns.each(func(c column) string {
		if c.Type.Kind == sqltext.Varchar {
			return "IFF(EQUAL_NULL(n.#, o.#), 0, 1000)"
		}
		return "IFF(EQUAL_NULL(n.#, o.#), 0, 1)"
	}), " + ", "0")
	return sqltext.Fill(`
		UPDATE {pairs} t SET _MATE = p.ORPHAN
		FROM (
		  SELECT NEWCOMER, ORPHAN
		  FROM (
		    SELECT n._ID AS NEWCOMER, o._ID AS ORPHAN, {distance} AS DISTANCE, ABS(n._RANK - o._RANK) AS APART
		    FROM (SELECT * FROM {pairs} WHERE _NEW AND _MATE IS NULL) n
		    JOIN (SELECT * FROM {pairs} WHERE NOT _NEW AND _ID NOT IN (SELECT _MATE FROM {pairs} WHERE _MATE IS NOT NULL)) o
		      ON {condition}
		  )
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY NEWCOMER ORDER BY DISTANCE, APART, ORPHAN) = 1
		      AND ROW_NUMBER() OVER (PARTITION BY ORPHAN ORDER BY DISTANCE, APART, NEWCOMER) = 1
		) p
		WHERE t._ID = p.NEWCOMER`, sqltext.Parts{"pairs": k.pairTable(), "distance": distance, "condition": condition})
}
