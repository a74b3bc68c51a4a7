package snowflake

import (
	"context"
	"fmt"

	"firn/shared/sqltext"
)

// Migrations is the history of one job's own tables in one schema.
//
// A released step never changes, and a new one only adds, so that the release
// before still runs. DDL commits at once and a run can die after any statement,
// so each statement must be safe to repeat: IF NOT EXISTS.
type Migrations struct {
	// Schema holds the tables, and the _MIGRATIONS table that records their version.
	Schema sqltext.Name
	// Component tells apart the jobs that share a schema.
	Component string
	// Steps holds the statements of version 1, then of version 2, and so on.
	Steps [][]string
}

// Migrate applies the steps that the schema lacks. When there are none it costs
// one statement. A schema left by a later release is used as it is.
func (s *Session) Migrate(ctx context.Context, m Migrations) error {
	ledger := m.Schema.With("_MIGRATIONS")
	version, err := One(ctx, s, func(row Row) int { return int(row.Int("VERSION")) },
		fmt.Sprintf("SELECT MAX(VERSION) AS VERSION FROM %s WHERE COMPONENT = ?", ledger), m.Component)
	if NotFound(err) {
		_, err = s.Exec(ctx, fmt.Sprintf(
			"CREATE TABLE IF NOT EXISTS %s (COMPONENT VARCHAR, VERSION NUMBER(38,0), APPLIED_AT TIMESTAMP_LTZ)", ledger))
	}
	if err != nil {
		return fmt.Errorf("read the version of %s: %w", m.Schema.Display(), err)
	}
	for ; version < len(m.Steps); version++ {
		if err := s.applyStep(ctx, m, ledger, version+1); err != nil {
			return fmt.Errorf("migrate %s to version %d: %w", m.Schema.Display(), version+1, err)
		}
	}
	return nil
}

func (s *Session) applyStep(ctx context.Context, m Migrations, ledger sqltext.Name, version int) error {
	for _, statement := range m.Steps[version-1] {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	_, err := s.Exec(ctx,
		fmt.Sprintf("INSERT INTO %s (COMPONENT, VERSION, APPLIED_AT) SELECT ?, ?, CURRENT_TIMESTAMP()", ledger),
		m.Component, version)
	return err
}
