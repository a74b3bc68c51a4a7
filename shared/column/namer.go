package column

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A field is written as its path, in which [FieldKey] has escaped each key. That tells {"a.b":1} from {"a":{"b":1}}.
var (
	keyEscaper   = strings.NewReplacer(`\`, `\\`, ".", `\.`)
	keyUnescaper = strings.NewReplacer(`\\`, `\`, `\.`, ".")
)

// FieldKey returns one key as it stands in a field's path.
func FieldKey(key string) string { return keyEscaper.Replace(key) }

// Repeated returns the field for the nth column of a CSV header that has this name, from 2.
func Repeated(field string, n int) string { return field + `\#` + strconv.Itoa(n) }

// unescape returns a field's plain path.
func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	if i := strings.LastIndex(field, `\#`); i >= 0 && (i-len(strings.TrimRight(field[:i], `\`)))%2 == 0 {
		field = field[:i]
	}
	return keyUnescaper.Replace(field)
}

// Namer gives one table's columns to fields. Fields with one name share a column, as userId and user_id do,
// until they stand side by side. From then on they are twins, and each has its own: MARGIN and MARGIN__2.
type Namer struct {
	name       func(path string) string
	existing   map[string]bool
	remembered map[string]string   // columns, by field
	fields     map[string][]string // the remembered fields, by name
	quoted     map[string][]string // the existing columns that firn would have named otherwise, by that name
}

// NewNamer takes the table's columns, and what [Namer.Remembered] gave after its last batch. name gives a path's column.
func NewNamer(name func(path string) string, existing []string, remembered map[string]string) *Namer {
	n := &Namer{
		name: name, existing: map[string]bool{}, remembered: map[string]string{},
		fields: map[string][]string{}, quoted: map[string][]string{},
	}
	for _, column := range slices.Sorted(slices.Values(existing)) {
		n.existing[column] = true
		if own := name(column) == "_"+column && column[0] == '_'; !own && name(column) != column {
			n.quoted[name(column)] = append(n.quoted[name(column)], column)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(remembered)) {
		n.remember(field, remembered[field])
	}
	return n
}

// Remembered returns the columns of the twins, and of the fields that made a column. It is stored with the table.
func (n *Namer) Remembered() map[string]string { return n.remembered }

// Twins returns the fields that have the same name as this one, and another column.
func (n *Namer) Twins(field string) []string {
	column := n.Column(field)
	return slices.DeleteFunc(slices.Clone(n.namesakes(field)), func(other string) bool { return n.remembered[other] == column })
}

func (n *Namer) namesakes(field string) []string { return n.fields[n.nameOf(field)] }

// Column returns a field's column. A spelling that is new goes with the twin, or the quoted column, that it is most like.
func (n *Namer) Column(field string) string {
	if column, ok := n.remembered[field]; ok {
		return column
	}
	name := n.nameOf(field)
	best, bestLike := name, unlike
	consider := func(other, column string) {
		if like := likeness(field, other); like > bestLike || like == bestLike && column == name {
			best, bestLike = column, like
		}
	}
	for _, twin := range n.fields[name] {
		consider(twin, n.remembered[twin])
	}
	if !n.existing[name] {
		for _, column := range n.quoted[name] {
			consider(column, column)
		}
	}
	return best
}

// ColumnOfSetting is Column for a field that a setting names. It returns nothing if the setting is empty.
func (n *Namer) ColumnOfSetting(field string) string {
	if field == "" {
		return ""
	}
	return n.Column(field)
}

// Claim notes that a field has made a new column, so that it keeps that column if a twin comes later.
func (n *Namer) Claim(field string) { n.remember(field, n.Column(field)) }

// Separate gives a column each to fields with one name that stand side by side. A column goes to the field that is
// most like the one that made it, and then to the first. It reports whether any field has another column than before.
func (n *Namer) Separate(fields []string) (moved bool) {
	keepers := map[string]string{} // by column
	for _, field := range fields {
		column := n.Column(field)
		if keeper, ok := keepers[column]; !ok || n.claim(field, column) > n.claim(keeper, column) {
			keepers[column] = field
		}
	}
	for _, column := range slices.Sorted(maps.Keys(keepers)) {
		n.remember(keepers[column], column)
	}
	for _, field := range fields {
		if column, ok := n.remembered[field]; !ok || keepers[column] != field {
			n.remember(field, n.freeColumn(field))
			moved = true
		}
	}
	return moved
}

// claim says how much a field is like those that are known to have a column.
func (n *Namer) claim(field, column string) (like int) {
	if column != n.nameOf(field) {
		like = likeness(field, column)
	}
	for _, twin := range n.namesakes(field) {
		if n.remembered[twin] == column {
			like = max(like, likeness(field, twin))
		}
	}
	return like
}

// freeColumn has two underscores before its number, so that a field such as "Margin 2" does not come to the same column.
func (n *Namer) freeColumn(field string) string {
	taken := map[string]bool{}
	for _, twin := range n.namesakes(field) {
		taken[n.remembered[twin]] = true
	}
	name := n.nameOf(field)
	if path := unescape(field); slices.Contains(n.quoted[name], path) && !taken[path] {
		return path
	}
	for number := 2; ; number++ {
		column := name + "__" + strconv.Itoa(number)
		if len(column) > MaxNameBytes {
			column = Name(column)
		}
		if !taken[column] {
			return column
		}
	}
}

func (n *Namer) remember(field, column string) {
	if _, known := n.remembered[field]; !known {
		n.fields[n.nameOf(field)] = append(n.namesakes(field), field)
	}
	n.remembered[field] = column
}

func (n *Namer) nameOf(field string) string { return n.name(unescape(field)) }
