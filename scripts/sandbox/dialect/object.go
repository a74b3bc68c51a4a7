package dialect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

var plainKey = regexp.MustCompile(`^\w+$`)

// literalObject translates an OBJECT_CONSTRUCT whose keys are all plain literals. They can be sorted here, and
// all the values converted by one call into Go. A wide object is otherwise slow both to compile and to run.
func literalObject(function string, arguments []term) (object term, literal bool) {
	if function != "OBJECT_CONSTRUCT" || len(arguments) == 0 || len(arguments)%2 != 0 {
		return term{}, false
	}
	members := map[string]term{}
	for pair := range slices.Chunk(arguments, 2) {
		key := pair[0].constant
		if key == nil || !plainKey.MatchString(*key) || members[*key].sql != "" {
			return term{}, false
		}
		members[*key] = pair[1]
	}
	keys := slices.Sorted(maps.Keys(members))
	sql := sqltext.Fill("sf_record({keys}, concat_ws(';', {types}), {values})::JSON", sqltext.Parts{
		"keys":   Literal(strings.Join(keys, ";")),
		"types":  sqltext.List(keys, func(key string) string { return typeOf(members[key]) }),
		"values": sqltext.List(keys, func(key string) string { return "CAST(" + members[key].sql + " AS VARCHAR)" }),
	})
	return term{sql: sql, kind: sqltext.Variant}, true
}
