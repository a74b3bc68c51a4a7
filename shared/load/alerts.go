package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/direct"
	"firn/shared/load/table"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// The keys of a load's alerts.
const (
	quietKey      = "quiet"
	quarantineKey = "quarantine"
	unreadableKey = "unreadable"
	untaggedKey   = "untagged"
)

// alerts tells people about a load, and notes in its record what they have been told.
type alerts struct {
	run    *job.Run
	load   *config.Load
	record *job.Record[State]
}

// unmapped alerts once for each column that is pinned or held back, until it is retyped.
// It stops after maxColumns, since events that use ids as field names bring new columns for ever.
func (a alerts) unmapped(in sqltext.Name, counts map[string]int64) {
	const maxColumns = 200
	state := &a.record.State
	told := state.Unmapped[in]
	var news []string
	for _, name := range unmappedColumns(counts) {
		if len(told) < maxColumns && !slices.Contains(told, name) {
			told = append(told, name)
			news = append(news, fmt.Sprintf("%s (%d)", name, counts[name]))
		}
	}
	if len(news) == 0 {
		return
	}
	if state.Unmapped == nil {
		state.Unmapped = map[sqltext.Name][]string{}
	}
	state.Unmapped[in] = told
	a.record.Notify(fmt.Sprintf("unmapped/%s/%d", in.Display(), len(told)), alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("Values went to %s of %s", table.ColumnUnmapped, in.Display()),
		Detail:   "They did not fit their columns, or have none: " + strings.Join(news, ", ") + ". Nothing is lost.",
		Action:   fmt.Sprintf("To bring them back, run `firn retype --env %s %s COLUMN TYPE`.", a.run.Env.Name, in.Display()),
	})
}

// widened tells of a column's new type.
func (a alerts) widened(w *table.Widening) {
	a.record.Notify(fmt.Sprintf("widened/%s/%s/%s", w.Table.Display(), w.Column.Display(), w.To), alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("The column %s of %s was widened from %s to %s", w.Column.Display(), w.Table.Display(), w.From, w.To),
		Detail:   "New values called for that type. The column has all its earlier values, and now comes last in the table.",
		Action: fmt.Sprintf("To give it another type for good, run `firn retype --env %s %s %s TYPE`.",
			a.run.Env.Name, w.Table.Display(), w.Column.Display()),
	})
}

// retyped lets unmapped alert on the column again.
func (a alerts) retyped(name sqltext.Name, column sqltext.Ident) {
	if told, ok := a.record.State.Unmapped[name]; ok {
		a.record.State.Unmapped[name] = slices.DeleteFunc(told, func(other string) bool { return other == string(column) })
	}
}

// noteQuarantined keeps a file's bad records for the next call of quarantined.
func (a alerts) noteQuarantined(file FileResult) {
	if file.Quarantined > 0 {
		state := &a.record.State
		state.Untold += file.Quarantined
		state.Example = cmp.Or(state.Example, file.File+": "+file.Reason)
	}
}

// quarantined alerts on all that was quarantined since its last alert.
func (a alerts) quarantined() {
	state := &a.record.State
	kept := "until they are replayed or discarded"
	if a.load.KeepQuarantine.Duration > 0 {
		kept = "for " + a.load.KeepQuarantine.String()
	}
	arguments := fmt.Sprintf("--env %s %s", a.run.Env.Name, a.load.Name)
	a.record.Notify(quarantineKey+"/"+state.Example, alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("The load %s quarantined records or files: %d", a.load.Name, state.Untold),
		Detail:   fmt.Sprintf("The first: %s. Everything else was loaded. Quarantine keeps them %s.", state.Example, kept),
		Action:   fmt.Sprintf("See `firn quarantine %s`, mend the cause, then run `firn replay %s`.", arguments, arguments),
	})
	state.Untold, state.Example = 0, ""
	state.Told = a.run.Now()
}

// unreadable alerts at once if access to a file is refused, and gives S3's own failures an hour to pass.
func (a alerts) unreadable(err error) {
	state := &a.record.State
	if state.Unreadable.IsZero() {
		state.Unreadable = a.run.Now()
	}
	refused := store.Status(err)/100 == 4
	role := "the loader's role"
	if errors.Is(err, direct.ErrOutOfReach) {
		refused = true
		role = "the role " + a.run.Env.StageReader()
	}
	if refused || a.run.Now().Sub(state.Unreadable) > time.Hour {
		a.record.Raise(unreadableKey, alert.Alert{
			Severity: alert.Error,
			Title:    fmt.Sprintf("The load %s cannot read a file", a.load.Name),
			Detail:   err.Error(),
			Action:   "Check that " + role + " may read the object and use its KMS key. The file stays pending, and others still load.",
		})
	}
}

// readable ends what unreadable started.
func (a alerts) readable() {
	a.record.State.Unreadable = time.Time{}
	a.record.Resolve(unreadableKey)
}

// untagged raises or ends the alert about tagging, given the outcome for a batch's files.
func (a alerts) untagged(err error) {
	if err == nil {
		a.record.Resolve(untaggedKey)
		return
	}
	a.record.Raise(untaggedKey, alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("The load %s cannot tag the files that it has loaded", a.load.Name),
		Detail:   err.Error(),
		Action:   "Nothing is lost, but a file without the tag never expires. Check the loader's right to tag object versions.",
	})
}

// quiet raises or ends the alert that the producer has been silent for longer than expect_every.
func (a alerts) quiet(silent bool) {
	if !silent {
		a.record.Resolve(quietKey)
		return
	}
	inlet := fmt.Sprintf("s3://%s/%s", a.run.Env.BucketOf(a.load), a.load.Prefix)
	if a.load.Mode == config.Stream {
		inlet = "the queue " + a.run.Env.StreamQueue(a.load)
	}
	since := a.record.State.LastFile.Format(time.RFC3339)
	a.record.Raise(quietKey, alert.Alert{
		Severity: alert.Error,
		Title:    fmt.Sprintf("The load %s has gone quiet", a.load.Name),
		Detail:   fmt.Sprintf("Nothing has come since %s, and expect_every is %s.", since, a.load.ExpectEvery),
		Action:   "Check the producer that writes to " + inlet + ".",
	})
}
