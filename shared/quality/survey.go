package quality

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var errNoMatch = errors.New("the pattern matches no table or view that the checker's role can see")

// Tables lists the tables that the checks name or match.
func Tables(ctx context.Context, session *snowflake.Session, env *config.Env) ([]sqltext.Name, error) {
	tables, err := checkedTables(ctx, newCatalog(session), env)
	var names []sqltext.Name
	for _, t := range tables {
		if t.err == nil {
			names = append(names, t.name)
		}
	}
	return names, err
}

// survey returns the checked tables with their memory, and the retired ones: those that are remembered and no longer checked.
func survey(ctx context.Context, session *snowflake.Session, env *config.Env, now time.Time) (checked, retired []*table, err error) {
	listing := newCatalog(session)
	checked, err = checkedTables(ctx, listing, env)
	if err != nil {
		return nil, nil, err
	}
	memories, err := newStore(session, env).memories(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range checked {
		t.memory = cmp.Or(memories[t.label], &memory{})
		t.memory.forgetFuture(now)
		delete(memories, t.label)
	}
	for _, label := range slices.Sorted(maps.Keys(memories)) {
		t := &table{label: label, memory: memories[label]}
		retired = append(retired, t)
		if len(t.memory.Attached) == 0 {
			continue
		}
		// Its DMFs are still to be removed.
		t.name, err = sqltext.ParseName(label)
		if err != nil {
			return nil, nil, err
		}
		t.object, err = listing.lookUp(ctx, t.name)
		if err != nil {
			return nil, nil, err
		}
	}
	return checked, retired, nil
}

// checkedTables expands the checks, in the order of the file.
func checkedTables(ctx context.Context, listing *catalog, env *config.Env) ([]*table, error) {
	var tables []*table
	byLabel := map[string]*table{}
	for i := range env.Checks {
		check := &env.Checks[i]
		sources, err := listing.expand(ctx, check)
		if err != nil {
			return nil, err
		}
		for _, found := range tablesOf(check, sources) {
			if byLabel[found.label] == nil {
				byLabel[found.label] = found
				tables = append(tables, found)
			}
			t := byLabel[found.label]
			t.rules = appendRules(t.rules, check, t.name, t.label)
		}
	}
	for _, t := range tables {
		if err := t.findOthers(ctx, listing); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// tablesOf makes a table of each source. A pattern that matches nothing becomes one table, which is in error.
func tablesOf(check *config.Check, sources []source) []*table {
	if len(sources) == 0 {
		return []*table{{source: source{name: check.Table.Name, err: errNoMatch}, label: check.Table.Display()}}
	}
	tables := make([]*table, len(sources))
	for i, s := range sources {
		tables[i] = &table{source: s, label: s.name.Display()}
	}
	return tables
}

func (t *table) findOthers(ctx context.Context, listing *catalog) error {
	t.others = map[sqltext.Name]*source{}
	for _, r := range t.rules {
		if r.References == nil {
			continue
		}
		object, err := listing.lookUp(ctx, r.other)
		if err != nil {
			return err
		}
		t.others[r.other] = &source{name: r.other, object: object}
	}
	return nil
}
