package config

import (
	"fmt"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Watch raises an alert on newly archived rows. It has reads or tag, or granted, or query.
type Watch struct {
	// What alerts call it. A watch under a new name starts afresh.
	Name string `yaml:"name" jsonschema:"required"`
	// Databases, schemas, objects or columns, in full. Alert when one is read.
	Reads []Path `yaml:"reads"`
	// Tags, as TAG, SCHEMA.TAG or DB.SCHEMA.TAG. Alert when anything that has or inherits one is read.
	Tag []sqltext.Name `yaml:"tag"`
	// Roles. Alert when one is granted, itself or through a role that holds it.
	Granted []sqltext.Ident `yaml:"granted"`
	// The users who may read, or the users and roles that may be granted, without an alert.
	Allow []string `yaml:"allow"`
	// The archived view whose new rows query looks at.
	View sqltext.Ident `yaml:"view"`
	// A query in which {table} stands for the new rows of view, or a condition on them. Alert when it finds a row.
	Query SQL `yaml:"query"`
	// The alert's severity.
	Severity string `yaml:"severity" jsonschema:"default=error,enum=warn,enum=error"`
}

// Views lists the archived views without which the watch sees nothing.
func (w Watch) Views() []sqltext.Ident {
	switch {
	case w.Query != "":
		return []sqltext.Ident{w.View}
	case len(w.Granted) > 0:
		return []sqltext.Ident{"GRANTS_TO_USERS", "GRANTS_TO_ROLES"}
	case len(w.Tag) > 0:
		return []sqltext.Ident{"ACCESS_HISTORY", "TAG_REFERENCES"}
	default:
		return []sqltext.Ident{"ACCESS_HISTORY"}
	}
}

// Path is DB, DB.SCHEMA, DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN.
type Path struct {
	Name   sqltext.Name
	Column sqltext.Ident
}

// UnmarshalText reads one to four identifiers, separated by dots.
func (p *Path) UnmarshalText(text []byte) error {
	parts, err := sqltext.ParsePath(string(text))
	if err != nil {
		return err
	}
	if len(parts) > 4 {
		return fmt.Errorf("%q has %d parts, but a name is at most DB.SCHEMA.OBJECT.COLUMN", text, len(parts))
	}
	parts = append(parts, "", "", "")
	*p = Path{sqltext.Name{DB: parts[0], Schema: parts[1], Object: parts[2]}, parts[3]}
	return nil
}

func (p Path) String() string {
	if p.Column == "" {
		return p.Name.Display()
	}
	return p.Name.Display() + "." + p.Column.Display()
}

// MarshalText writes the String form.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

var watchName = newForm(`\pL[\pL\pN _.-]{0,63}`, "up to 64 letters, digits, spaces, dots, hyphens and underscores, starting with a letter")

func (e *Env) resolveWatch(list place) {
	for i, watch := range e.Watch {
		at := list.item(i)
		if watch.Name != "" {
			watchName.check(at.key("name"), watch.Name)
			if slices.ContainsFunc(e.Watch[:i], func(other Watch) bool { return other.Name == watch.Name }) {
				at.key("name").mistake("another watch has this name")
			}
		}
		reads, grants, asks := len(watch.Reads)+len(watch.Tag) > 0, len(watch.Granted) > 0, watch.Query != ""
		switch {
		case reads && grants || asks && (reads || grants):
			at.mistake("watches two kinds of thing: give reads and tag, granted, and query a watch each")
		case !reads && !grants && !asks:
			if !slices.ContainsFunc(list.found.unread, func(path string) bool { return strings.HasPrefix(path, at.path) }) {
				at.mistake("watches nothing: give reads, tag, granted or query")
			}
		case asks && watch.View == "":
			at.key("view").mistake("is required with query: name the archived view whose new rows it looks at")
		case !asks && watch.View != "":
			at.key("view").mistake("goes with query: remove it")
		case asks && len(watch.Allow) > 0:
			at.key("allow").mistake("does not apply to a query: leave those rows out in its WHERE")
		case watch.Query.IsQuery() && !watch.Query.NamesTable():
			at.key("query").mistake("must read FROM {table}, which stands for the new rows of %s, or it would find the same rows again on every run", watch.View.Display())
		default:
			for _, view := range watch.Views() {
				if indexOfView(e.Archive.Views, view) < 0 {
					at.mistake("needs %s, which is not archived: add it to archive.views or archive.also", view.Display())
				}
			}
		}
	}
}
