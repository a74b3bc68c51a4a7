package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// widener gives the columns that firn typed the types that their values call for.
type widener struct{ *tables }

// beforeCommit widens the columns that a batch has outgrown. If any has changed, the batch must be read again.
// It takes at most a quarter of the run. The batch then loads into the columns as they are, and finishWidening goes on.
func (w widener) beforeCommit(ctx context.Context, b *batch.Batch) (changed bool, _ error) {
	hasTime := func() bool { return w.budget.used(ctx) < w.budget.total/4 }
	needed := w.needs(b)
	for _, share := range b.Shares {
		if memory := w.memories[share.Table]; memory.Expect(share) {
			if err := memory.Save(ctx); err != nil {
				return false, err
			}
		}
	}
	for _, widening := range needed {
		widening = w.plan(widening)
		if widening.SliceRows > 0 || !hasTime() && !widening.IsNew() {
			continue
		}
		if err := w.record.Save(ctx); err != nil {
			return false, err
		}
		if err := w.widen(ctx, widening, hasTime); err != nil {
			return false, err
		}
		now, err := w.conn.Describe(ctx, widening.Table)
		if err != nil {
			return false, err
		}
		changed = changed || !widening.IsNew() && now[widening.Column] != w.had[widening.Table][widening.Column]
	}
	return changed, nil
}

// needs lists the widenings that a batch calls for.
func (w widener) needs(b *batch.Batch) (needed []*table.Widening) {
	for _, key := range b.MisfitKeys {
		from := w.had[key.Table][key.Column]
		if known := w.mayWiden(key.Table, sqltext.Column{Name: key.Column, Type: from}, true); known != nil {
			if to, widens := known.Census.WidenKey(from, true); widens {
				needed = append(needed, &table.Widening{Table: key.Table, Column: key.Column, From: from, To: to})
			}
		}
	}
	for order, misfits := range b.MisfitOrders {
		from := w.had[order.Table][order.Column]
		known := w.mayWiden(order.Table, sqltext.Column{Name: order.Column, Type: from}, true)
		if known != nil && w.state.wideningOf(order.Table, order.Column) == nil {
			if to, widens := (known.Census.Profile | misfits).WidenOrder(from); widens {
				needed = append(needed, &table.Widening{Table: order.Table, Column: order.Column, From: from, To: to})
			}
		}
	}
	for _, share := range b.Shares {
		for _, c := range share.Columns {
			isMisfitKey := slices.Contains(b.MisfitKeys, batch.ColumnName{Table: share.Table, Column: c.Name})
			if widening := w.need(b, share, c); widening != nil && !isMisfitKey {
				needed = append(needed, widening)
			}
		}
	}
	return needed
}

func (w widener) need(b *batch.Batch, share *batch.Share, c sqltext.Column) *table.Widening {
	if started := w.state.wideningOf(share.Table, c.Name); started != nil {
		return started
	}
	if _, exists := share.Had[c.Name]; !exists {
		if slices.Contains(w.memories[share.Table].Waiting, string(c.Name)) {
			return &table.Widening{Table: share.Table, Column: c.Name, To: c.Type}
		}
		return nil
	}
	known := w.mayWiden(share.Table, c, share.Unmapped[string(c.Name)] > 0)
	if known == nil || share.Pinned[c.Name] || c.Name == share.Order {
		return nil
	}
	added := share.Censuses[c.Name]
	if b.WasCounted() {
		added = column.Census{Profile: added.Profile}
	}
	recent := known.Census.Then(added)
	to, widens := recent.Widen(c.Type)
	if slices.Contains(share.Keys, c.Name) {
		to, widens = recent.WidenKey(c.Type, false)
	}
	if !widens {
		return nil
	}
	return &table.Widening{Table: share.Table, Column: c.Name, From: c.Type, To: to}
}

