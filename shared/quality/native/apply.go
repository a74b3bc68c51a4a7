package native

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"firn/shared/snowflake"
)

// Apply runs the steps, and returns what is now firn's. A step that fails is reported for each rule that needs it and
// stops only its own association. The error is that of a step which no rule needs: a removal.
func (p Plan) Apply(ctx context.Context, session *snowflake.Session, failed func(ruleID string, err error)) (map[string]Made, error) {
	made := maps.Clone(p.Made)
	stopped := map[string]bool{}
	var removals []error
	for _, step := range p.Steps {
		if stopped[step.key] {
			continue
		}
		err := step.run(ctx, session)
		if err == nil {
			continue
		}
		stopped[step.key] = true
		if old, ok := p.table.Made[step.key]; ok {
			made[step.key] = old
		}
		if len(step.rules) == 0 {
			removals = append(removals, err)
		}
		for _, id := range step.rules {
			failed(id, fmt.Errorf("attach the DMF: %w; %s", err, Requirements))
		}
	}
	return made, errors.Join(removals...)
}

// run tries ALTER TABLE first, which is the documented form. Snowflake may insist on ALTER ICEBERG TABLE for an Iceberg table.
func (s Step) run(ctx context.Context, session *snowflake.Session) error {
	_, err := session.Exec(ctx, s.SQL)
	rest, alters := strings.CutPrefix(s.SQL, "ALTER TABLE ")
	if !alters || !snowflake.Is(err, snowflake.CodeIsIceberg) {
		return err
	}
	if _, err := session.Exec(ctx, "ALTER ICEBERG TABLE "+rest); err != nil {
		return fmt.Errorf("neither ALTER TABLE nor ALTER ICEBERG TABLE worked on this Iceberg table, so %s: %w", useSQL, err)
	}
	return nil
}
