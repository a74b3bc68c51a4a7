package lineage

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Wherever a run stops, the steps take each batch once, in parts of a bearable size.
func TestPlanTakesEachBatchOnce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		const limit = 10
		var sizes []batchSize
		for batch, rows := range rapid.SliceOfN(rapid.Int64Range(0, 35), 1, 12).Draw(t, "rows") {
			if rows > 0 {
				sizes = append(sizes, batchSize{int64(batch), rows})
			}
		}
		const through = 12
		var taken []step
		for last := (step{}); last.derived() < through; last = taken[len(taken)-1] {
			steps := plan(last, through, sizes, limit)
			taken = append(taken, steps[:rapid.IntRange(1, len(steps)).Draw(t, "committed")]...)
		}
		for _, size := range sizes {
			var parts []int64
			var of int64
			for i, s := range taken {
				if s.number != int64(i+1) || s.rows > limit {
					t.Fatalf("step %d is %+v", i+1, s)
				}
				if s.After < size.batch && size.batch <= s.Through {
					parts, of = append(parts, s.part), s.parts
				}
			}
			if of == 0 || int64(len(parts)) != of || int64(len(slices.Compact(parts))) != of {
				t.Fatalf("batch %d was taken in parts %v of %d", size.batch, parts, of)
			}
		}
	})
}
