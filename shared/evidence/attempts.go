package evidence

import (
	"cmp"
	"errors"
)

// attempts keeps track of what has failed for one table in a run.
type attempts struct {
	sealer *Sealer
	// failure is why nothing more is sealed.
	failure error
	// unsettled is set after a change whose outcome only the next run can learn.
	unsettled bool
}

// stopped returns why nothing more can be sealed in this run, or nil.
func (a *attempts) stopped() error {
	a.sealer.mu.Lock()
	defer a.sealer.mu.Unlock()
	return cmp.Or(a.failure, a.sealer.shared)
}

// fail ends the table's sealing for this run, and that of all others if they would fail in the same way.
func (a *attempts) fail(err error) {
	a.sealer.mu.Lock()
	defer a.sealer.mu.Unlock()
	a.failure = err
	a.sealer.stumbled = true
	if _, shared := errors.AsType[*sharedError](err); shared {
		a.sealer.shared = cmp.Or(a.sealer.shared, err)
	}
}

// attempt does work that the archive can go on without. A failure is kept for the report.
func (a *attempts) attempt(work func() error) {
	if a.stopped() != nil || a.unsettled {
		return
	}
	a.keepFailure(work())
}

func (a *attempts) keepFailure(err error) {
	if err != nil && !errors.Is(err, ErrOutOfTime) {
		a.fail(err)
	}
}

// stumble notes that files may have been left behind.
func (a *attempts) stumble() {
	a.sealer.mu.Lock()
	defer a.sealer.mu.Unlock()
	a.sealer.stumbled = true
}
