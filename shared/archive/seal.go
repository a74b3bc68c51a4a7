package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/evidence/chain"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// EvidenceState is the latest news of the evidence.
type EvidenceState struct {
	Head chain.Head `json:"head,omitzero"`
	// Unfinished makes the next tick go on with it.
	Unfinished bool `json:"unfinished,omitempty"`
	// Unsealed counts the tables that have rows which are not sealed yet.
	Unsealed int `json:"unsealed_tables,omitempty"`
	// Lapsed is set from a run with evidence.seal off until the evidence has heard of it.
	Lapsed bool `json:"lapsed,omitempty"`
}

func (s *EvidenceState) note(env *config.Env, report evidence.Report) {
	if !env.Seals() {
		*s = EvidenceState{Head: s.Head, Lapsed: s.Head.Number > 0}
		return
	}
	*s = EvidenceState{Head: report.Head, Unfinished: report.Unfinished, Unsealed: len(report.Unsealed), Lapsed: s.Lapsed && !report.Saved}
}

func (t *Table) subject() evidence.Subject {
	if t.View.Kind == config.StateView || t.Position.AsState {
		return evidence.Subject{Time: "_VALID_FROM", Lasting: true}
	}
	return evidence.Subject{Time: t.View.Time}
}

// openEvidence learns which tables somebody else has written to.
func (d *driver) openEvidence(ctx context.Context, session *snowflake.Session) (err error) {
	d.sealer, err = evidence.Open(ctx, d.run, session, evidence.Options{
		Now: d.now, ReadOnly: d.readOnly, Thorough: d.verifying, Repair: d.verifying && !d.readOnly,
		Lapsed: d.state.Evidence.Lapsed, OutOfTime: func() bool { return d.budget.spent(ctx) },
	})
	if err != nil {
		return fmt.Errorf("open the evidence: %w", err)
	}
	return d.sealer.Inspect(ctx, session)
}

// readPositions takes them from the evidence if somebody has changed the ledger. A batch must still
// be numbered after every row that the ledger has, or it would count as overtaken.
func (d *driver) readPositions(ctx context.Context, session *snowflake.Session, views []config.View) error {
	book := ledger.Of(d.run.Env)
	for _, view := range d.sealedViews() {
		g := d.sealer.Guard(view.Table)
		if (g.InDoubt() || g.Untold()) && !slices.ContainsFunc(views, func(v config.View) bool { return v.Table == view.Table }) {
			views = append(slices.Clone(views), view)
		}
	}
	standIn, err := d.sealer.LedgerStandIn(ctx, session)
	if err != nil {
		return err
	}
	d.positions, err = book.Positions(ctx, session, views, d.now)
	if standIn == (sqltext.Name{}) || passing(err) {
		return err
	}
	found := d.positions
	if d.positions, err = book.From(standIn).Positions(ctx, session, views, d.now); err != nil {
		return err
	}
	for table, position := range found {
		believed := d.positions[table]
		believed.Batch = max(believed.Batch, position.Batch)
		d.positions[table] = believed
	}
	return nil
}

// sealedViews lists the views, and the ledger's own tables as if they were views.
func (d *driver) sealedViews() []config.View {
	views := slices.Clone(d.run.Env.Archive.Views)
	for _, table := range ledger.Of(d.run.Env).Tables() {
		views = append(views, config.View{Name: table.Name.Object, Table: table.Name})
	}
	return views
}

// isLedger tells the ledger's tables from the other sealed views.
func isLedger(view config.View) bool { return view.Kind == "" }

// upkeep does each table's work on its evidence, after the archiving and whether or not its view was due.
func (d *driver) upkeep(ctx context.Context) error {
	var runs []*viewRun
	for _, view := range d.sealedViews() {
		v, guard := d.runs[view.Table], d.sealer.Guard(view.Table)
		if v == nil {
			v = d.newViewRun(view)
		}
		if isLedger(view) && guard.Untold() || !isLedger(view) && guard.Wants(v.Position) {
			runs = append(runs, v)
		}
	}
	errs := make([]error, len(runs))
	d.sideBySide(len(runs), func(i int) {
		errs[i] = d.attempt(ctx, runs[i], func(ctx context.Context, v *viewRun) error {
			ctx = snowflake.WithItem(ctx, "evidence:"+v.View.Name.Display())
			if !isLedger(v.View) {
				v.guard.Upkeep(ctx, v.Session, v.subject())
			}
			return tellOfTampering(ctx, v)
		})
	})
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, errOutOfTime) })...)
}

