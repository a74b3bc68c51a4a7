package archive

import (
	"context"
	"fmt"

	"firn/shared/archive/ledger"
)

// snapshot brings a state view's versions up to date.
func (k *keeper) snapshot(ctx context.Context) error {
	d, err := k.compare(ctx, span{})
	if err != nil {
		return err
	}
	return k.applySnapshot(ctx, ledger.PurposeSnapshot, d)
}

func (k *keeper) applySnapshot(ctx context.Context, purpose ledger.Purpose, d difference) error {
	if d.held == 0 && d.orphans > 0 && !k.crew.request.ConfirmEmpty {
		return k.suddenlyEmpty(d)
	}
	// A clock that was set back must not date a version before the last one.
	k.now = later(k.now, k.at.Through)
	return k.apply(ctx, purpose, d, func(next *ledger.Position) {
		next.Since, next.Through, next.Columns = earlier(next.Since, k.now), k.now, k.layout.columns.names()
	})
}

func (k *keeper) suddenlyEmpty(d difference) error {
	return &stop{
		status: Empty,
		reason: fmt.Sprintf("%s is suddenly empty, so its %d current rows were left open", k.From.Display(), d.orphans),
		action: fmt.Sprintf("If they are really gone, run `firn archive %s --confirm-empty --env %s`.", k.Name.Display(), k.crew.run.Env.Name),
	}
}
