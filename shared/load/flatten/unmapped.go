package flatten

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/load/decode"
)

// misfit is a value on its way to _UNMAPPED_DATA.
type misfit struct {
	name      string // of the column that it was meant for
	value     *decode.Field
	displaced bool // another field of the record has that column
	waiting   bool // it is a null marker whose column has not been made yet, and so no cause for alarm
}

var errTooMuchUnmapped = fmt.Errorf("the values that fit no column come to more than %d MiB", column.MaxValueBytes>>20)

// appendUnmapped writes one JSON object. A value is under its column's name, where firn retype looks for it.
// One that lost the name to another field is under its path, as "$.a.b", then "$2.a.b" and so on.
func appendUnmapped(dst []byte, misfits []misfit) []byte {
	slices.Reverse(misfits) // of repeated keys, the last wins
	slices.SortStableFunc(misfits, func(a, b misfit) int {
		return cmp.Or(strings.Compare(a.name, b.name), precedence(a.value.Path, b.value.Path))
	})
	dst = append(dst, '{')
	displaced := 0 // under the current name
	for i, m := range misfits {
		if i > 0 {
			dst = append(dst, ',')
		}
		sameName := i > 0 && misfits[i-1].name == m.name
		if !sameName {
			displaced = 0
		}
		key := m.name
		if m.displaced || sameName {
			displaced++
			key = pathKey(m.value.Path.Name, displaced)
		}
		dst = column.Value{Text: []byte(key), Kind: column.String}.AppendJSON(dst)
		dst = append(dst, ':')
		dst = m.value.AppendJSON(dst)
	}
	return append(dst, '}')
}

func pathKey(path string, n int) string {
	if n == 1 {
		return "$." + path
	}
	return fmt.Sprintf("$%d.%s", n, path)
}
