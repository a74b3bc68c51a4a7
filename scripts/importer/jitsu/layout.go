package jitsu

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"firn/shared/column"
	"firn/shared/load/flatten"
)

// layout carries over data_layout, except for the table's name.
func (im *importer) layout(from *setting, to *load) {
	im.key(from.get("primary_key_fields"), from.get("unique_id_field"), to)

	limit := from.get("max_columns")
	if most, _ := strconv.Atoi(limit.raw()); most > flatten.DefaultMaxColumns {
		im.carry(limit, set(im.draft, &to.MaxColumns, most), "past it Jitsu only warned, and firn puts new fields in "+column.Unmapped)
	} else {
		im.leave(limit, "past it Jitsu only warned; firn's max_columns is a real limit, of %d by default", flatten.DefaultMaxColumns)
	}

	enabled := from.get("transform_enabled")
	enabled.done = true
	if enabled.says("false") {
		im.leave(from.get("transform"), "it is switched off")
	}
	mappings := from.get("mappings")
	mappings.get("keep_unmapped").done = mappings.get("keep_unmapped").says("true")
	for _, rule := range mappings.get("fields").open() {
		m := mapping{
			src:     field(rule.get("src").raw()),
			dst:     field(rule.get("dst").raw()),
			sqlType: rule.get("column_type").or(rule.get("type")).raw(),
		}
		switch action := rule.get("action"); {
		case action.says("remove"):
			m.dst = ""
		case action.says("cast"):
			m.src = m.dst
		case action.says("constant"):
			m.src = ""
		}
		im.mapping(rule, m, to)
	}
	for _, rule := range from.get("mapping").items() {
		if match := arrowMapping.FindStringSubmatch(rule.raw()); match != nil {
			im.mapping(rule, mapping{src: field(match[1]), sqlType: match[2], dst: field(match[3])}, to)
		}
	}
}

func (im *importer) key(primary, unique *setting, to *load) {
	const difference = "Jitsu kept every copy of an event in Snowflake; " +
		"with key, firn keeps only the first of each value, so remove it unless it identifies one event"
	var names []string
	for _, item := range primary.items() {
		if name := field(im.text(item)); name != "" {
			names = append(names, name)
		}
	}
	switch {
	case len(names) < len(primary.items()): // a part of the key would take different events for one
	case len(names) > 1:
		im.carry(primary, set[any](im.draft, &to.Key, names), difference)
	case len(names) == 1:
		im.carry(primary, set[any](im.draft, &to.Key, names[0]), difference)
	case unique.given():
		first, _, _ := strings.Cut(im.text(unique), "||") // Jitsu stores whichever it finds under the first one's name
		if name := field(first); name != "" {
			im.carry(unique, set[any](im.draft, &to.Key, name), difference)
		}
		return
	}
	im.leave(unique, "primary_key_fields goes before it")
}

// field turns Jitsu's /a/b into a.b.
func field(path string) string {
	return strings.ReplaceAll(strings.Trim(path, "/ "), "/", ".")
}

// mapping moves a field, perhaps to where it is. With no dst it removes it, and with no src it adds a constant.
type mapping struct{ src, dst, sqlType string }

// arrowMapping is the older way to write one: /src -> (type) /dst.
var arrowMapping = regexp.MustCompile(`^(.*?)->\s*(?:\((.*)\))?(.*)$`)

func (im *importer) mapping(rule *setting, m mapping, to *load) {
	switch {
	case m.src == "":
		im.leave(rule, "firn adds no fields: send %s with each event", m.dst)
	case m.dst == "":
		im.carry(rule, set(im.draft, &to.Drop, append(slices.Clip(to.Drop), m.src)), "")
	case column.Jitsu.Column(m.src) != column.Jitsu.Column(m.dst):
		im.leave(rule, "firn moves no fields: send %s as %s, or it will get a column of its own", m.src, m.dst)
	case m.sqlType != "":
		im.carry(rule, set(im.draft, &to.Columns, with(to.Columns, m.dst, m.sqlType)), "")
	default:
		rule.done = true
	}
}
