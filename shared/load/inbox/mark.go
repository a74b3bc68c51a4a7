package inbox

import (
	"context"
	"errors"
	"time"

	"firn/shared/store"
)

const (
	// markLag keeps the mark behind any note that is still on its way. A run writes its notes within
	// 15 minutes of their stamp, and S3 refuses a client whose clock is off by more than 15 minutes.
	markLag = time.Hour
	// markStep is the least that the mark advances by, so that a busy stream seldom writes it.
	markStep = 15 * time.Minute
)

// mark is where a listing of the notes starts. The state bucket is versioned, so each
// deleted note leaves a delete marker, and S3 would have to step over a week of them.
type mark struct {
	Version int `json:"version"`
	// From is a time before which no note is stamped.
	From time.Time `json:"from"`

	etag string
}

func (in Inbox) markKey() string { return "loads/" + in.Load.Name + "/mark.json" }

func (in Inbox) readMark(ctx context.Context) (m mark, err error) {
	m.etag, err = in.State.Read(ctx, in.markKey(), &m)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return m, err
	}
	return m, checkVersion(in.markKey(), m.Version)
}

// moveMark returns store.ErrChanged if the mark has moved since it was read.
func (in Inbox) moveMark(ctx context.Context, old mark, from time.Time) error {
	_, err := in.State.Swap(ctx, in.markKey(), mark{Version: recordVersion, From: from.Truncate(time.Second)}, old.etag)
	return err
}

// AdvanceMark moves the mark past the notes that are gone, and returns what Oldest does.
func (in Inbox) AdvanceMark(ctx context.Context, now time.Time) (oldest time.Time, err error) {
	old, err := in.readMark(ctx)
	if err != nil {
		return oldest, err
	}
	oldest, err = in.oldestFrom(ctx, old.From)
	if err != nil {
		return oldest, err
	}
	from := now.Add(-markLag)
	if !oldest.IsZero() && oldest.Before(from) {
		from = oldest
	}
	if from.Sub(old.From) < markStep {
		return oldest, nil
	}
	err = in.moveMark(ctx, old, from)
	if errors.Is(err, store.ErrChanged) {
		return oldest, nil // somebody has just moved it back
	}
	return oldest, err
}

// uncover moves the mark back, if it would hide a note with that stamp.
func (in Inbox) uncover(ctx context.Context, stamp time.Time) error {
	for {
		old, err := in.readMark(ctx)
		if err != nil || !stamp.Before(old.From) {
			return err
		}
		err = in.moveMark(ctx, old, stamp)
		if !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
}

// uncoverAll lists from the very start. It finds a note whose writer died before it could move the mark back.
func (in Inbox) uncoverAll(ctx context.Context) error {
	oldest, err := in.oldestFrom(ctx, time.Time{})
	if err != nil || oldest.IsZero() {
		return err
	}
	return in.uncover(ctx, oldest)
}
