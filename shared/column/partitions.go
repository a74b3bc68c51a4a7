package column

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// Partition is a folder such as dt=2026-01-01. Hive, Spark and Firehose leave that field out of the files in it.
type Partition struct{ Field, Value string }

// hiveNull is the folder for rows whose field is NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// Partitions returns the partition folders of a file's key, from the innermost. Of two with one name, it keeps the inner.
func Partitions(key string) (partitions []Partition) {
	folders := strings.Split(strings.ToValidUTF8(key, "\ufffd"), "/")
	for _, folder := range slices.Backward(folders[:len(folders)-1]) {
		field, value, _ := strings.Cut(folder, "=")
		repeated := slices.ContainsFunc(partitions, func(p Partition) bool { return Name(p.Field) == Name(field) })
		if field == "" || strings.Trim(value, "=") == "" || value == hiveNull || repeated { // an id in base64 ends in =
			continue
		}
		if plain, err := url.PathUnescape(value); err == nil && utf8.ValidString(plain) {
			value = plain
		}
		partitions = append(partitions, Partition{field, value})
	}
	return partitions
}
