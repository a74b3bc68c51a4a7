package archive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/alert"
	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

const problemPrefix = "view/"

// announce tells of what is news since the view's last state.
func announce(record *job.Record[State], o Outcome, last ViewState) {
	view := o.View.Display()
	for _, gap := range o.Gaps {
		if !slices.ContainsFunc(last.Gaps, func(known ledger.Gap) bool { return known.From.Equal(gap.From) && known.To.Equal(gap.To) }) {
			record.Notify(fmt.Sprintf("gap/%s/%d", view, gap.From.Unix()), alert.Alert{
				Severity: alert.Error,
				Title:    "the archive of " + view + " has a gap",
				Detail:   gap.String(),
				Action:   "Snowflake no longer holds those rows. The gap stays on record in ARCHIVE.GAPS, for your auditors.",
			})
		}
	}
	if o.Lost > 0 && o.unprotected {
		record.Notify(fmt.Sprintf("lost/%s/%d", view, last.Through.Unix()), alert.Alert{
			Severity: alert.Error,
			Title:    "rows were deleted from " + o.Table.Display(),
			Detail:   fmt.Sprintf("Rows gone, which firn did not delete: %d.", o.Lost),
			Action:   "firn brings back those that the source still holds. Restore older ones soon, while Time Travel has them.",
		})
	}
	if o.adopted {
		record.Notify("adopted/"+view, alert.Alert{
			Severity: alert.Warn,
			Title:    "firn has adopted " + o.Table.Display(),
			Action:   "Stop whatever filled it before:\n" + strings.Join(o.SQL, "\n"),
		})
	}
}

// raise keeps a standing problem for a view that needs a person, and ends it once it does not.
func raise(record *job.Record[State], o Outcome) {
	key := problemPrefix + string(o.View)
	switch {
	case !o.Incomplete() && !o.Found():
		record.Resolve(key)
	case o.Status == Unconfirmed || o.Status == Skipped && o.Through.IsZero():
		record.Raise(key, o.alert(alert.Warn))
	default:
		record.Raise(key, o.alert(alert.Error))
	}
}

func (o Outcome) alert(severity alert.Severity) alert.Alert {
	action := cmp.Or(o.Action, "Run `firn doctor`, then `firn archive "+o.View.Display()+"`. Until then firn tries again on schedule.")
	return alert.Alert{
		Severity: severity,
		Title:    fmt.Sprintf("archive of %s: %s", o.View.Display(), o.Status),
		Detail:   o.Reason,
		Action:   strings.Join(append([]string{action}, o.SQL...), "\n"),
	}
}

// warnOnce tells of what will stay as it is, and so earns no reminders. Views that one grant would mend share a warning.
func warnOnce(record *job.Record[State], outcomes []Outcome) {
	for _, group := range ByRemedy(outcomes) {
		warning := group[0].alert(alert.Warn)
		if len(group) > 1 {
			warning.Title = fmt.Sprintf("archive of %d views: %s", len(group), group[0].Status)
			warning.Detail = SharedReason(group)
		}
		record.Notify("warning/"+string(group[0].View), warning)
	}
}

// tellOfClock keeps a problem standing while firn's clock is ahead of Snowflake's.
func tellOfClock(record *job.Record[State], ahead time.Duration) (notices []string) {
	const key, tolerance = "clock", 15 * time.Minute
	if ahead < tolerance {
		record.Resolve(key)
		return nil
	}
	problem := alert.Alert{
		Severity: alert.Warn,
		Title:    "firn's clock is ahead of Snowflake's",
		Detail:   fmt.Sprintf("It leads by %s. The archive goes by Snowflake's.", config.Duration{Duration: ahead}),
		Action:   "Check the clock of whatever runs the archiver.",
	}
	record.Raise(key, problem)
	return []string{problem.Title + ". " + problem.Detail}
}

// tellOfNewViews reports each view outside the catalogue once, with the settings that would archive it.
func tellOfNewViews(record *job.Record[State], views map[sqltext.Ident][]sqltext.Column) (notices []string) {
	var names, lines []string
	for _, name := range slices.Sorted(maps.Keys(views)) {
		if !slices.Contains(record.State.Reported, name) {
			record.State.Reported = append(record.State.Reported, name)
			names = append(names, name.Display())
			lines = append(lines, "    - "+suggestSettings(name, views[name]))
		}
	}
	if names == nil {
		return nil
	}
	news := alert.Alert{
		Severity: alert.Warn,
		Title:    "ACCOUNT_USAGE has views that firn does not know: " + strings.Join(names, ", "),
		Action:   "To archive them, check these against their pages and add them to firn.yaml:\narchive:\n  also:\n" + strings.Join(lines, "\n"),
	}
	record.Notify("new views/"+names[0], news)
	return []string{news.Title + ". " + news.Action}
}

// suggestSettings takes a view for a history if it is named like one and has a time. A bucket keeps identical rows too.
func suggestSettings(name sqltext.Ident, columns []sqltext.Column) string {
	at := slices.IndexFunc(columns, func(c sqltext.Column) bool { return diff.TimeRank(c.Type) > 0 })
	if at < 0 || !strings.HasSuffix(string(name), "_HISTORY") {
		return fmt.Sprintf("{name: %s, kind: state}", name.Display())
	}
	kind := config.EventView
	if strings.HasSuffix(string(name), "_USAGE_HISTORY") {
		kind = config.BucketView
	}
	return fmt.Sprintf("{name: %s, kind: %s, time: %s}", name.Display(), kind, columns[at].Name.Display())
}
