package table

import (
	"context"
	"fmt"
	"slices"

	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Explain names the column if a table rejected a batch for a NOT NULL. Snowflake's own message is kept
// from logs and alerts, as it can quote data. It needs the batch's temporary tables, so it follows Commit at once.
func (w Writer) Explain(ctx context.Context, b *batch.Batch, rejection *batch.RejectedError) error {
	for _, share := range b.Shares {
		traits, err := w.Conn.Session.DescribeTraits(ctx, share.Table)
		if err != nil {
			return err
		}
		for _, c := range traits {
			unfilled, err := w.leavesNull(ctx, share, c)
			if err != nil {
				return err
			}
			if unfilled {
				return &batch.RejectedError{Err: fmt.Errorf("the column %s of %s is NOT NULL, and a record has no value that fits it; "+
					"upload a mended file, or DROP NOT NULL and replay", c.Name.Display(), share.Table.Display())}
			}
		}
	}
	return rejection
}

func (w Writer) leavesNull(ctx context.Context, share *batch.Share, c snowflake.ColumnTraits) (bool, error) {
	if !c.NotNull || IsOwnColumn(c.Name) {
		return false, nil
	}
	i := slices.IndexFunc(share.Columns, func(filled sqltext.Column) bool { return filled.Name == c.Name })
	if i < 0 {
		return !c.HasDefault, nil
	}
	query := fmt.Sprintf("SELECT COUNT(*) AS N FROM (%s) r WHERE r.%s IS NULL", share.Rows.Query, ValueName(i))
	nulls, err := snowflake.One(ctx, w.Conn.Session, readCount, query)
	return nulls > 0, err
}
