package quality

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/quality/anomaly"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// tidy clears away what no rule needs any more.
func (p *pass) tidy(ctx context.Context, retired []*table) error {
	return p.pool.With(ctx, func(session *snowflake.Session) error {
		if err := p.retire(ctx, session, retired); err != nil {
			return err
		}
		return p.prune(ctx, session)
	})
}

// retire takes firn's DMFs off the tables that are checked no more, and forgets them.
func (p *pass) retire(ctx context.Context, session *snowflake.Session, tables []*table) error {
	var labels []string
	for _, t := range tables {
		if t.leftover = p.attach(ctx, session, t); failsRun(t.leftover) {
			return t.leftover
		} else if t.leftover == nil {
			labels = append(labels, t.label)
			p.noteVanished(t)
		}
		p.noteAlerts(t)
	}
	if len(labels) == 0 {
		return nil
	}
	// Once a table is forgotten, nothing would raise its alert again.
	if err := p.record.Save(ctx); err != nil {
		return err
	}
	return p.store(session).forget(ctx, labels)
}

// noteVanished tells people of a retired table that the file still covers.
func (p *pass) noteVanished(t *table) {
	name, err := sqltext.ParseName(t.label)
	i := slices.IndexFunc(p.run.Env.Checks, func(c config.Check) bool { return c.Covers(name) })
	if err != nil || i < 0 {
		return
	}
	p.record.Notify(alertPrefix+"vanished/"+t.label, alert.Alert{
		Severity: alert.Warn,
		Title:    t.label + " is no longer checked",
		Detail:   fmt.Sprintf("It matched %s, and has been dropped, renamed or hidden from the checker's role.", p.run.Env.Checks[i].Table.Display()),
		Action:   "If it should be there, restore it or grant SELECT on it to quality.role. List tables that come and go under exclude.",
	})
}

// prune deletes, once a day, the history that anomaly detection no longer reads. RESULTS keeps every measurement.
func (p *pass) prune(ctx context.Context, session *snowflake.Session) error {
	learns := func(c config.Check) bool {
		return slices.ContainsFunc(c.Rules, func(r config.Rule) bool { return r.Anomaly })
	}
	if p.started.Sub(p.record.State.Pruned) < config.Day || !slices.ContainsFunc(p.run.Env.Checks, learns) {
		return nil
	}
	if err := p.store(session).prune(ctx, p.started.Add(-anomaly.Horizon)); err != nil {
		return err
	}
	p.record.State.Pruned = p.started
	return nil
}
