package quality

import (
	"context"
	"slices"

	"firn/shared/quality/anomaly"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
)

// A batch is tables that are read about, and written about, in the same few statements.
type batch struct {
	*pass
	tables     []*table
	history    map[string][]anomaly.Point    // by series
	collected  map[string]native.Measurement // by association
	collectErr error
}

func (b *batch) check(ctx context.Context) error {
	err := b.eachTable(ctx, b.tables, func(ctx context.Context, session *snowflake.Session, t *table) {
		t.describe(ctx, session)
		t.leftover = b.attach(ctx, session, t)
	})
	if err != nil {
		return err
	}
	if err := b.pool.With(ctx, func(session *snowflake.Session) error { return b.prepare(ctx, session) }); err != nil {
		return err
	}

	err = b.eachTable(ctx, b.tables, func(ctx context.Context, session *snowflake.Session, t *table) {
		if t != b.tables[0] && b.now().After(b.lastStart) {
			return
		}
		scanning, cancel := context.WithDeadline(ctx, b.lastScan)
		defer cancel()
		b.measure(scanning, session, t)
		if b.Explain != nil && slices.ContainsFunc(t.rules, func(r *rule) bool { return r.result != nil && r.result.Status == Fail }) {
			t.explain = b.Explain(scanning, session, t.name)
		}
		t.remember(b.id, b.started)
	})
	if err != nil {
		return err
	}

	// Alerts are noted first. A crash in between then repeats the check; the other way round it would lose the alert.
	for _, t := range b.tables {
		b.noteAlerts(t)
	}
	if err := b.record.Save(ctx); err != nil {
		return err
	}
	return b.pool.With(ctx, func(session *snowflake.Session) error { return b.store(session).save(ctx, b.id, b.tables) })
}

// prepare reads the change tokens, the history and Snowflake's own results. A token is read before its table is
// scanned, so a change in between causes another scan and never a missed one.
func (b *batch) prepare(ctx context.Context, session *snowflake.Session) (err error) {
	var sources []*source
	var associations []string
	series := map[string]*rule{}
	for _, t := range b.tables {
		sources = append(sources, &t.source)
		for _, other := range t.others {
			sources = append(sources, other)
		}
		for _, r := range t.dueRules() {
			if r.Anomaly {
				series[r.series] = r
			}
			if r.attached.ID != "" && !b.manual {
				associations = append(associations, r.attached.ID)
			}
		}
	}
	if err := readTokens(ctx, session, sources); err != nil {
		return err
	}
	if b.history, err = b.store(session).history(ctx, series, b.now()); err != nil {
		return err
	}
	if b.collected, b.collectErr = native.Latest(ctx, session, associations, b.collectSince()); failsRun(b.collectErr) {
		return b.collectErr
	}
	return nil
}

// readTokens leaves a source that has none to be scanned.
func readTokens(ctx context.Context, session *snowflake.Session, sources []*source) error {
	sources = slices.DeleteFunc(sources, func(s *source) bool { return s.err != nil || s.view || s.hybrid || s.rows == "" })
	probes, answers := make([]probe, len(sources)), map[string]answer{}
	for i, s := range sources {
		probes[i] = s.tokenProbe()
	}
	ask(ctx, session, probes, answers)
	for i, s := range sources {
		a := answers[probes[i].key()]
		if failsRun(a.err) {
			return a.err
		}
		s.token = string(a.value)
	}
	return nil
}

// failure returns a fault that was no rule's own.
func (b *batch) failure() error {
	for _, t := range b.tables {
		for _, r := range t.dueRules() {
			if failsRun(r.err) {
				return r.err
			}
		}
		if failsRun(t.leftover) {
			return t.leftover
		}
	}
	return nil
}
