package load

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
)

// located is the versions of a reading that can still be read, and why any other cannot.
type located struct {
	files []*batch.File
	lost  error
}

func (c *corrector) locateAll(ctx context.Context, readings []reading) (map[string]located, error) {
	var mu sync.Mutex
	found := map[string]located{}
	err := inbox.Each(ctx, readings, func(ctx context.Context, r reading) error {
		one, err := c.locate(ctx, r)
		mu.Lock()
		defer mu.Unlock()
		found[r.Key] = one
		return err
	})
	return found, err
}

var (
	errMessage     = errors.New("a message is in no bucket")
	errNotTaken    = errors.New("the load's prefix or exclude no longer takes it")
	errGone        = errors.New("the bucket no longer has it")
	errOverwritten = errors.New("it has been overwritten, and Snowflake reads only a file's newest version")
)

func (c *corrector) locate(ctx context.Context, r reading) (found located, _ error) {
	switch {
	case strings.HasPrefix(r.Key, inbox.MessageScheme):
		return located{lost: errMessage}, nil
	case !c.load.Takes(r.Key):
		return located{lost: errNotTaken}, nil
	}
	versions, err := c.batches.bucket.VersionsOf(ctx, r.Key)
	if err != nil {
		return found, err
	}
	// Any upload of the same bytes will do.
	newest := func(e table.Entry) int {
		return slices.IndexFunc(versions, func(v inbox.Version) bool { return v.ContentID() == e.ContentID() })
	}
	entries := slices.Clone(r.entries)
	if c.load.Write != config.Append { // only the listing orders the versions of one second
		slices.SortStableFunc(entries, func(a, b table.Entry) int { return newest(b) - newest(a) })
	}
	for _, e := range entries {
		i := newest(e)
		switch {
		case i < 0:
			found.lost = errGone
		case c.load.Mode == config.Direct && !versions[i].Latest:
			found.lost = errOverwritten
		default:
			past := &batch.Reload{Since: e.Since}
			if len(found.files) == 0 {
				past.Rows = r.Rows
			}
			found.files = append(found.files, &batch.File{Object: versions[i].Object, Reload: past})
		}
	}
	return found, nil
}
