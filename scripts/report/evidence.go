package report

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
	"firn/shared/evidence/chain"
)

// evidence says how far the archive is sealed, and where it differs from what was sealed.
type evidence struct {
	Part
	Head chain.Head
	// Differences has a sentence for each that nobody has repaired, in the report's period or not.
	Differences []string
}

func (p *evidence) read(ctx context.Context, s Source) error {
	if !s.Env.Seals() {
		return nil
	}
	holdings, err := s.Holdings(ctx)
	if err != nil {
		return err
	}
	p.findDifferences(s, holdings)
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	sealed := status.Evidence
	if sealed.Failure != "" {
		p.found(Attention, p.Name, "Sealing is failing: %s", sealed.Failure)
	}
	p.Head = sealed.Head
	if p.Head.Number == 0 {
		p.Summary = "No data"
		p.lacks("nothing is sealed yet")
		return nil
	}
	if holdings.Absent {
		p.noteAbsent(s, ledger.Of(s.Env).Name())
	}
	if sealed.UnsealedTables > 0 {
		p.lacks("some rows of %s are not sealed yet", counted(sealed.UnsealedTables, "table"))
	}
	p.Summary = fmt.Sprintf("%s, the last of %s", counted(p.Head.Number, "manifest"), date(p.Head.SealedAt))
	return nil
}

func (p *evidence) findDifferences(s Source, holdings ledger.Holdings) {
	for _, view := range s.Env.Archive.Views {
		for _, reason := range holdings.Reasons(view, ledger.Period{}) {
			if reason.Cause == ledger.Tampered {
				p.Differences = including(p.Differences, reason.Text)
			}
		}
	}
	switch others := len(p.Differences) - 1; {
	case others == 0:
		p.found(Attention, "differences", "%s", p.Differences[0])
	case others > 0:
		p.found(Attention, "differences", "%s (and %s)", p.Differences[0], counted(others, "more difference"))
	}
}
