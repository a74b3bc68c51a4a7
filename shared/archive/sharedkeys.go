package archive

import (
	"context"
	"fmt"

	"firn/shared/config"
	"firn/shared/snowflake"
)

// sharedKeys counts the keys under which adding the new rows will put one beside
// another. If the difference is paired, its revisions must have been made.
func (k *keeper) sharedKeys(ctx context.Context, d difference) (int64, error) {
	keys := k.layout.columns.where(isKey)
	if d.new == 0 || len(keys) == 0 {
		return 0, nil
	}
	// Rows that share a key share the sieve too, and it is the quicker to look for.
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
	shared, err := snowflake.One(ctx, k.Session, func(row snowflake.Row) int64 { return row.Int("SHARED") }, fmt.Sprintf(`SELECT COUNT(*) AS SHARED FROM (
  SELECT 1 FROM (
    SELECT %[1]s AS _KEY, TRUE AS _NEW FROM (%s)
    UNION ALL
    SELECT %[1]s, FALSE FROM %[3]s WHERE %s AND %[5]s IN (SELECT %[5]s FROM %s WHERE _STORED IS NULL)
  ) GROUP BY _KEY HAVING COUNT(*) > 1 AND BOOLOR_AGG(_NEW)
)`, key, k.additionsSQL(d), k.Table, present, sieve, k.diffTable()))
	if err != nil {
		return 0, fmt.Errorf("read the keys of %s: %w", k.Table.Display(), err)
	}
	return shared, nil
}
