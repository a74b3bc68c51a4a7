package evidence

import "testing"

// SliceAfter makes slices small, so that a few rows need several. The test cannot be parallel.
func SliceAfter(t *testing.T, rows int64) {
	usual := sliceRows
	sliceRows = rows
	t.Cleanup(func() { sliceRows = usual })
}
