package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// Correction asks for a retraction or a reload. Either is safe to repeat.
type Correction struct {
	// Files holds keys as in _FILE, with or without the load's prefix. One that ends in a slash is a folder.
	Files []string
	// Apply makes the change. Without it, the result says what would be done.
	Apply bool
	// After goes on from where an unfinished result stopped.
	After Place
}

// Place is a file's place in the order of arrival.
type Place struct {
	Since time.Time `json:"since"`
	File  string    `json:"file"`
}

func (p Place) compare(other Place) int {
	return cmp.Or(p.Since.Compare(other.Since), strings.Compare(p.File, other.File))
}

// corrector has what a retraction and a reload share.
type corrector struct {
	*turn
	Correction
	chosen  batch.Selection
	batches *batcher
	ledger  table.Ledger
	// counts has the rows of each of the load's tables that a batch has been to.
	counts map[sqltext.Name]int64
}

// correct runs work under the load's lease.
func correct(
	ctx context.Context, run *job.Run, load *config.Load, asked Correction, work func(context.Context, *corrector) error,
) (Result, error) {
	if slices.Contains(asked.Files, "") {
		return newResult(load), errors.New("a file's key is empty")
	}
	return takeTurn(ctx, run, load, func(ctx context.Context, t *turn) error {
		c := &corrector{turn: t, Correction: asked, batches: newBatcher(t), ledger: table.Ledger{Conn: t.conn, Load: load}}
		for _, file := range asked.Files {
			c.chosen = append(c.chosen, spellings(load, file)...)
		}
		if err := c.begin(ctx); err != nil {
			return err
		}
		return work(ctx, c)
	})
}

// spellings lets a person leave out the load's prefix.
func spellings(load *config.Load, file string) batch.Selection {
	if strings.HasPrefix(file, load.Prefix) || strings.HasPrefix(file, inbox.MessageScheme) {
		return batch.Selection{file}
	}
	return batch.Selection{file, load.Prefix + file}
}

func (c *corrector) begin(ctx context.Context) (err error) {
	if err := table.Writer(c.ledger).AwaitCommits(ctx, c.id); err != nil {
		return err
	}
	c.counts, err = c.rows.look(ctx, c.conn, c.ownTables())
	if err != nil {
		return err
	}
	for _, name := range c.tables() {
		columns, err := c.conn.Describe(ctx, name)
		if err != nil {
			return err
		}
		if _, loaded := columns[table.ColumnFile]; !loaded { // a person has made it, and no batch has come yet
			delete(c.counts, name)
			continue
		}
		if err := c.conn.CheckRowsVisible(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *corrector) tables() []sqltext.Name {
	byName := func(a, b sqltext.Name) int { return strings.Compare(a.String(), b.String()) }
	return slices.SortedFunc(maps.Keys(c.counts), byName)
}

// checkFound refuses a key that names no file, as it is most likely mistyped.
func (c *corrector) checkFound(holdings []*table.Holding) error {
	for _, file := range c.Files {
		named := spellings(c.load, file)
		if !slices.ContainsFunc(holdings, func(h *table.Holding) bool { return named.Has(h.Key) }) {
			return table.Mistake(fmt.Sprintf("the load %s has loaded no file %s, so nothing was changed: "+
				"give a key as in _FILE, or a folder that ends in /", c.load.Name, file))
		}
	}
	return nil
}

// storedRows counts the rows that the load's tables had when the correction began.
func (c *corrector) storedRows() (total int64) {
	for _, rows := range c.counts {
		total += rows
	}
	return total
}

// checkUnmerged refuses to correct single files that have the newest record of some key of a merged table.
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

// startChanges saves that rows may be deleted. It comes before the first change, since the run may die at any of them.
func (c *corrector) startChanges(ctx context.Context) error {
	c.recount = true
	c.rows.expectDeletes()
	return c.record.Save(ctx)
}

// finish ends the problem of an emptied table, once no file's rows are unaccounted for.
func (c *corrector) finish(ctx context.Context) error {
	if !c.rows.anyLost() || c.result.Pending > 0 {
		return nil
	}
	if len(c.chosen) > 0 {
		others, err := c.ledger.HasOthers(ctx, c.chosen)
		if err != nil || others {
			return err
		}
	}
	c.rows.mended()
	return nil
}

// reading is a key whose versions are to be read again.
type reading struct {
	*table.Holding
	entries []table.Entry
}

func (r reading) place() Place { return Place{r.entries[0].Since, r.Key} }

// leftOut is about how many of the file's records gave no row.
func (r reading) leftOut() (count int64) {
	for _, e := range r.entries {
		count += e.Records
	}
	return count - r.Rows
}

// inChunks calls do for the readings that are left, in the order of their arrival, for as long as there is time.
func (c *corrector) inChunks(ctx context.Context, readings []reading, do func([]reading) error) error {
	readings = slices.DeleteFunc(readings, func(r reading) bool { return r.place().compare(c.After) <= 0 })
	slices.SortFunc(readings, func(a, b reading) int { return a.place().compare(b.place()) })
	for len(readings) > 0 {
		n := c.chunkLength(readings)
		chunk := readings[:n]
		reached := chunk[n-1].place()
		// The ledger does not say how the files of one batch arrived. So the file that kept the most rows goes first.
		slices.SortStableFunc(chunk, func(a, b reading) int {
			return cmp.Or(a.place().Since.Compare(b.place().Since), cmp.Compare(a.leftOut(), b.leftOut()))
		})
		if err := do(chunk); err != nil {
			return err
		}
		readings = readings[n:]
		if len(readings) > 0 && !c.hasTime(ctx) {
			c.result.Resume = reached
			break
		}
	}
	return nil
}

// chunkLength takes about a batch. A batch stores each key once, so its files must have come within key_window.
func (c *corrector) chunkLength(readings []reading) int {
	var size int64
	for i, r := range readings {
		for _, e := range r.entries {
			size += e.Size
		}
		full := i >= inbox.BatchFiles>>c.state.Halvings || size > c.batches.routes.objects.maxBytes>>c.state.Halvings
		windowed := len(c.load.Key) > 0 && c.load.Write == config.Append
		apart := windowed && r.place().Since.Sub(readings[0].place().Since) > c.load.KeyWindow.Duration
		if i > 0 && (full || apart) {
			return i
		}
	}
	return len(readings)
}

// readAgain commits the files in as many batches as they need.
func (c *corrector) readAgain(ctx context.Context, files []*batch.File, retracted batch.Selection) error {
	c.batches.correction = &batch.Correction{Tables: c.tables(), Retracted: retracted}
	for _, planned := range c.batches.plan(files) {
		if err := c.batches.loadFiles(ctx, planned); err != nil {
			c.batches.noteTimeout(ctx, planned, err)
			return err
		}
	}
	return nil
}
