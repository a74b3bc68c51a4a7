package load

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
)

// mostDeaths is how many runs a file may take down before it is quarantined unread.
const mostDeaths = 3

var errKillsRuns = &decode.Error{
	Reason: "three runs died or ran out of time while reading this file: split it, or give the loader more memory and replay it",
}

// errTooSlow means that the time ran out while the files were still arriving, and not in a wait for S3 or Snowflake.
var errTooSlow = errors.New("the time ran out while reading the files")

// survived holds, by load, the id of the last attempt that this process lived through. In an outage
// of S3 a run cannot write that down, but Lambda reuses the process, as it never does one that died.
var survived sync.Map

func (l *loader) survivorKey() string { return l.run.Store.Bucket + "/" + l.Name }

// countDeaths charges the last run's end to the files that it was decoding. Of
// several, each is only a suspect; and together they may just have been too many.
func (l *loader) countDeaths() {
	s := l.state
	if id, _ := survived.Load(l.survivorKey()); id == s.AttemptID {
		s.Attempt = nil
	}
	if len(s.Attempt) > 0 && s.Deaths == nil {
		s.Deaths = map[fileID]int{}
	}
	if len(s.Attempt) == 1 {
		s.Deaths[s.Attempt[0]]++
	} else if len(s.Attempt) > 1 {
		s.Halvings++
		for _, id := range s.Attempt {
			s.Deaths[id] = max(s.Deaths[id], 1)
		}
	}
	s.Attempt, s.AttemptID = nil, ""
}

// attempt notes the files before read touches them, and unnotes them unless they
// were too slow. The caller saves the record before anything else can kill the run.
func (l *loader) attempt(ctx context.Context, files []*file, read func() error) error {
	if l.copies(files[0]) {
		return read() // no byte of them reaches this process
	}
	for _, f := range files {
		if f.notedAs != "" && f.refusal == nil {
			l.state.Attempt = append(l.state.Attempt, f.notedAs)
		}
	}
	l.state.AttemptID = rand.Text()
	err := l.record.Save(ctx)
	if err == nil {
		err = read()
	}
	if errors.Is(err, errTooSlow) {
		return err
	}
	survived.Store(l.survivorKey(), l.state.AttemptID)
	l.state.Attempt, l.state.AttemptID = nil, ""
	for _, f := range files {
		if err == nil && f.refusal == nil && f.status != StatusPending {
			delete(l.state.Deaths, f.notedAs) // it was read, so whatever ended those runs, it did not
		}
	}
	return err
}

// probeSuspects decodes each suspect alone and throws the result away. The
// innocent can then share a batch again, where a batch for each would keep the
// warehouse running for hours.
func (l *loader) probeSuspects(ctx context.Context, files []*file) error {
	for _, f := range files {
		if len(files) == 1 || l.copies(f) || l.state.Deaths[f.notedAs] != 1 || !l.hasTime(ctx) {
			continue
		}
		nowhere := &flatten.Parts{Put: func(context.Context, string, []byte) error { return nil }}
		alone := &batch{files: []*file{f}, sink: nowhere}
		err := l.attempt(ctx, alone.files, func() error { return l.flatten(ctx, alone) })
		if err != nil {
			return err
		}
	}
	return nil
}
