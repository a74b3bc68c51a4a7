package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// describeSource returns all the columns of the source, once it has checked those to archive.
func (k *keeper) describeSource(ctx context.Context) ([]sqltext.Column, error) {
	described, err := k.Describe(ctx, k.From)
	if err != nil && !snowflake.Retryable(err) {
		// Snowflake does not promise DESCRIBE on a shared view to a role that can read it.
		var none snowflake.Table
		none, err = k.Query(ctx, fmt.Sprintf("SELECT * FROM %s LIMIT 0", k.From))
		described = none.Columns
	}
	if snowflake.NotFound(err) || snowflake.Is(err, snowflake.CodeNoPrivilege) {
		return nil, k.skip()
	}
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", k.From.Display(), err)
	}
	if k.at.Version == 0 {
		// Later on, a column that is absent has drifted away; now it may be a typo.
		for _, name := range slices.Concat(k.Key, k.Exclude) {
			if _, ok := find(described, name); !ok {
				k.note("%s has no column %s, which its key or exclude names", k.From.Display(), name.Display())
			}
		}
	}
	columns := k.withoutExcluded(described)
	if i := slices.IndexFunc(columns, func(c sqltext.Column) bool { return isReserved(c.Name) }); i >= 0 {
		return nil, fmt.Errorf("firn uses the name of the column %s for itself: add it to the view's exclude", columns[i].Name.Display())
	}
	if at, _ := find(columns, k.Time); k.Kind != config.StateView && timeRank(at.Type) == 0 {
		return nil, fmt.Errorf("%s has no date or timestamp column %s: set the view's time in firn.yaml", k.From.Display(), k.Time.Display())
	}
	if len(columns) == 0 {
		return nil, errors.New("exclude leaves no column to archive")
	}
	return described, nil
}

func (k *keeper) withoutExcluded(columns []sqltext.Column) []sqltext.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c sqltext.Column) bool { return slices.Contains(k.Exclude, c.Name) })
}

func (k *keeper) skip() error {
	role := k.crew.run.Env.Role(config.Archiver)
	for _, grant := range toRead(k.View) {
		k.outcome.SQL = append(k.outcome.SQL, grant.To(role)+";")
	}
	skipped := &stop{
		status: Skipped,
		reason: fmt.Sprintf("%s does not exist, or %s may not read it", k.From.Display(), role.Display()),
		action: "Grant the following as ACCOUNTADMIN, or add the view to archive.skip.",
	}
	if k.outcome.Optional = k.Enterprise && k.at.Rows == 0; k.outcome.Optional {
		skipped.reason += "; it needs Enterprise Edition"
	}
	return skipped
}

// checkWitness tells a view that the edition leaves empty from a quiet account.
func (k *keeper) checkWitness(ctx context.Context) error {
	if k.Witness == "" || k.outcome.Added > 0 {
		return nil
	}
	hasRows := func(view sqltext.Name) (bool, error) {
		rows, err := k.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s LIMIT 1", view))
		return len(rows.Rows) > 0, err
	}
	if filled, err := hasRows(k.From); filled || err != nil {
		return err
	}
	busy, err := hasRows(k.From.With(k.Witness))
	if !busy {
		if snowflake.NotFound(err) {
			return nil
		}
		return err
	}
	if k.crew.writes {
		next := k.at
		if next.Rows == 0 {
			next.Since = k.now // an empty view says nothing of the past
		}
		if err := k.commit(ctx, batch{purpose: ledger.PurposeUnavailable, next: next}); err != nil {
			return err
		}
	}
	return &stop{
		status: Unavailable,
		reason: fmt.Sprintf("%s is empty although %s is not, as on Standard Edition", k.Name.Display(), k.Witness.Display()),
		action: "Move to Enterprise Edition, or add the view to archive.skip.",
	}
}
