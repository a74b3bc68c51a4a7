package inbox

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/store"
)

const (
	// lookBack is how far behind the last sweep the next one starts. S3 dates a
	// multipart upload from its start, which the bucket lets be two days before it appears.
	lookBack = 3 * config.Day
	// inFlight leaves the newest files to their notifications.
	inFlight = 15 * time.Minute
)

// SweepState lets a sweep skip what earlier ones saw, and go on in the next run.
type SweepState struct {
	// Scope stands for the settings that choose files. When they change, nothing counts as Covered.
	Scope ID `json:"scope"`
	// Covered is when the last complete sweep started.
	Covered time.Time `json:"covered,omitzero"`

	// The rest describes the sweep under way: when it Started, how far back it
	// looks, and the version that it has come to.
	Started time.Time `json:"started,omitzero"`
	From    time.Time `json:"from,omitzero"`
	Key     *string   `json:"key,omitempty"`
	Version *string   `json:"version,omitempty"`
}

// UnderWay reports whether a sweep has started and not reached the end of the listing.
func (s *SweepState) UnderWay() bool { return !s.Started.IsZero() }

// Due returns when the load's sweep should run next.
func (s *SweepState) Due(load *config.Load, now time.Time) time.Time {
	if s.Scope != sweepScope(load) || s.UnderWay() {
		return now
	}
	return load.Sweep.Next(s.Covered)
}

func sweepScope(load *config.Load) ID {
	return newID(append([]string{load.Bucket + load.Prefix, load.Since.UTC().Format(time.RFC3339)}, load.Exclude...)...)
}

// Sweep notes as pending each version that no receipt and no note names.
type Sweep struct {
	Inbox  Inbox
	Bucket Bucket
	Now    func() time.Time
	// Thorough looks at every file. Otherwise the sweep passes over the old and the very new.
	Thorough bool
}

// Run goes on from state until the listing ends or hasTime says no, and returns how many files it found.
func (s Sweep) Run(ctx context.Context, state *SweepState, hasTime func() bool) (found int64, err error) {
	load := s.Inbox.Load
	if state.Scope != sweepScope(load) || s.Thorough && !state.From.IsZero() {
		*state = SweepState{Scope: sweepScope(load)}
	}
	if !state.UnderWay() {
		state.Started = s.Now()
		if !s.Thorough && !state.Covered.IsZero() {
			state.From = state.Covered.Add(-lookBack)
		}
	}
	known, err := s.knownFiles(ctx, state.From)
	if err != nil {
		return 0, err
	}
	from, newest := state.From, s.Now().Add(-inFlight)
	missed := func(o Object) bool {
		tooOld := o.Uploaded.Before(from) || o.Uploaded.Before(load.Since.Time)
		if tooOld || o.Uploaded.After(newest) && !s.Thorough || !load.Takes(o.Key) {
			return false
		}
		_, isKnown := slices.BinarySearch(known, s.Inbox.sweptID(o))
		return !isKnown
	}
	for {
		noted, err := s.sweepPage(ctx, state, missed)
		found += noted
		if err != nil || !state.UnderWay() || !hasTime() {
			return found, err
		}
	}
}

// Tidy does the inbox's upkeep that is too slow for a batch.
func (s Sweep) Tidy(ctx context.Context, hasTime func() bool) error {
	if err := s.Inbox.uncoverAll(ctx); err != nil {
		return err
	}
	return s.Inbox.compactReceipts(ctx, s.Now(), hasTime)
}

func (s Sweep) sweepPage(ctx context.Context, state *SweepState, missed func(Object) bool) (int64, error) {
	load := s.Inbox.Load
	page, err := s.Bucket.listPage(ctx, load.Prefix, listPlace{state.Key, state.Version})
	if store.Status(err) == http.StatusBadRequest {
		state.Key, state.Version = nil, nil // S3 may refuse a place whose version has expired since
	}
	if err != nil {
		return 0, err
	}
	var found []Object
	// A key's versions are listed newest first, and should load oldest first.
	for _, version := range slices.Backward(page.versions) {
		// What the owner of an existing bucket has replaced or deleted, as by compaction, would double its rows.
		withdrawn := load.Bucket != "" && !version.Latest
		if !withdrawn && missed(version.Object) {
			found = append(found, version.Object)
		}
	}
	slices.SortStableFunc(found, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
	if err := s.Inbox.Announce(ctx, found, s.Now()); err != nil {
		return 0, err
	}
	state.Key, state.Version = page.next.key, page.next.version
	if state.Key == nil {
		*state = SweepState{Scope: state.Scope, Covered: state.Started}
	}
	return int64(len(found)), nil
}

// knownFiles returns, sorted, the files that are pending or were dealt with since
// a time. No file is dealt with before it exists, so older receipts do not matter.
//
// A batch may be running. It writes its receipt before it clears its notes, so
// reading the notes first finds each of its files in one or the other.
func (s Sweep) knownFiles(ctx context.Context, since time.Time) ([]ID, error) {
	var pending []ID
	err := s.Inbox.eachNote(ctx, func(note *Note) {
		for _, file := range note.Files {
			pending = append(pending, s.Inbox.sweptID(file))
		}
	})
	if err != nil {
		return nil, err
	}
	known, err := s.Inbox.ReadReceipts(ctx, since)
	known = append(known, pending...)
	slices.Sort(known)
	return known, err
}
