package evidence

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// probe asks cheaply whether a table has changed.
type probe struct {
	guard *Guard
	sql   string
}

// Inspect asks in one statement whether anybody else has written to a sealed table since the last run.
// The ledger is compared at once if so, since the run depends on it.
func (s *Sealer) Inspect(ctx context.Context, session *snowflake.Session) error {
	if !s.run.Env.Seals() {
		return nil
	}
	ctx = snowflake.WithItem(ctx, "evidence")
	s.guardLedger()
	var tokens, hashes []probe
	for _, view := range s.run.Env.Archive.Views {
		if g := s.Guard(view.Table); g.active() {
			tokens = append(tokens, probe{g, g.tokenSQL()})
		}
	}
	for _, g := range s.ledger {
		if g.active() {
			hashes = append(hashes, probe{g.Guard, g.sealedHashSQL()})
		}
	}
	if err := notice(ctx, session, append(hashes, tokens...)); err != nil {
		return fmt.Errorf("ask whether the archive has changed: %w", err)
	}
	for _, g := range s.ledger {
		if err := g.check(ctx, session); err != nil {
			return err
		}
	}
	return nil
}

// notice hands each guard its answer. One table that is gone or has lost a column fails the statement, so the
// probes are then halved until it is found. Such a table's token is zero.
func notice(ctx context.Context, session *snowflake.Session, probes []probe) error {
	if len(probes) == 0 {
		return nil
	}
	values := make([]string, len(probes))
	for i, p := range probes {
		values[i] = fmt.Sprintf("%s AS T%d", p.sql, i)
	}
	err := session.Each(ctx, func(row snowflake.Row) error {
		for i, p := range probes {
			p.guard.Notice(row.Int(fmt.Sprint("T", i)))
		}
		return nil
	}, sqltext.Fill("SELECT {values}", sqltext.Parts{"values": strings.Join(values, ",\n  ")}))
	switch {
	case !snowflake.NotFound(err) && !snowflake.Is(err, snowflake.CodeInvalidIdentifier, snowflake.CodeNoPrivilege):
		return err
	case len(probes) == 1:
		probes[0].guard.Notice(0)
		probes[0].guard.doubt()
		return nil
	}
	half := len(probes) / 2
	if err := notice(ctx, session, probes[:half]); err != nil {
		return err
	}
	return notice(ctx, session, probes[half:])
}
