package load

import (
	"fmt"
	"testing"

	"firn/shared/load/batch"
	"firn/shared/load/inbox"
)

func TestPlan(t *testing.T) {
	t.Parallel()
	ways := routes{objects: &route{maxBytes: 100, fatal: errTooLarge}, inMemory: &route{maxBytes: 100}}
	for _, c := range []struct {
		name     string
		sizes    []int64 // 0 stands for a message
		attempts inbox.Attempts
		want     string
	}{
		{"full batches", []int64{60, 40, 1, 500, 1}, inbox.Attempts{}, "[[a b] [c] [d] [e]]"},
		{"halved", []int64{30, 20, 30}, inbox.Attempts{Halvings: 1}, "[[a b] [c]]"},
		{"one route each", []int64{1, 0, 0, 1}, inbox.Attempts{}, "[[a] [b c] [d]]"},
		{"deaths", []int64{1, 1, 1, 1}, inbox.Attempts{Deaths: map[inbox.ID]int{"a": 2, "b": 1, "c": 3}}, "[[b c! d] [a]]"},
	} {
		var files []*batch.File
		for i, size := range c.sizes {
			f := &batch.File{NotedAs: inbox.ID(rune('a' + i)), Object: Object{Size: size}}
			if size == 0 {
				f.Body = "{}"
			}
			files = append(files, f)
		}
		var got [][]inbox.ID
		for _, planned := range ways.plan(files, &c.attempts) {
			var names []inbox.ID
			for _, f := range planned {
				if f.Refusal == errTooLarge {
					f.NotedAs += "!"
				}
				names = append(names, f.NotedAs)
			}
			got = append(got, names)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}
