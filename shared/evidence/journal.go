package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/store"
)

const journalPrefix = config.EvidenceState + "journal/"

// entry is something that is on its way into a manifest. With neither a change nor a receipt, it marks a run that has begun.
type entry struct {
	Version int            `json:"version"`
	RunID   string         `json:"run_id"`
	Change  *chain.Change  `json:"change,omitempty"`
	Receipt *chain.Receipt `json:"receipt,omitempty"`
	// BeforeCommit is set if the change holds only if its batch has committed.
	BeforeCommit bool `json:"before_commit,omitempty"`
	// Token, if set, is the table's change token after the commit.
	Token int64 `json:"token,omitempty"`
}

// key gives a change the place of any earlier one with its number, which can only have been rolled back.
func (e entry) key() string {
	switch {
	case e.Change != nil:
		return fmt.Sprintf("%s%s/%d.json", journalPrefix, folderOf(e.Change.Table), e.Change.Number)
	case e.Receipt != nil:
		return journalPrefix + "receipt-" + e.Receipt.ID + ".json"
	default:
		return journalPrefix + "run-" + e.RunID + ".json"
	}
}

// journal keeps each entry in the state bucket until a manifest has it, so that a run may die at any moment.
type journal struct {
	state *store.Store

	mu      sync.Mutex
	entries map[string]entry
}

func readJournal(ctx context.Context, state *store.Store) (*journal, error) {
	j := &journal{state: state, entries: map[string]entry{}}
	for object, err := range state.List(ctx, journalPrefix) {
		var e entry
		if err == nil {
			_, err = state.Read(ctx, *object.Key, &e)
		}
		if err != nil {
			return nil, err
		}
		j.entries[e.key()] = e
	}
	return j, nil
}

func (j *journal) write(ctx context.Context, e entry) error {
	e.Version = chain.Version
	if err := j.state.Write(ctx, e.key(), e); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries[e.key()] = e
	return nil
}

// forget leaves an entry out of this run's manifest. It stays in the bucket, for the next run to judge.
func (j *journal) forget(e entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.entries, e.key())
}

func (j *journal) remove(ctx context.Context, entries []entry) error {
	return eachAtOnce(len(entries), func(i int) error {
		j.forget(entries[i])
		return j.state.Delete(ctx, entries[i].key())
	})
}

// where returns some entries. A table's changes are in order.
func (j *journal) where(wanted func(entry) bool) []entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := slices.DeleteFunc(slices.Collect(maps.Values(j.entries)), func(e entry) bool { return !wanted(e) })
	slices.SortFunc(entries, func(a, b entry) int {
		if a.Change != nil && b.Change != nil && a.Change.Table == b.Change.Table {
			return cmp.Compare(a.Change.Number, b.Change.Number)
		}
		return strings.Compare(a.key(), b.key())
	})
	return entries
}

func isChange(e entry) bool  { return e.Change != nil }
func isReceipt(e entry) bool { return e.Receipt != nil }
func isRun(e entry) bool     { return !isChange(e) && !isReceipt(e) }

// runs lists the runs that have begun and not cleared up, this one included.
func (j *journal) runs() (ids []string) {
	for _, e := range j.where(isRun) {
		ids = append(ids, e.RunID)
	}
	return ids
}
