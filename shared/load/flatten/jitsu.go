package flatten

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// checkOwnColumns refuses a table in which Jitsu gave a field the name of one of the loader's own columns.
func (r *rules) checkOwnColumns(table string, columns map[string]sqltext.Type) error {
	if columns[column.Unmapped] == sqltext.TypeOf(sqltext.Variant) { // firn has loaded into it before, so the columns are its own
		return nil
	}
	for _, own := range slices.Sorted(maps.Keys(r.reserved)) {
		if _, taken := columns[own]; taken {
			return fmt.Errorf("%w: firn needs the name of the column %s.%s; rename that to %s, and replay",
				ErrTableRefused, table, own, r.columnOf(own))
		}
	}
	return nil
}

// compact takes the blanks out of an array, so that its text equals what Jitsu stored for it.
func compact(v *decode.Field) {
	if v.Kind.IsJSON() && bytes.ContainsAny(v.Text, " \t\r\n") {
		if text := new(bytes.Buffer); json.Compact(text, v.Text) == nil {
			v.Text = text.Bytes()
		}
	}
}
