package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/load/flatten"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// The loader's metrics.
const (
	MetricRows        = "RowsLoaded"
	MetricQuarantined = "Quarantined"
	MetricUnmapped    = "Unmapped"
)

// The keys of its alerts.
const (
	quietKey      = "quiet"
	quarantineKey = "quarantine"
	unreadableKey = "unreadable"
	untaggedKey   = "untagged"
)

// report adds a finished batch to the result, the metrics and the alerts.
func (l *loader) report(b *batch) {
	refused := false
	for _, f := range b.files {
		l.result.addFile(f)
		r := f.result()
		if f.status == StatusPending {
			l.warnUnreadable(f)
		}
		if !f.skip || f.status == StatusLoaded && !l.settled[f.id()] {
			l.state.Quarantined += r.Quarantined
		}
		if f.replay != nil || l.settled[f.id()] {
			continue // people have heard of it
		}
		if r.Quarantined > 0 {
			l.state.Untold += r.Quarantined
			l.state.Example = cmp.Or(l.state.Example, f.Key+": "+r.Reason)
			refused = refused || f.status == StatusQuarantined
		}
		l.run.Count(MetricQuarantined, float64(r.Quarantined))
		l.run.Count(MetricUnmapped, float64(r.Unmapped))
	}
	l.state.release(b.released)
	l.tellOfQuarantine(refused)

	_, records, _ := b.kept()
	for _, table := range b.staged.Tables {
		l.tellOfUnmapped(table)
		if b.inserted == nil {
			continue
		}
		remember(&l.state.Filled, l.tableName(table.Name))
		gained := l.result.table(l.tableName(table.Name))
		gained.Rows, records = gained.Rows+b.inserted[table.Name], records-b.inserted[table.Name]
		l.run.Count(MetricRows, float64(b.inserted[table.Name]))
		for _, c := range table.Columns {
			if c.New {
				gained.NewColumns = append(gained.NewColumns, c.Name)
			}
		}
		for _, name := range unmappedColumns(table) {
			remember(&gained.Unmapped, name)
		}
	}
	l.result.Duplicates += records
}

func unmappedColumns(table flatten.Table) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table.Unmapped)), func(name string) bool { return name == "" })
}

// tellOfUnmapped alerts once for each column, until it is retyped. Fields named
// after their content never stop being new, so after many columns it falls silent.
func (l *loader) tellOfUnmapped(staged flatten.Table) {
	const mostColumns = 200
	table := l.tableName(staged.Name)
	told := l.state.Unmapped[table]
	var news []string
	for _, name := range unmappedColumns(staged) {
		if len(told) < mostColumns && remember(&told, name) {
			news = append(news, fmt.Sprintf("%s (%d)", name, staged.Unmapped[name]))
		}
	}
	if len(news) == 0 {
		return
	}
	if l.state.Unmapped == nil {
		l.state.Unmapped = map[sqltext.Name][]string{}
	}
	l.state.Unmapped[table] = told
	l.record.Notify(fmt.Sprintf("unmapped/%s/%d", table.Display(), len(told)), alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("Values went to %s of %s", columnUnmapped, table.Display()),
		Detail:   "They did not fit their columns, or have none: " + strings.Join(news, ", ") + ". Nothing is lost.",
		Action:   fmt.Sprintf("To bring them back, run `firn retype --env %s %s COLUMN TYPE`.", l.run.Env.Name, table.Display()),
	})
}

// tellOfQuarantine alerts on what people have not heard of: when that is due, or at once if urgent.
func (l *loader) tellOfQuarantine(urgent bool) {
	if !urgent && !l.reached(l.tellDue(l.state)) {
		return
	}
	l.record.Notify(quarantineKey+"/"+l.state.Example, alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("The load %s quarantined records or files: %d", l.Name, l.state.Untold),
		Detail:   fmt.Sprintf("The first: %s. Everything else was loaded. Quarantine keeps them for %s.", l.state.Example, l.KeepQuarantine),
		Action:   fmt.Sprintf("See `firn quarantine --env %[1]s %[2]s`, mend the cause, then run `firn replay --env %[1]s %[2]s`.", l.run.Env.Name, l.Name),
	})
	l.state.Untold, l.state.Example, l.state.Told = 0, "", l.run.Now()
}

// tellOfLostTable alerts when a table that had rows is made anew. The ledger still has their files.
func (l *loader) tellOfLostTable(table sqltext.Name) {
	i := slices.Index(l.state.Filled, table)
	if i < 0 {
		return
	}
	l.state.Filled = slices.Delete(l.state.Filled, i, i+1)
	l.record.Notify("lost/"+table.Display()+"/"+l.id, alert.Alert{
		Severity: alert.Error,
		Title:    fmt.Sprintf("The table %s was gone, and has been made again", table.Display()),
		Detail:   "New files load into it. Those that loaded before do not load again, since the ledger has them.",
		Action:   "If it was dropped by mistake, rename the new table, run UNDROP TABLE, and insert the new table's rows into the old.",
	})
}

// warnUnreadable gives S3's own failures an hour to pass.
func (l *loader) warnUnreadable(f *file) {
	if f.replay != nil {
		return
	}
	if l.state.Unreadable.IsZero() {
		l.state.Unreadable = l.run.Now()
	}
	role := "the loader's role"
	if errors.Is(f.outcome.Err, errOutOfReach) {
		role = "the role " + l.run.Env.StageReader()
	}
	if refused := store.Status(f.outcome.Err)/100 == 4 || errors.Is(f.outcome.Err, errOutOfReach); refused || l.run.Now().Sub(l.state.Unreadable) > time.Hour {
		l.record.Raise(unreadableKey, alert.Alert{
			Severity: alert.Error,
			Title:    fmt.Sprintf("The load %s cannot read a file", l.Name),
			Detail:   f.outcome.Err.Error(),
			Action:   "Check that " + role + " may read the object and use its KMS key. The file stays pending, and others still load.",
		})
	}
}

func (l *loader) warnUntagged(err error) {
	if err == nil {
		l.record.Resolve(untaggedKey)
		return
	}
	l.record.Raise(untaggedKey, alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("The load %s cannot tag the files that it has loaded", l.Name),
		Detail:   err.Error(),
		Action:   "Nothing is lost, but a file without the tag never expires. Check the loader's right to tag object versions.",
	})
}

func (l *loader) watchProducer() {
	if l.state.LastFile.IsZero() {
		l.state.LastFile = l.run.Now()
	}
	if !l.reached(l.quietDue(l.state)) {
		l.record.Resolve(quietKey)
		return
	}
	inlet := fmt.Sprintf("s3://%s/%s", l.landing.Bucket, l.Prefix)
	if l.Mode == config.Stream {
		inlet = "the queue " + l.run.Env.StreamQueue(l.Load)
	}
	l.record.Raise(quietKey, alert.Alert{
		Severity: alert.Error,
		Title:    fmt.Sprintf("The load %s has gone quiet", l.Name),
		Detail:   fmt.Sprintf("Nothing has come since %s, and expect_every is %s.", l.state.LastFile.Format(time.RFC3339), l.ExpectEvery),
		Action:   "Check the producer that writes to " + inlet + ".",
	})
}