// tellOfTampering notes in the ledger when a table differs from its evidence, so that answers about that time say so.
func tellOfTampering(ctx context.Context, v *viewRun) error {
	if !v.guard.Untold() {
		return nil
	}
	if err := v.connect(ctx); err != nil {
		return err
	}
	b := Batch{Purpose: ledger.PurposeCompare, Next: v.committed}
	b.Next.Tampered = nil
	for _, difference := range v.guard.Differences() {
		during := ledger.Gap{Reason: difference.String()}
		during.From, _ = difference.From.Bounds()
		if !v.subject().Lasting {
			_, during.To = difference.Through.Bounds()
		}
		b.Next.Tampered = append(b.Next.Tampered, during)
	}
	if err := v.Commit(ctx, b); err != nil {
		return err
	}
	v.guard.Told()
	return nil
}

// closeEvidence ends a run that has opened it. Its error is a failure that may pass.
func (d *driver) closeEvidence(ctx context.Context) (evidence.Report, error) {
	var upkeepErr error
	if !d.readOnly && d.positions != nil {
		upkeepErr = d.upkeep(ctx)
	}
	report, err := d.sealer.Close(ctx, &d.sessions)
	return report, errors.Join(upkeepErr, err)
}

// compareEvidence is the first step of verifying a view. A repair restores the table.
func compareEvidence(ctx context.Context, v *viewRun) (err error) {
	o := v.outcome
	if o.ResumeEvidence == evidenceDone {
		return nil
	}
	progress := evidence.Progress{Next: o.ResumeEvidence, Found: o.Tampered}
	if v.readOnly {
		err = v.guard.Compare(ctx, v.Session, &progress)
	} else if err = recordUnproven(ctx, v.Table); err == nil {
		err = v.guard.Restore(ctx, v.Session, &progress)
		v.inventory = &inventory{env: v.run.Env} // the table may have changed since it was listed
	}
	o.Tampered = progress.Found
	o.ResumeEvidence = progress.Next
	if err == nil {
		o.ResumeEvidence = evidenceDone
	}
	return stopIfDamaged(err)
}

// stopIfDamaged makes damaged evidence a finding, and not a failure to look.
func stopIfDamaged(err error) error {
	if damage, damaged := errors.AsType[*chain.BrokenError](err); damaged {
		return &stop{status: Differs, reason: damage.Error(), action: evidence.RestoreVersion}
	}
	return err
}

// ledgerOutcomes has one for each of the ledger's tables in which `firn verify` has found something wrong.
func (d *driver) ledgerOutcomes() (outcomes []Outcome) {
	if !d.verifying || len(d.request.ResumeEvidence) > 0 {
		return nil
	}
	for _, verdict := range d.sealer.LedgerVerdicts() {
		o := Outcome{View: verdict.Table.Object, Table: verdict.Table, Status: Differs, Tampered: verdict.Found}
		switch stopped, damaged := errors.AsType[*stop](stopIfDamaged(verdict.Err)); {
		case damaged:
			o.Reason, o.Action = stopped.reason, stopped.action
		case verdict.Err != nil:
			o.Status, o.Reason = Failed, verdict.Err.Error()
		case verdict.Mended:
			o.Status = Verified
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// evidenceDone is where a comparison with the evidence goes on once it has ended.
const evidenceDone chain.Period = "done"

// recordUnproven keeps on record what a restore is about to take out, and the source cannot bring back.
func recordUnproven(ctx context.Context, t *Table) error {
	gap := t.beyondSource(t.guard.Unproven(), "somebody else wrote to the archive while rows of this time were not sealed, so they were set aside")
	if gap == nil || slices.ContainsFunc(t.Position.Gaps, func(known ledger.Gap) bool { return known.From.Equal(gap.From) }) {
		return nil
	}
	return t.Commit(ctx, Batch{Purpose: ledger.PurposeGap, Gap: gap, Next: t.Position})
}
