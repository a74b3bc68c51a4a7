package table

import (
	"slices"

	"firn/shared/load/batch"
	"firn/shared/sqltext"
)

// inKeyWindow follows FROM, and gives the rows t whose keys a batch recognises. The window counts back
// from when the records came, since a replay may be long after the producer sent them again.
func (w Writer) inKeyWindow(b *batch.Batch, table sqltext.Name) string {
	window := w.Load.KeyWindow.Duration
	parts := sqltext.Parts{"table": table, "loadedAt": ColumnLoadedAt, "start": sqltext.Literal(b.Arrived().Add(-window))}
	if b.Correction == nil {
		return sqltext.Fill(`
			{table} t
			  WHERE t.{loadedAt} >= {start}`, parts)
	}
	// A file that first came long before or after these had no part in their keys, whenever it was reloaded.
	last := slices.MaxFunc(b.Files, func(a, b *batch.File) int { return a.Reload.Since.Compare(b.Reload.Since) })
	return Ledger(w).fill(`
		{table} t
		  LEFT JOIN (
		    SELECT COLLATE(l.FILE, '') AS FAR$FILE, COALESCE(l.RELOADED_AT, l.LOADED_AT) AS FAR$AT
		    FROM {ledger} l
		    WHERE {ownFile} AND l.LOADED_AT NOT BETWEEN {start} AND {end}) far ON far.FAR$FILE = {file} AND far.FAR$AT = t.{loadedAt}
		  WHERE t.{loadedAt} >= {start} AND far.FAR$FILE IS NULL`, parts.With(sqltext.Parts{
		"ownFile": Ledger(w).ownFile(),
		"end":     sqltext.Literal(last.Reload.Since.Add(window)),
		"file":    uncollated("t." + ColumnFile),
	}))
}
