package chain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// BrokenError means that the evidence itself is not as it was written.
type BrokenError struct{ Fault string }

func (e *BrokenError) Error() string { return "the evidence is damaged: " + e.Fault }

func broken(format string, args ...any) error { return &BrokenError{fmt.Sprintf(format, args...)} }

// readAhead is how many manifests are fetched side by side. Seven years of nights have 2,557.
const readAhead = 16

// follow adds the manifests that come after the head, given their keys in order. It checks each link,
// and hands each manifest to visit with its bytes.
func (c *Contents) follow(
	ctx context.Context, keys []string, read func(context.Context, string) ([]byte, error), visit func(Manifest, []byte) error,
) error {
	for group := range slices.Chunk(keys, readAhead) {
		contents := make([][]byte, len(group))
		var reading errgroup.Group
		for i, key := range group {
			reading.Go(func() (err error) {
				contents[i], err = read(ctx, key)
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		for i, key := range group {
			m, err := c.next(key, contents[i])
			if err != nil {
				return err
			}
			c.add(m, contents[i])
			if err := visit(m, contents[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// next reads what should be the manifest after the head.
func (c *Contents) next(key string, content []byte) (m Manifest, _ error) {
	expected := manifestKey(c.Head.Number + 1)
	switch err := json.Unmarshal(content, &m); {
	case key != expected:
		return m, broken("%s is missing, and %s stands in its place", expected, key)
	case m.Version > Version:
		return m, broken("%s has version %d: it has been altered, or needs a later release of firn", key, m.Version)
	case err != nil || m.Number != c.Head.Number+1:
		return m, broken("%s has been altered", key)
	case m.Previous != c.Head.SHA256:
		return m, broken("the chain breaks at %s: it, or the manifest before it, has been altered", key)
	}
	return m, nil
}
