package config

import (
	"cmp"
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
	// A legal hold, with its reason. While it stands, keep deletes nothing and erase refuses.
	Hold string `yaml:"hold"`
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
	// Whole is set if views was not given, so that every view is wanted.
	Whole bool `yaml:"-"`
}

// SharedDatabase is the database that Snowflake shares with every account.
const SharedDatabase sqltext.Ident = "SNOWFLAKE"

// Snowflake aborts a statement that finds 20 others waiting for a lock.
const maxParallelViews = 16

// resolveArchive leaves in Views every view to archive, with all its settings.
func (e resolver) resolveArchive(at place, catalogue []View) {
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

	if at.key("hold").given() && slices.Contains([]string{"", "true", "false"}, strings.ToLower(strings.TrimSpace(a.Hold))) {
		at.key("hold").mistake("give the reason for the legal hold, such as \"case 2026-114\". To lift the hold, remove the key")
	}

	listed := a.Views
	a.Views = nil
	a.Whole = !at.key("views").given()
	if a.Whole {
		a.addCatalogue(catalogue, target)
	}
	a.add(at.key("views"), listed, catalogue, target)
	a.add(at.key("also"), a.Also, catalogue, target)
	for i, name := range a.Skip {
		if indexOfView(catalogue, name) < 0 && indexOfView(a.Views, name) < 0 {
			at.key("skip").item(i).mistake("%s is not a view that firn archives; %s", name.Display(), suggestView(name, catalogue))
		}
	}
	a.applyFollows()
	a.Views = slices.DeleteFunc(a.Views, func(view View) bool {
		return slices.Contains(a.Skip, view.Name) || view.Weekly && slices.Contains(a.Skip, view.Follows)
	})
}

// addCatalogue adds the default views. A source of one's own is expected to have only the
// core ones. A view gives way to one of the user's that is already kept in its table.
func (a *Archive) addCatalogue(catalogue []View, target sqltext.Name) {
	for _, view := range catalogue {
		view = a.complete(view, target)
		taken := slices.ContainsFunc(a.Also, func(own View) bool {
			return own.Name != view.Name && a.complete(own, target).Table == view.Table
		})
		if view.Core || a.SourceSchema.DB == SharedDatabase && !taken {
			a.Views = append(a.Views, view)
		}
	}
}

// applyFollows keeps a column such as QUERY_TEXT out of every view that repeats it.
func (a *Archive) applyFollows() {
	for i, view := range a.Views {
		if leader, found := a.View(view.Follows); found {
			a.Views[i].Exclude = leader.Exclude
			a.Views[i].Keep = leader.Keep
		}
	}
}

// readOnEveryRun takes the views that watches need out of their weekly turns.
func (a *Archive) readOnEveryRun(watches []Watch) {
	for _, watch := range watches {
		for _, name := range watch.Views() {
			if i := indexOfView(a.Views, name); i >= 0 {
				a.Views[i].Weekly = false
			}
		}
	}
}

// add appends views to Views, or lays them over those that are there.
func (a *Archive) add(list place, views, catalogue []View, target sqltext.Name) {
	for i, view := range views {
		at := list.item(i)
		if view.Name == "" {
			continue
		}
		if slices.ContainsFunc(views[:i], func(other View) bool { return other.Name == view.Name }) {
			at.mistake("%s is listed twice: keep one of the two", view.Name.Display())
		}
		var base View
		known := indexOfView(catalogue, view.Name)
		if known >= 0 {
			base = catalogue[known]
		}
		index := indexOfView(a.Views, view.Name)
		switch {
		case index >= 0:
			base = a.Views[index]
		case known < 0 && view.Kind == "":
			at.mistake("%s is not in the catalogue; %s. For a view of your own, give its name and kind",
				view.Name.Display(), strings.TrimSuffix(suggestView(view.Name, catalogue), "?"))
			continue
		default:
			index = len(a.Views)
			a.Views = append(a.Views, View{})
		}
		a.Views[index] = a.complete(view.over(base), target)
		a.check(at, a.Views[index])
	}
}

// View finds a view that is archived, by name.
func (a *Archive) View(name sqltext.Ident) (View, bool) {
	if i := indexOfView(a.Views, name); i >= 0 {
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

func indexOfView(views []View, name sqltext.Ident) int {
	return slices.IndexFunc(views, func(view View) bool { return view.Name == name })
}

func (a *Archive) complete(v View, target sqltext.Name) View {
	own := sqltext.Name{Object: v.Name}
	v.From = cmp.Or(v.From, own).In(a.SourceSchema.DB, a.SourceSchema.Schema)
	v.Table = cmp.Or(v.Table, own).In(target.DB, target.Schema)
	v.Window, v.Retention = cmp.Or(v.Window, Duration{3 * Day}), cmp.Or(v.Retention, Duration{365 * Day})
	v.Keep = cmp.Or(v.Keep, a.Keep)
	if v.Schedule.IsZero() {
		v.Schedule = a.Schedule
	}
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

func suggestView(name sqltext.Ident, catalogue []View) string {
	var names []string
	for _, view := range catalogue {
		names = append(names, string(view.Name))
	}
	return suggest(string(name), names)
}