// mayWiden returns what is remembered of a column that firn may change, and otherwise nil.
// After an obstacle it tries once an hour while misfits come, and otherwise once a day, as a try can scan the table.
func (w widener) mayWiden(name sqltext.Name, c sqltext.Column, misfits bool) *table.ColumnMemory {
	known := w.memories[name].Inferred(c)
	if _, pinned := pinOf(w.load, c.Name); pinned || known == nil {
		return nil
	}
	wait := config.Day
	if misfits {
		wait = time.Hour
	}
	if w.run.Now().Before(known.Tried.Add(wait)) {
		return nil
	}
	return known
}

// plan enters a widening in the run record. If the column has one under way, that goes first.
func (w widener) plan(widening *table.Widening) *table.Widening {
	if started := w.state.wideningOf(widening.Table, widening.Column); started != nil {
		return started
	}
	w.state.Widenings = append(w.state.Widenings, widening)
	return widening
}

// widen takes a planned widening as far as the time allows. An obstacle ends it, and is no error: the load goes on.
func (w widener) widen(ctx context.Context, widening *table.Widening, hasTime func() bool) error {
	retyper := table.Retyper{Conn: w.conn, Load: w.load, Table: widening.Table}
	unmapped, obstacle := int64(0), error(table.Mistake("it has been pinned"))
	if _, pinned := pinOf(w.load, widening.Column); !pinned || widening.IsNew() {
		unmapped, obstacle = retyper.Widen(ctx, w.id, widening, hasTime)
	}
	switch {
	case errors.Is(obstacle, table.ErrUnfinished):
		return nil
	case obstacle != nil && !needsPerson(obstacle):
		return obstacle
	case obstacle != nil:
		if err := retyper.Abandon(ctx, widening); err != nil {
			return err
		}
	}
	if err := w.remember(ctx, widening, obstacle); err != nil {
		return err
	}
	w.state.endWidening(widening.Table, widening.Column)
	if !widening.IsNew() {
		w.report(widening, unmapped, obstacle)
	}
	return w.record.Save(ctx)
}

// needsPerson reports whether the widening would fail again, although files can still load.
func needsPerson(err error) bool {
	_, refused := errors.AsType[*snowflake.Error](err)
	return isMistake(err) || refused && !snowflake.Retryable(err) && !snowflake.StopsRun(err)
}

func (w widener) remember(ctx context.Context, widening *table.Widening, obstacle error) error {
	memory := w.memories[widening.Table]
	memory.Waiting = slices.DeleteFunc(memory.Waiting, func(name string) bool { return name == string(widening.Column) })
	switch known := memory.Columns[widening.Column]; {
	case known == nil || widening.IsNew():
	case obstacle != nil:
		known.Obstacle, known.Tried = obstacle.Error(), w.run.Now()
	default:
		*known = table.ColumnMemory{Type: widening.To.String(), Census: known.Census}
	}
	return memory.Save(ctx)
}

func (w widener) report(widening *table.Widening, unmapped int64, obstacle error) {
	strays := strays(w)
	if obstacle != nil {
		strays.update(widening.Table, sqltext.Column{Name: widening.Column, Type: widening.From})
		return
	}
	w.alerts.widened(widening)
	w.result.addWidened(widening)
	if unmapped == 0 {
		w.endStray(widening.Table, widening.Column)
	} else {
		strays.update(widening.Table, sqltext.Column{Name: widening.Column, Type: widening.To})
	}
}

// finishWidening goes on with the widenings that are under way, in the time that the batches have left.
func (t *turn) finishWidening(ctx context.Context) error {
	w := widener{newTables(t)}
	hasTime := func() bool { return t.hasTime(ctx) }
	for _, widening := range slices.Clone(t.state.Widenings) {
		if !hasTime() {
			break
		}
		if _, err := w.describe(ctx, widening.Table); err != nil {
			return err
		}
		if err := w.widen(ctx, widening, hasTime); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) wideningOf(name sqltext.Name, column sqltext.Ident) *table.Widening {
	for _, widening := range s.Widenings {
		if widening.Table == name && widening.Column == column {
			return widening
		}
	}
	return nil
}

func (s *State) endWidening(name sqltext.Name, column sqltext.Ident) {
	ended := s.wideningOf(name, column)
	s.Widenings = slices.DeleteFunc(s.Widenings, func(widening *table.Widening) bool { return widening == ended })
}
