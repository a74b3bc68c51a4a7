package dialect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

var plainKey = regexp.MustCompile(`^\w+$`)

// literalObject translates an OBJECT_CONSTRUCT whose keys are all plain literals. They can be
// sorted once, here, which spares a call into Go for each row.
func literalObject(function string, arguments []term) (object term, literal bool) {
	if function != "OBJECT_CONSTRUCT" || len(arguments) == 0 || len(arguments)%2 != 0 {
		return term{}, false
	}
	members := map[string]string{}
	for pair := range slices.Chunk(arguments, 2) {
		key := pair[0].constant
		if key == nil || !plainKey.MatchString(*key) || members[*key] != "" {
			return term{}, false
		}
		members[*key] = Literal(`"`+*key+`":`) + " || (" + asVariant(pair[1]) + ")::VARCHAR"
	}
	var sorted []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		sorted = append(sorted, members[key])
	}
	return term{sql: "('{' || concat_ws(',', " + strings.Join(sorted, ", ") + ") || '}')::JSON", kind: sqltext.Variant}, true
}
