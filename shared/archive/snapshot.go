package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/diff"
	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// readSnapshot brings a state view's versions up to date. A view that is too large for one statement goes in parts.
func readSnapshot(ctx context.Context, v *viewRun) error {
	// A clock that was set back must not date a version before the last one.
	v.Now = config.Later(v.Now, v.Position.Through)
	// Parts that an earlier night read cannot count towards a snapshot of this one.
	if v.Now.Sub(v.Position.RunAt) >= oneNight {
		v.Position.Part = 0
	}
	left := diff.Rows{FromPart: v.Position.Part, ToPart: diff.Parts}
	err := v.pacer.inSlices(ctx, v.Table, left, func(rows diff.Rows) (int64, error) {
		c, err := compare(ctx, v.Table, rows)
		if err != nil {
			return 0, err
		}
		c.Gone = c.Tally.Held == 0 && v.request.ConfirmEmpty
		if err := checkEmptied(v.Table, c); err != nil {
			return 0, err
		}
		b := Batch{Purpose: ledger.PurposePart, Next: v.Position}
		b.Next.Part = rows.ToPart % diff.Parts
		if b.Next.Part == 0 {
			b.Purpose = ledger.PurposeSnapshot
			noteSnapshot(v.Table, &b.Next)
		}
		expire(v.Table, &b)
		err = merge(ctx, v.Table, c, b)
		v.outcome.ResumePart = v.Position.Part
		return c.Tally.Held, err
	})
	v.outcome.caughtUp = err == nil
	return err
}

func noteSnapshot(t *Table, position *ledger.Position) {
	position.Since = config.Earlier(position.Since, t.Now)
	position.Through = t.Now
	position.Columns = t.Layout.Columns.Names()
}

// checkEmptied stops short of closing every version because a view showed nothing. The
// catalogue's lesser views, such as that of an account's only share, can rightly empty.
func checkEmptied(t *Table, c diff.Comparison) error {
	const manyForAPart = 100
	mayEmpty := t.View.Documented && !t.View.Core || t.Position.AsState
	telling := c.Tally.Orphans > 0 && c.Rows.AllParts() || c.Tally.Orphans >= manyForAPart
	if c.Tally.Held > 0 || !telling || mayEmpty || c.Gone {
		return nil
	}
	return &stop{
		status: Empty,
		reason: fmt.Sprintf("%s is suddenly empty, so its %d current rows were left open", t.View.From.Display(), c.Tally.Orphans),
		action: fmt.Sprintf("If they are really gone, run `firn archive %s --confirm-empty --env %s`.", t.View.Name.Display(), t.run.Env.Name),
	}
}
