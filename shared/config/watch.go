package config

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"firn/shared/sqltext"
)

// Watch raises an alert on newly archived rows. It has reads, writes or tag, or granted, or query.
// One that has none of these changes the built-in watch of its name.
type Watch struct {
	// What alerts call it. A watch under a new name starts afresh.
	Name string `yaml:"name" jsonschema:"required"`
	// Whether it runs. Set it to false to turn a built-in watch off.
	Enabled bool `yaml:"enabled" jsonschema:"default=true"`
	// Databases, schemas, objects or columns, in full. Alert when one is read.
	Reads []Path `yaml:"reads"`
	// Databases, schemas, objects or columns, in full. Alert when one is written to or altered.
	Writes []Path `yaml:"writes"`
	// Tags, as TAG, SCHEMA.TAG or DB.SCHEMA.TAG. Alert when anything that has or inherits one is read.
	Tag []sqltext.Name `yaml:"tag"`
	// Roles. Alert when one is granted, itself or through a role that holds it.
	Granted []sqltext.Ident `yaml:"granted"`
	// The users who may read or write, the users and roles that may be granted, or values in a query's message that raise no alert.
	Allow []string `yaml:"allow"`
	// The archived views whose new rows query looks at.
	View []sqltext.Ident `yaml:"view"`
	// A query in which {table} stands for the new rows of the first view, or a condition on them. Alert when it finds a row.
	Query SQL `yaml:"query"`
	// The title of a query's alert.
	Title string `yaml:"title"`
	// A line of the alert for each of the query's rows, in which {COLUMN} stands for a value. Without it, rows are only counted.
	Message Phrase `yaml:"message"`
	// The firn command that shows more of the query's first row, written like message.
	Command Phrase `yaml:"command"`
	// Rows that are older than this when the watch first looks raise no alert.
	LookBack Duration `yaml:"look_back"`
	// The alert's severity.
	Severity string `yaml:"severity" jsonschema:"default=error,enum=warn,enum=error"`

	// BuiltIn is set if nobody asked for the watch. It then makes do with the views that the archive has.
	BuiltIn bool `yaml:"-"`
}

// Views lists the archived views whose new rows the watch looks at.
func (w Watch) Views() []sqltext.Ident {
	switch {
	case w.Query != "":
		return w.View
	case len(w.Granted) > 0:
		return []sqltext.Ident{"GRANTS_TO_USERS", "GRANTS_TO_ROLES"}
	case len(w.Tag) > 0:
		return []sqltext.Ident{"ACCESS_HISTORY", "TAG_REFERENCES"}
	default:
		return []sqltext.Ident{"ACCESS_HISTORY"}
	}
}

// kinds counts the kinds of thing that the watch names: access, grants and a query.
func (w Watch) kinds() (n int) {
	for _, named := range []bool{len(w.Reads)+len(w.Writes)+len(w.Tag) > 0, len(w.Granted) > 0, w.Query != ""} {
		if named {
			n++
		}
	}
	return n
}

//go:embed watches.yaml
var builtInText []byte

var builtInWatches = sync.OnceValue(func() []Watch {
	found := &report{file: "watches.yaml"}
	watches := decodeSettings(parseTree(builtInText, found), found).Watch
	if err := found.err(); err != nil {
		panic(err)
	}
	return watches
})

var watchName = newForm(`\pL[\pL\pN _.-]{0,63}`, "up to 64 letters, digits, spaces, dots, hyphens and underscores, starting with a letter")

// resolveWatch leaves in Watch all that are to run: the file's own, and then the built-in ones.
func (e resolver) resolveWatch(list place) {
	var own []Watch
	builtIn := slices.Clone(builtInWatches())
	for i, watch := range e.Watch {
		at := list.item(i)
		if watch.Name != "" {
			watchName.check(at.key("name"), watch.Name)
			if slices.ContainsFunc(e.Watch[:i], func(other Watch) bool { return other.Name == watch.Name }) {
				at.key("name").mistake("another watch has this name")
			}
		}
		namesake := slices.IndexFunc(builtIn, func(other Watch) bool { return other.Name == watch.Name })
		if namesake >= 0 && watch.kinds() == 0 {
			builtIn[namesake].override(watch, at)
			continue
		}
		if namesake >= 0 {
			builtIn[namesake].Enabled = false
		}
		e.checkWatch(watch, at)
		own = append(own, watch)
	}
	for _, watch := range builtIn {
		watch.BuiltIn = true
		if slices.ContainsFunc(watch.Views(), e.archives) {
			own = append(own, watch)
		}
	}
	e.Watch = slices.DeleteFunc(own, func(watch Watch) bool { return !watch.Enabled })
}

func (e resolver) archives(view sqltext.Ident) bool { return indexOfView(e.Archive.Views, view) >= 0 }

// override applies the settings that a file gives for a built-in watch.
func (w *Watch) override(given Watch, at place) {
	w.Enabled = given.Enabled
	w.Allow = given.Allow
	w.Severity = given.Severity
	if at.key("look_back").given() {
		w.LookBack = given.LookBack
	}
	checkQueryKeys(at)
}

func checkQueryKeys(at place) {
	for _, key := range []string{"view", "title", "message", "command"} {
		if at.key(key).given() && !at.key("query").given() {
			at.key(key).mistake("goes with query: remove it")
		}
	}
}

func (e resolver) checkWatch(watch Watch, at place) {
	asks := watch.Query != ""
	switch {
	case watch.kinds() > 1:
		at.mistake("watches two kinds of thing: give a watch each to reads, writes and tag, to granted, and to query")
	case watch.kinds() == 0:
		if !slices.ContainsFunc(at.found.unread, func(path string) bool { return strings.HasPrefix(path, at.path) }) {
			names := sqltext.List(builtInWatches(), func(w Watch) string { return w.Name })
			at.mistake("watches nothing: give reads, writes, tag, granted or query, or the name of a built-in watch: %s", names)
		}
	case asks && len(watch.View) == 0:
		at.key("view").mistake("is required with query: name the archived view whose new rows it looks at")
	case asks && len(watch.Allow) > 0 && watch.Message == "":
		at.key("allow").mistake("does not apply to a query with no message: add one, or leave those rows out in its WHERE")
	case watch.Query.IsQuery() && !watch.Query.NamesTable() && !watch.Query.hasWord("_NEW") && !watch.Query.hasWord("_VANISHED"):
		at.key("query").mistake("must read FROM {table}, which stands for the new rows of %s, or it would find the same rows again on every run",
			watch.View[0].Display())
	default:
		checkQueryKeys(at)
		for _, view := range slices.Concat(watch.Views(), watch.Query.NamedViews()) {
			if !e.archives(view) {
				at.mistake("needs %s, which is not archived: add it to archive.views or archive.also", view.Display())
			}
		}
	}
}
