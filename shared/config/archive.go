package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Archive says which views to keep, and when to read them.
type Archive struct {
	// When to archive.
	Schedule Schedule `yaml:"schedule" jsonschema:"default=0 1 * * * UTC"`
	// The views to archive, each a name or a map of settings. By default, the whole catalogue.
	Views []View `yaml:"views"`
	// More views to archive, or settings for some of those in views.
	Also []View `yaml:"also"`
	// Views to leave out.
	Skip []sqltext.Ident `yaml:"skip"`
	// The schema that holds the views, as DB.SCHEMA.
	Source string `yaml:"source" jsonschema:"default=SNOWFLAKE.ACCOUNT_USAGE"`
	// The schema that holds the archive, as DB.SCHEMA. Tables already there are adopted. By default ACCOUNT_USAGE, in firn's database.
	Target string `yaml:"target"`
	// How long to keep rows, such as 7y. By default, forever.
	Keep Keep `yaml:"keep"`
	// How many views to work on at once.
	Parallel int `yaml:"parallel" jsonschema:"default=8"`
	// The zone in which adopted tables' TIMESTAMP_NTZ columns were written.
	AdoptedZone string `yaml:"adopted_zone" jsonschema:"default=UTC"`
	// A view with no more archived rows than this is compared whole on every run.
	SmallView int64 `yaml:"small_view" jsonschema:"default=10000"`
	// The snowflake.db of each other installation of firn in the account, whose bound values are not archived either. By default, those of this file's environments that share the account.
	Peers []sqltext.Ident `yaml:"peers"`

	// SourceSchema is Source, parsed.
	SourceSchema sqltext.Name `yaml:"-"`
}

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

	// Latency is how late Snowflake says that a row may appear.
	Latency time.Duration `yaml:"-"`
	// Enterprise marks a view that Standard Edition lacks.
	Enterprise bool `yaml:"-"`
	// Witness is a view that cannot have rows unless this one has some too.
	Witness sqltext.Ident `yaml:"-"`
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

// Snowflake aborts a statement that finds 20 others waiting for a lock.
const maxParallelViews = 16

// resolveArchive leaves in Views every view to archive, with all its settings.
func (e *Env) resolveArchive(at place) {
	a := &e.Archive
	a.SourceSchema = schemaAt(at.key("source"), a.Source)
	a.Target = cmp.Or(a.Target, e.Schema("ACCOUNT_USAGE").Display())
	target := schemaAt(at.key("target"), a.Target)
	if target == a.SourceSchema && target.DB != "" {
		at.key("target").mistake("is also the source, so each view would be archived into itself")
	}
	if a.Parallel < 1 || a.Parallel > maxParallelViews {
		at.key("parallel").mistake("must be from 1 to %d", maxParallelViews)
	}
	if _, err := time.LoadLocation(a.AdoptedZone); err != nil {
		at.key("adopted_zone").mistake("%q is not a time zone: use a name such as America/Los_Angeles", a.AdoptedZone)
	}

	listed := a.Views
	a.Views = nil
	if !at.key("views").given() {
		for _, view := range Catalogue() {
			a.Views = append(a.Views, a.complete(view, target))
		}
	}
	a.add(at.key("views"), listed, target)
	a.add(at.key("also"), a.Also, target)
	for i, name := range a.Skip {
		if _, known := catalogued(name); !known && a.index(name) < 0 {
			at.key("skip").item(i).mistake("%s is not a view that firn archives; %s", name.Display(), suggestView(name))
		}
	}
	a.Views = slices.DeleteFunc(a.Views, func(view View) bool { return slices.Contains(a.Skip, view.Name) })
}

// add appends views to Views, or lays them over those that are there.
func (a *Archive) add(list place, views []View, target sqltext.Name) {
	for i, view := range views {
		at := list.item(i)
		if view.Name == "" {
			continue
		}
		if slices.ContainsFunc(views[:i], func(other View) bool { return other.Name == view.Name }) {
			at.mistake("%s is listed twice: keep one of the two", view.Name.Display())
		}
		base, known := catalogued(view.Name)
		index := a.index(view.Name)
		switch {
		case index >= 0:
			base = a.Views[index]
		case !known && view.Kind == "":
			at.mistake("%s is not in the catalogue; %s. For a view of your own, give its name and kind",
				view.Name.Display(), strings.TrimSuffix(suggestView(view.Name), "?"))
			continue
		default:
			index, a.Views = len(a.Views), append(a.Views, View{})
		}
		a.Views[index] = a.complete(view.over(base), target)
		a.check(at, a.Views[index])
	}
}

