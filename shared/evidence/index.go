package evidence

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const indexKey = config.EvidenceState + "index.json"

// index spares each run the reading of every manifest, and holds what runs have seen of the tables.
// Losing it costs a walk along the chain, and a comparison of each table.
type index struct {
	Version int `json:"version"`
	chain.Contents
	Watches map[string]*watch `json:"watches"`
	// Walked is when the whole chain was last read.
	Walked time.Time `json:"walked,omitzero"`
	// Failures counts the runs in a row in which sealing has failed.
	Failures int `json:"failures,omitempty"`
}

// watch is what is known of one table besides its evidence.
type watch struct {
	// Token is the table's change token when firn last looked. For a table of the ledger it is a hash of the sealed rows.
	Token int64 `json:"token"`
	// Rows is how many it should have, if that is known.
	Rows *int64 `json:"rows,omitempty"`
	// Columns is a digest of its columns' names, in order. Snowflake promises a new token only for DML.
	Columns uint32 `json:"columns,omitempty"`
	// Doubted is set from when somebody else may have written to it until it has been compared.
	Doubted bool `json:"doubted,omitempty"`
	// Compared is when a comparison last ended, and Comparison how far the next has come.
	Compared   time.Time `json:"compared,omitzero"`
	Comparison Progress  `json:"comparison,omitzero"`
	// Untold is set until the ledger says what the last comparison found.
	Untold bool `json:"untold,omitempty"`
	// UnsealedSince is when the first of its unsealed batches committed.
	UnsealedSince time.Time `json:"unsealed_since,omitzero"`
	// HoldsExpired is set while its files may have rows that keep has deleted.
	HoldsExpired bool `json:"holds_expired,omitempty"`
	// Lapsed is set if its sealing must begin again, as after a time with evidence.seal off.
	Lapsed bool `json:"lapsed,omitempty"`
	// Chained is the number of its latest change that a manifest has.
	Chained int64 `json:"chained,omitempty"`
}

// resume takes in the token that a run left in the journal, if the index is older. Tokens only grow.
func (w *watch) resume(token int64) {
	if token != 0 && token > w.Token {
		w.Token = token
		w.Rows = nil
	}
}

func digestNames(columns []sqltext.Column) uint32 {
	return crc32.ChecksumIEEE([]byte(sqltext.List(columns, func(c sqltext.Column) string { return c.Name.String() })))
}

func readIndex(ctx context.Context, state *store.Store) (*index, error) {
	x := &index{Version: chain.Version, Watches: map[string]*watch{}}
	if _, err := state.Read(ctx, indexKey, x); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if x.Version > chain.Version {
		return nil, fmt.Errorf("%s has version %d, from a later release: upgrade firn", indexKey, x.Version)
	}
	return x, nil
}

func (x *index) watch(table string) *watch {
	if x.Watches[table] == nil {
		x.Watches[table] = &watch{}
	}
	return x.Watches[table]
}

// catchUp adds the manifests that the index lacks.
func (x *index) catchUp(ctx context.Context, bucket chain.Bucket) error {
	return bucket.CatchUp(ctx, &x.Contents, func(m chain.Manifest, _ []byte) error {
		x.noteChained(m)
		return nil
	})
}

// walk reads the whole chain, and believes that rather than the index. The chain must pass through the index's head.
func (x *index) walk(ctx context.Context, bucket chain.Bucket, now time.Time) error {
	if err := x.catchUp(ctx, bucket); err != nil {
		return err
	}
	var whole chain.Contents
	if err := bucket.CatchUp(ctx, &whole, func(chain.Manifest, []byte) error { return nil }); err != nil {
		return err
	}
	x.Contents = whole
	x.Walked = now
	return nil
}

func (x *index) noteChained(m chain.Manifest) {
	for _, change := range m.Changes {
		x.watch(change.Table.Display()).Chained = change.Number
	}
}
