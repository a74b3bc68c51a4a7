// Package lineage derives, from the archive, how objects are built and how data
// moved between them, and answers what lies downstream or upstream of a name.
// Derivation runs inside Snowflake. A question fetches the edges once and walks
// them in memory, since a recursive CTE would follow every path and not every edge.
package lineage

import (
	"fmt"
	"strings"
)

// maxNamed is how many names a sentence lists.
const maxNamed = 10

// Some lists the first few names.
func Some(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}
