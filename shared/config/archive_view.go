package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// ViewKind says how a view's rows behave, and so how they are kept.
type ViewKind string

// The kinds of view.
const (
	// EventView rows each record something that happened. Identical ones are kept once.
	EventView ViewKind = "event"
	// BucketView rows hold the figures of a period, which settle late.
	BucketView ViewKind = "bucket"
	// StateView rows describe the present, and are kept as dated versions.
	StateView ViewKind = "state"
)

// View is one view to archive. What a catalogue view leaves unset comes from the catalogue.
type View struct {
	// A view of the catalogue, or a name for one of your own.
	Name sqltext.Ident `yaml:"name" jsonschema:"required"`
	// The view to read, if it is not the one of that name in archive.source.
	From sqltext.Name `yaml:"from"`
	// The table to keep it in, if it is not the one of that name in archive.target.
	Table sqltext.Name `yaml:"table"`
	// How its rows behave.
	Kind ViewKind `yaml:"kind" jsonschema:"enum=event,enum=bucket,enum=state"`
	// The date or timestamp column by which an event or bucket view is read.
	Time sqltext.Ident `yaml:"time"`
	// The columns that identify a row. They need not be unique.
	Key []sqltext.Ident `yaml:"key"`
	// Columns that are updated in place, where a change makes no new event or version.
	Changing []sqltext.Ident `yaml:"changing"`
	// Columns to leave out, such as QUERY_TEXT.
	Exclude []sqltext.Ident `yaml:"exclude"`
	// How far before the last run each run starts to read. By default 3d.
	Window Duration `yaml:"window"`
	// How long the view itself holds a row. By default 365d.
	Retention Duration `yaml:"retention"`
	// How long to keep its rows. By default, archive.keep.
	Keep Keep `yaml:"keep"`
	// The database role of SNOWFLAKE that can read it, such as ORGANIZATION_USAGE_VIEWER.
	Role sqltext.Ident `yaml:"role"`
	// When to read it. By default archive.schedule.
	Schedule Schedule `yaml:"schedule"`

	Catalogued `yaml:"-"`
}

// Catalogued is what only the catalogue says of a view. It is zero for a view of one's own.
type Catalogued struct {
	// Documented is set while the view, its kind and its time are the catalogue's, and no setting has replaced them.
	Documented bool
	// Core marks a view that every account is expected to have, and on which answers rest.
	Core bool
	// Weekly marks a view that only one run of the week reads. Turn decides which.
	Weekly bool
	Turn   int
	// Latency is how late Snowflake says that a row may appear.
	Latency time.Duration
	// Enterprise marks a view that Standard Edition lacks.
	Enterprise bool
	// Witness is a view that cannot have rows unless this one has some too.
	Witness sqltext.Ident
	// Follows is a view with the same sensitive columns, whose exclude, keep and skip apply to this one too.
	Follows sqltext.Ident
}

func (*View) shorthandKey() string { return "name" }

// Keep is how long archived rows last: a length of time such as 7y, or forever.
type Keep struct {
	// Duration is zero for forever.
	Duration time.Duration
	given    bool
}

// UnmarshalText reads a length of time of a day or more, or the word forever.
func (k *Keep) UnmarshalText(text []byte) error {
	*k = Keep{given: true}
	if strings.EqualFold(string(text), "forever") {
		return nil
	}
	var length Duration
	if err := length.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or forever", err)
	}
	if length.Duration < Day {
		return fmt.Errorf("%q is under a day (m means minutes): write 180d, 7y or forever", text)
	}
	k.Duration = length.Duration
	return nil
}

func (k Keep) String() string {
	if k.Duration == 0 {
		return "forever"
	}
	return Duration{k.Duration}.String()
}

// MarshalText writes the String form.
func (k Keep) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// over fills what v leaves unset from base.
func (v View) over(base View) View {
	list := func(own, inherited []sqltext.Ident) []sqltext.Ident {
		if own == nil {
			return inherited
		}
		return own
	}
	v.Catalogued = base.Catalogued
	v.Documented = base.Documented && v.From.Object == "" && v.Kind == "" && v.Time == ""
	v.Weekly = false // a view that somebody names is read on every run
	if v.Kind != "" || v.Exclude != nil || v.Keep.given {
		v.Follows = ""
	}
	if v.Schedule.IsZero() {
		v.Schedule = base.Schedule
	}
	v.From = cmp.Or(v.From, base.From)
	v.Table = cmp.Or(v.Table, base.Table)
	v.Kind = cmp.Or(v.Kind, base.Kind)
	v.Time = cmp.Or(v.Time, base.Time)
	v.Key = list(v.Key, base.Key)
	v.Changing = list(v.Changing, base.Changing)
	v.Exclude = list(v.Exclude, base.Exclude)
	v.Window = cmp.Or(v.Window, base.Window)
	v.Retention = cmp.Or(v.Retention, base.Retention)
	v.Keep = cmp.Or(v.Keep, base.Keep)
	v.Role = cmp.Or(v.Role, base.Role)
	return v
}

// NextRun returns when a view that was read at a time is next due. For a view that is
// not read on every run, that is the first run on or after its next turn. One that
// is idle, having never had a row, waits longer.
func (v View) NextRun(after time.Time, idle bool) time.Time {
	var days int64
	switch {
	case v.Weekly && idle:
		days = 28
	case v.Weekly, idle && v.Witness != "":
		days = 7
	default:
		return v.Schedule.Next(after)
	}
	daySeconds := int64(Day.Seconds())
	day := after.Unix()/daySeconds + 1
	for day%days != int64(v.Turn)%days {
		day++
	}
	return v.Schedule.Next(time.Unix(day*daySeconds-1, 0))
}
