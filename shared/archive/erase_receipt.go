package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/archive/diff"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const (
	erasureTask = string(config.Archiver) + "/erasure"
	// abandonedAfter is longer than a command takes from one piece of news to the next: an invocation, and a wait for a lease.
	abandonedAfter = 30 * time.Minute
)

// erasures is the state of the task that finishes erasures, whether or not their commands are still there.
type erasures struct {
	Open []openErasure `json:"open,omitempty"`
}

type openErasure struct {
	erasure.Receipt
	// Searched is set once the command has nothing more to tell.
	Searched bool `json:"searched,omitempty"`
}

func (e openErasure) due() time.Time {
	if e.Searched {
		return e.At
	}
	return e.At.Add(abandonedAfter)
}

// NoteErasure keeps the receipt so far of an erasure that is under way. If no more is heard of it, a tick finishes it.
func NoteErasure(ctx context.Context, run *job.Run, receipt erasure.Receipt) error {
	receipt.Complete = false
	_, err := tendErasures(ctx, run, &openErasure{Receipt: receipt})
	return err
}

// FinishErasure blanks the cells that [Search] has noted, and returns the final receipt. It returns
// nil if the archiver is busy or the time ran out. Another call, or else the next tick, then goes on.
func FinishErasure(ctx context.Context, run *job.Run, receipt erasure.Receipt) (*erasure.Receipt, error) {
	finished, err := tendErasures(ctx, run, &openErasure{Receipt: receipt, Searched: true})
	if len(finished) == 0 {
		return nil, err
	}
	return &finished[0], err
}

// ResumeErasures finishes those that were cut short. With none, it does not connect.
func ResumeErasures(ctx context.Context, run *job.Run) error {
	_, err := tendErasures(ctx, run, nil)
	return job.Unhandled(err)
}

// tendErasures takes in a command's news of its erasure. With none, it works on all that are due.
func tendErasures(ctx context.Context, run *job.Run, news *openErasure) (finished []erasure.Receipt, _ error) {
	_, err := job.Task[erasures]{
		Name: erasureTask,
		Now:  news != nil,
		Next: func(record *job.Record[erasures]) (next time.Time) {
			for _, open := range record.State.Open {
				next = config.Earlier(next, open.due())
			}
			return next
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[erasures]) error {
			state := &record.State
			if news != nil {
				news.At = run.Now()
				state.remove(news.ID)
				state.Open = append(state.Open, *news)
				if err := record.Save(ctx); err != nil {
					return err
				}
			}
			for _, open := range slices.Clone(state.Open) {
				if open.due().After(run.Now()) || news != nil && open.ID != news.ID {
					continue
				}
				receipt, err := carryOut(ctx, run, open.Receipt)
				if _, busy := errors.AsType[*store.BusyError](err); busy || errors.Is(err, errOutOfTime) {
					return nil
				}
				if err != nil {
					return fmt.Errorf("erasure %s: %w", open.ID, err)
				}
				state.remove(open.ID)
				finished = append(finished, receipt)
				if news == nil {
					record.Notify("erasure/"+open.ID, resumed(receipt))
				}
			}
			return nil
		},
	}.Do(ctx, run)
	return finished, err
}

func (e *erasures) remove(id string) {
	e.Open = slices.DeleteFunc(e.Open, func(open openErasure) bool { return open.ID == id })
}

// carryOut blanks an erasure's cells, rewrites the evidence's files, and puts the receipt in the chain. It may be repeated.
func carryOut(ctx context.Context, run *job.Run, receipt erasure.Receipt) (erasure.Receipt, error) {
	if err := erasure.CheckHold(run.Env); err != nil {
		return receipt, err
	}
	err := besideArchiving(ctx, run, true, func(ctx context.Context, d *driver) error {
		blanked, err := blankNoted(ctx, d, receipt.ID)
		if err != nil {
			return err
		}
		if err := d.rewriteEvidence(ctx, receipt); err != nil {
			return err
		}
		blanked.Add(receipt.Findings)
		receipt.Findings = blanked
		receipt.At = run.Now()
		receipt.Remains = erasure.Remains(run.Env, receipt.At)
		return d.sealer.Record(ctx, receipt.ID, receipt)
	})
	if err == nil {
		run.Log.InfoContext(ctx, "erasure finished", "receipt", receipt)
	}
	return receipt, err
}

// rewriteEvidence returns nil once no file of the searched views holds a version of a row that the search has not seen.
func (d *driver) rewriteEvidence(ctx context.Context, receipt erasure.Receipt) error {
	views := slices.DeleteFunc(slices.Clone(d.run.Env.Archive.Views), func(view config.View) bool { return !receipt.Reaches(view.Table) })
	for _, view := range views {
		guard := d.sealer.Guard(view.Table)
		textChanges := slices.ContainsFunc(guard.Columns(), func(c sqltext.Column) bool {
			name := diff.Original(c.Name)
			changes := view.Kind == config.BucketView || slices.Contains(view.Changing, name)
			return changes && erasure.IsText(c.Type) && !diff.IsReserved(name) && isErasable(view, name, true)
		})
		if err := guard.Purge(ctx, textChanges); err != nil {
			return err
		}
	}
	if err := d.upkeep(ctx); err != nil {
		return err
	}
	for _, view := range views {
		if err := d.sealer.Guard(view.Table).Rewritten(); err != nil {
			return err
		}
	}
	return nil
}

// resumed tells of an erasure whose command did not see its end.
func resumed(receipt erasure.Receipt) alert.Alert {
	news := alert.Alert{
		Severity: alert.Warn,
		Title:    "The erasure " + receipt.ID + " was cut short, and is now finished",
		Detail:   fmt.Sprintf("%s asked for it: %s", receipt.AskedBy, receipt.Reason),
	}
	if !receipt.Complete {
		news.Severity = alert.Error
		news.Title = "The erasure " + receipt.ID + " was cut short before it had searched everything"
		news.Action = "What it had found is erased. firn does not keep the value, so run the same `firn erase` again, unless you have."
	}
	return news
}
