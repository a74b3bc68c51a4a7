package quality

import (
	"context"
	"errors"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

var (
	// errNotCollected means that firn should measure the rule itself.
	errNotCollected = errors.New("no attached DMF has a result to use")
	// errNoNewResult means that Snowflake's next result is not yet due.
	errNoNewResult = errors.New("the last result still holds")
)

// collection holds the results of a batch's attached DMFs. The zero value has none, as when a person asks for a check.
type collection struct {
	at     time.Time
	latest map[string]native.Measurement // by association
	err    error
}

// collect reads the results that may be newer than the stored ones. It returns only an error that should fail the run.
func collect(ctx context.Context, session *snowflake.Session, batch []*visit, now time.Time) (collection, error) {
	var associations []string
	since := now.Add(-config.Day)
	for _, v := range batch {
		for _, r := range v.due {
			id := v.attached[r.id].ID
			if id == "" {
				continue
			}
			associations = append(associations, id)
			if last := v.memory.Rules[r.id].Measured; !last.IsZero() && last.Before(since) {
				since = last
			}
		}
	}
	latest, err := native.Latest(ctx, session, associations, since)
	if failsRun(err) {
		return collection{}, err
	}
	return collection{at: now, latest: latest, err: err}, nil
}

// take returns Snowflake's new result for a rule. A DMF that was only just attached or edited has none, as after a rebuild.
func (c collection) take(r *rule, attached native.Attachment, last ruleMemory) (native.Measurement, error) {
	isFresh := func(at time.Time) bool { return !at.IsZero() && staleAt(r.check, at).After(c.at) }
	m := c.latest[attached.ID]
	isNew := m.At.After(last.Measured) && isFresh(m.At)
	switch {
	case c.at.IsZero() || attached.ID == "" || last.Settings != r.settings || last.Measured.IsZero():
		return m, errNotCollected
	case c.err != nil:
		return m, c.err
	case isNew && r.System() == "FUTURE_TIMESTAMP_COUNT" && m.Value != "0":
		// Snowflake counts from the scheduled time, so its count includes the rows that came before the DMF ran.
		return m, errNotCollected
	case isNew:
		return m, nil
	case isFresh(last.Measured):
		return m, errNoNewResult
	default:
		return m, fmt.Errorf("the DMF has not run for two intervals, and its status is %s: resume it, or mend what the status names",
			attached.Status)
	}
}
