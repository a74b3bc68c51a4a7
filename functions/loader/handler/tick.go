package handler

import (
	"context"
	"errors"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
)

// sweepHeadStart is how long a tick's loads wait for its sweeps. Most sweeps end
// sooner, and what they find then shares the batch of the files that were announced.
const sweepHeadStart = 30 * time.Second

// tick runs the sweeps beside the loads, so that a sweep which is slow or stuck does not use up the loads' time.
func tick(ctx context.Context, run *job.Run) ([]load.Result, error) {
	run.Peak(job.MetricPendingAge, 0)
	found := map[string]int64{}
	var sweepErr error
	swept := make(chan struct{})
	go func() {
		defer close(swept)
		sweepErr = inTurn(ctx, run, func(l *config.Load) (err error) {
			found[l.Name], err = load.TendSweep(ctx, run, l)
			return err
		})
	}()
	select {
	case <-swept:
	case <-time.After(min(sweepHeadStart, job.TimeLeft(ctx)/10)):
	}
	results, err := tend(ctx, run, func(*config.Load) bool { return true })
	<-swept
	for i := range results {
		results[i].Found = found[results[i].Load]
	}
	return results, errors.Join(err, sweepErr)
}

// tend takes the loads one after another, so that they share one wake-up of the warehouse.
// If one of the wanted loads wakes it, the others get their turn too.
func tend(ctx context.Context, run *job.Run, wanted func(*config.Load) bool) (results []load.Result, _ error) {
	if len(run.Env.Loads) == 0 {
		return nil, nil
	}
	clock, err := load.ReadClock(ctx, run.Store)
	if err != nil {
		run.Log.WarnContext(ctx, "clock not read; the loads may not share a wake-up", "error", err)
	}
	woke := false
	tendEach := func(chosen func(*config.Load) bool) error {
		return inTurn(ctx, run, func(l *config.Load) error {
			if !chosen(l) {
				return nil
			}
			result, err := load.Tend(ctx, run, l, clock)
			woke = woke || result.Woke
			result.Files = nil // many loads could overfill the reply
			results = append(results, result)
			return err
		})
	}
	err = tendEach(wanted)
	if woke {
		err = errors.Join(err, tendEach(func(l *config.Load) bool { return !wanted(l) }))
	}
	return results, err
}

// inTurn calls do for each load, until a quarter of the time is gone. It starts
// at another load each tick, or one with a backlog would always use up the time.
func inTurn(ctx context.Context, run *job.Run, do func(*config.Load) error) error {
	loads := run.Env.Loads
	budget := job.TimeLeft(ctx)
	first := int(run.Now().Unix() / int64(job.Tick.Seconds()))
	var errs []error
	for i := range loads {
		if job.TimeLeft(ctx) < budget*3/4 {
			break
		}
		errs = append(errs, job.Unhandled(do(&loads[(first+i)%len(loads)])))
	}
	return errors.Join(errs...)
}
