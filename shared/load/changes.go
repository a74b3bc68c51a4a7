package load

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/load/table"
)

// storedRows counts the rows that the load's tables had when the correction began.
func (c *corrector) storedRows() (total int64) {
	for _, rows := range c.counts {
		total += rows
	}
	return total
}

// checkUnmerged refuses to correct single files that have the last word on some key of a merged table.
// The rows that they changed or deleted are gone, and only all the other files can say what those were.
func (c *corrector) checkUnmerged(ctx context.Context, holdings []*table.Holding, command string) error {
	if c.load.Write != config.Merge || len(c.chosen) == 0 || c.storedRows() == 0 || c.After != (Place{}) {
		return nil
	}
	deletions, err := table.Writer(c.ledger).CountDeletions(ctx, c.chosen)
	if err != nil {
		return err
	}
	if deletions == 0 && !slices.ContainsFunc(holdings, func(h *table.Holding) bool { return h.Rows > 0 }) {
		return nil
	}
	way := fmt.Sprintf("run `firn reload %s --apply`, which reads all its files again", c.load.Name)
	if command == "retract" {
		way = fmt.Sprintf("upload newer changes for those keys; or, if `firn reload %s` finds all its files, "+
			"TRUNCATE the table, retract again, and %s", c.load.Name, way)
	}
	return table.Mistake(fmt.Sprintf("a merged table cannot be put right by file, since it no longer has the rows "+
		"that a file changed or deleted, so nothing was changed: %s", way))
}

// newestSnapshot returns the one file that a reload of a replaced table reads, or none if no file has records.
func (r reloader) newestSnapshot(ctx context.Context) ([]reading, error) {
	holdings, err := r.ledger.Holdings(ctx, r.tables(), nil)
	if err != nil {
		return nil, err
	}
	var newest *reading
	for _, h := range holdings {
		for _, e := range r.versionsOf(h) {
			if e.Records == 0 && e.Retracted.IsZero() { // a file that was retracted before it loaded has no count
				continue
			}
			order := 1
			if newest != nil {
				order = e.Uploaded.Compare(newest.entries[0].Uploaded)
			}
			switch {
			case order == 0 && newest.Holding == h:
				newest.entries = append(newest.entries, e)
			case order > 0 || order == 0 && newest.Rows == 0:
				newest = &reading{h, []table.Entry{e}}
			}
		}
	}
	switch {
	case newest == nil:
		return nil, nil
	case len(r.chosen) > 0 && !r.chosen.Has(newest.Key):
		return nil, table.Mistake(fmt.Sprintf("the table is its newest snapshot, %s, so nothing was changed: "+
			"to go back to an older one, retract the newer, or upload the older again", newest.Key))
	}
	return []reading{*newest}, nil
}

// restoreSnapshot fills a table whose snapshot has been retracted with the newest that is left.
func (r retractor) restoreSnapshot(ctx context.Context) error {
	all := *r.corrector
	all.chosen = nil
	readings, err := reloader{&all}.newestSnapshot(ctx)
	if err != nil {
		return err
	}
	return reloader{&all}.reloadChunk(ctx, readings)
}
