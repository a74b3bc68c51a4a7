package audit

import (
	"errors"
	"fmt"
	"time"

	"firn/shared/alert"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// watcher is one look of one watch.
type watcher struct {
	*inquiry
	watch config.Watch
	// fresh holds the batches to look at, by view.
	fresh map[sqltext.Ident]ledger.Cursor
	// floor is the time before which a row is no news. It is zero if the watch has no look_back.
	floor time.Time
}

// follow looks at the batches after those seen, and then notes them as seen. A watch that is new
// starts with the archiver's latest run.
func (w watcher) follow(seen map[string]int64, started time.Time) (found alert.Alert, err error) {
	news := false
	for _, name := range w.watch.Views() {
		summary := w.archive.summary(name)
		if w.watch.BuiltIn && summary.LastBatch == 0 {
			continue // the archiver tells of a view that it cannot read
		}
		table := w.archive.view(name).Table.Display()
		if last, known := seen[table]; !known || last > summary.LastBatch {
			seen[table] = summary.BeforeRun(started)
		}
		switch {
		case summary.LastBatch == 0:
			err = errors.Join(err, fmt.Errorf("%s has not been archived", name.Display()))
		case summary.Unavailable && !w.watch.BuiltIn:
			err = errors.Join(err, fmt.Errorf("%s is empty, as on Standard Edition", name.Display()))
		}
		w.fresh[name] = summary.Additions(seen[table])
		news = news || !summary.Changes(seen[table]).Done()
	}
	if err != nil || !news {
		return found, err
	}
	found = w.examine()
	if w.db.err != nil {
		return alert.Alert{}, w.db.err
	}
	for name, batches := range w.fresh {
		seen[w.archive.view(name).Table.Display()] = batches.Through
	}
	return found, nil
}

// examine returns the watch's alert for its fresh batches, or none.
func (w watcher) examine() (found alert.Alert) {
	switch {
	case w.watch.Query != "":
		found = queryWatch{w}.examine()
	case len(w.watch.Granted) > 0:
		found = grantWatch{w}.examine()
	default:
		found = accessWatch{w}.examine()
	}
	if found.Detail == "" {
		return alert.Alert{}
	}
	found.Severity = alert.Severity(w.watch.Severity)
	found.Title = "watch " + w.watch.Name + ": " + found.Title
	return found
}

// sinceFloor is the condition that a time is not before the floor. A row with no time may be news.
func (w watcher) sinceFloor(moment string) string {
	if w.floor.IsZero() {
		return "TRUE"
	}
	return fmt.Sprintf("COALESCE(%s >= %s, TRUE)", moment, sqltext.Literal(w.floor))
}
