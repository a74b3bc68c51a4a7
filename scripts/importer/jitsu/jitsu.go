// Package jitsu turns the destinations of a Jitsu Classic configuration into a firn.yaml.
//
// It copies only settings that it knows, and so no secret, and notes every other. docs/jitsu.md has the rules.
package jitsu

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"firn/shared/column"
	"firn/shared/config"
)

// Imported is a valid firn.yaml, and what it could not say.
type Imported struct {
	Config string `json:"config"`
	Notes  []Note `json:"notes"`
}

// Note is about one setting of Jitsu's.
type Note struct {
	Setting string `json:"setting"`
	// Carried is true if firn.yaml has the setting, but firn treats it differently.
	Carried bool   `json:"carried"`
	Reason  string `json:"reason"`
}

// Options configures an import.
type Options struct {
	// Destinations names those to import. By default, all that are in the first one's Snowflake account.
	Destinations []string
	// Getenv fills in placeholders. It is never asked for a password or a key.
	Getenv func(name string) string
}

type importer struct {
	Options
	draft *draft
	notes []Note
}

// Import reads Jitsu's configuration, as YAML or JSON.
func Import(text []byte, options Options) (*Imported, error) {
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	im := &importer{Options: options, draft: &draft{}}
	chosen, err := im.choose(root.get("destinations"))
	if err != nil {
		return nil, err
	}
	for _, destination := range chosen {
		im.destination(destination)
	}
	if len(im.draft.Loads) == 0 {
		return nil, errors.New("no destination could be imported:\n" + Describe(im.notes))
	}
	for _, left := range root.rest() {
		im.leave(left, "%s", reasonFor(left))
	}
	return &Imported{Config: header + im.draft.String() + im.footer(), Notes: append([]Note{}, im.notes...)}, nil
}

func (im *importer) choose(all *setting) (chosen []*setting, err error) {
	switch {
	case all.is(yaml.ScalarNode):
		return nil, errors.New("its destinations are kept elsewhere, at a URL or in another file: save that file, and import it")
	case !all.is(yaml.MappingNode):
		return nil, errors.New("it has no destinations: " +
			"give Jitsu Classic's configuration, in which `destinations:` maps each one's name to its settings")
	}
	var names []string
	for _, d := range all.open() {
		names = append(names, d.key)
	}
	for _, name := range im.Destinations {
		if !all.get(name).given() {
			return nil, fmt.Errorf("it has no destination %q: use one of %s", name, strings.Join(names, ", "))
		}
	}
	for _, d := range all.open() {
		switch kind := cmp.Or(im.text(d.get("type")), d.key); {
		case len(im.Destinations) > 0 && !slices.ContainsFunc(im.Destinations, func(name string) bool { return all.get(name) == d }):
			im.leave(d, "--destination does not name it")
		case !strings.EqualFold(kind, "snowflake"):
			im.leave(d, "its type is %s, and firn loads only Snowflake", kind)
		case d.get("staged").says("true"):
			im.leave(d, "it is staged, so Jitsu stored nothing there")
		default:
			d.get("staged").done = true
			chosen = append(chosen, d)
		}
	}
	return chosen, nil
}

const longestLoadName = 64

var notInLoadName = regexp.MustCompile(`[^A-Za-z0-9_-]+|^-`)

func (im *importer) destination(d *setting) {
	connection := d.get("config").or(d.get("snowflake"))
	if !connection.is(yaml.MappingNode) {
		im.leave(d, "it has no snowflake section")
		return
	}
	schema, ok := im.connection(d, connection)
	if !ok {
		return
	}
	name := notInLoadName.ReplaceAllString(d.key, "_")
	table := im.table(d.get("data_layout").get("table_name_template"))
	l := &load{Name: name[:min(len(name), longestLoadName)], Table: schema + table, Naming: string(column.Jitsu)}
	if err := set(im.draft, &im.draft.Loads, append(im.draft.Loads, l)); err != nil {
		im.leave(d, "%v", err)
		return
	}
	im.mode(d.get("mode"), l)
	im.stage(connection.get("stage"), connection.get("s3").or(d.get("s3")), connection.get("google").or(d.get("google")))
	im.layout(d.get("data_layout"), l)
}

func (im *importer) mode(from *setting, to *load) {
	switch mode := strings.ToLower(im.text(from)); mode {
	case config.Stream:
		const difference = "it keeps a warehouse running while events come; a batch every 15 minutes costs far less"
		im.carry(from, set(im.draft, &to.Mode, mode), difference)
	case config.Batch, "":
		to.Mode = config.Batch
	default:
		im.leave(from, "it is neither batch nor stream")
	}
}

// text marks a setting as dealt with. It returns its value with placeholders filled in, or nothing.
func (im *importer) text(s *setting) string {
	text, err := expand(s.raw(), im.Getenv)
	if s.given() && !s.is(yaml.ScalarNode) {
		err = errors.New("it must be a single value")
	}
	im.carry(s, err, "")
	if err != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

// leave notes a setting that is not carried over.
func (im *importer) leave(s *setting, format string, args ...any) {
	s.done = true
	if s.given() {
		im.notes = append(im.notes, Note{Setting: s.path, Reason: fmt.Sprintf(format, args...)})
	}
}

// carry notes how an attempt to carry a setting over ended, and any difference that firn makes.
func (im *importer) carry(s *setting, err error, difference string) {
	s.done = true
	if err != nil {
		im.leave(s, "%v", err)
	} else if difference != "" {
		im.notes = append(im.notes, Note{Setting: s.path, Carried: true, Reason: difference})
	}
}