// View finds a view that is archived, by name.
func (a *Archive) View(name sqltext.Ident) (View, bool) {
	if i := a.index(name); i >= 0 {
		return a.Views[i], true
	}
	return View{}, false
}

// resolvePeers gives archive.peers its default, once every environment has been read.
func (f *File) resolvePeers() {
	for _, env := range f.Envs {
		if env.Archive.Peers != nil {
			continue
		}
		for _, other := range f.Envs {
			if env.SharesSnowflake(other) {
				env.Archive.Peers = append(env.Archive.Peers, other.Snowflake.DB)
			}
		}
	}
}

// ServiceUsers lists the users of this environment's functions, and of its peers'.
func (e *Env) ServiceUsers() (users []sqltext.Ident) {
	for _, db := range append([]sqltext.Ident{e.Snowflake.DB}, e.Archive.Peers...) {
		installation := Env{Settings: Settings{Snowflake: Snowflake{DB: db}}}
		for _, function := range Functions() {
			users = append(users, installation.Role(function))
		}
	}
	return users
}

func (a *Archive) index(name sqltext.Ident) int {
	return slices.IndexFunc(a.Views, func(view View) bool { return view.Name == name })
}

// over fills what v leaves unset from base.
func (v View) over(base View) View {
	list := func(own, inherited []sqltext.Ident) []sqltext.Ident {
		if own == nil {
			return inherited
		}
		return own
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
	v.Latency, v.Enterprise, v.Witness = base.Latency, base.Enterprise, base.Witness
	return v
}

func (a *Archive) complete(v View, target sqltext.Name) View {
	own := sqltext.Name{Object: v.Name}
	v.From = cmp.Or(v.From, own).In(a.SourceSchema.DB, a.SourceSchema.Schema)
	v.Table = cmp.Or(v.Table, own).In(target.DB, target.Schema)
	v.Window, v.Retention = cmp.Or(v.Window, Duration{3 * Day}), cmp.Or(v.Retention, Duration{365 * Day})
	v.Keep = cmp.Or(v.Keep, a.Keep)
	return v
}

func (a *Archive) check(at place, v View) {
	switch {
	case v.Kind != StateView && v.Time == "":
		at.key("time").mistake("is required for an event or bucket view: name its date or timestamp column")
	case v.Kind == StateView && at.key("time").given():
		at.key("time").mistake("a state view is read whole: remove time, or change kind")
	}
	for i, column := range v.Exclude {
		if column == v.Time || slices.Contains(v.Key, column) {
			at.key("exclude").item(i).mistake("%s identifies a row: archive it, or set a key and time without it", column.Display())
		}
	}
	if v.Time != "" && slices.Contains(v.Changing, v.Time) {
		at.key("changing").mistake("the time column cannot change: choose another as time")
	}
	if v.Table == v.From {
		at.mistake("%s would be archived into itself: change archive.target or its table", v.From.Display())
	}
	for _, other := range a.Views {
		if other.Name != v.Name && other.Table == v.Table {
			at.key("table").mistake("%s already keeps %s: give each view its own table", v.Table.Display(), other.Name.Display())
		}
	}
}

func schemaAt(at place, text string) sqltext.Name {
	parts, err := sqltext.ParsePath(text)
	switch {
	case err != nil:
		at.mistake("%v", err)
	case len(parts) != 2:
		at.mistake("%q must name a schema, as DB.SCHEMA", text)
	default:
		return sqltext.Name{DB: parts[0], Schema: parts[1]}
	}
	return sqltext.Name{}
}

func suggestView(name sqltext.Ident) string {
	var names []string
	for _, view := range Catalogue() {
		names = append(names, string(view.Name))
	}
	return suggest(string(name), names)
}
