package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"firn/shared/alert"
	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/sqltext"
)

// maxStrays bounds the run record. The columns past it are told of once, as pinned ones are.
const maxStrays = 200

// Stray is a column of which some values are in _UNMAPPED_DATA, where queries miss them.
// It is a standing problem until the column is widened, retyped or pinned.
type Stray struct {
	Table  sqltext.Name  `json:"table"`
	Column sqltext.Ident `json:"column"`
	Type   string        `json:"type"`
}

func (s Stray) key() string { return "stray/" + s.Table.Display() + "/" + s.Column.Display() }

// settledBy reports whether the settings accept the column as it is, or no longer name its table.
func (s Stray) settledBy(load *config.Load) bool {
	pin, pinned := pinOf(load, s.Column)
	return pinned && pin.String() == s.Type || load.Table.Template == "" && load.Table.Name != s.Table
}

// pinOf returns the type that the setting `columns` gives a column.
func pinOf(load *config.Load, name sqltext.Ident) (_ sqltext.Type, pinned bool) {
	for _, field := range slices.Sorted(maps.Keys(load.Columns)) {
		if field == string(name) || column.Naming(load.Naming).Column(field) == string(name) {
			return load.Columns[field], true
		}
	}
	return sqltext.Type{}, false
}

// strays tells people of the values that fit no column.
type strays struct{ *tables }

// afterCommit counts a batch's values, and reports those that did not fit. Repeats and handovers bring none.
func (s strays) afterCommit(ctx context.Context, b *batch.Batch) error {
	if len(b.Having(batch.Loaded)) == 0 || b.IsHandover() {
		return nil
	}
	for _, share := range b.Shares {
		if share.Created {
			s.endStrays(func(stray Stray) bool { return stray.Table == share.Table })
		}
		foreseen := maps.Clone(share.Unmapped)
		for _, c := range share.Columns {
			if share.Unmapped[string(c.Name)] > 0 && s.raise(share.Table, c, share.Pinned[c.Name]) {
				delete(foreseen, string(c.Name))
			}
		}
		s.alerts.unmapped(share.Table, foreseen)
		memory := s.memories[share.Table]
		if !b.WasCounted() && memory.Count(share) {
			if err := memory.Save(ctx); err != nil {
				return err
			}
		}
		if err := s.recountOverwritten(ctx, share); err != nil {
			return err
		}
	}
	return nil
}

// recountOverwritten ends the problems whose last rows a merge or a snapshot has changed or deleted.
func (s strays) recountOverwritten(ctx context.Context, share *batch.Share) error {
	if share.Updated+share.Deleted == 0 {
		return nil
	}
	return s.recountWhere(ctx, func(stray Stray) bool {
		return stray.Table == share.Table && share.Unmapped[string(stray.Column)] == 0
	})
}

// raise reports whether the column's misfits are a standing problem. They are not if the settings ask for its type.
func (s strays) raise(name sqltext.Name, c sqltext.Column, pinned bool) bool {
	stray := Stray{Table: name, Column: c.Name, Type: c.Type.String()}
	if _, byName := pinOf(s.load, c.Name); stray.settledBy(s.load) || pinned && !byName {
		return false
	}
	i := slices.IndexFunc(s.state.Strays, func(other Stray) bool { return other.key() == stray.key() })
	switch {
	case i >= 0:
		s.state.Strays[i] = stray
	case len(s.state.Strays) < maxStrays:
		s.state.Strays = append(s.state.Strays, stray)
	default:
		return false
	}
	s.record.Raise(stray.key(), alert.Alert{
		Severity: alert.Warn,
		Title:    fmt.Sprintf("Values went to %s of %s, as they do not fit %s", table.ColumnUnmapped, name.Display(), c.Name.Display()),
		Detail:   fmt.Sprintf("Nothing is lost, but queries of the column miss them. It is %s, and %s.", c.Type, s.whyKept(name, c)),
		Action: fmt.Sprintf("To bring them back, run `firn retype --env %s %s %s TYPE`. "+
			"To leave them there, pin the column as %s under columns.",
			s.run.Env.Name, name.Display(), c.Name.Display(), c.Type),
	})
	return true
}

// update rewrites the column's standing problem, if it has one.
func (s strays) update(name sqltext.Name, c sqltext.Column) {
	if slices.ContainsFunc(s.state.Strays, func(stray Stray) bool { return stray.Table == name && stray.Column == c.Name }) {
		s.raise(name, c, false)
	}
}

// recount ends the problems whose values are gone, as after a retraction, and raises the others afresh.
func (s strays) recount(ctx context.Context) error {
	return s.recountWhere(ctx, func(Stray) bool { return true })
}

func (s strays) recountWhere(ctx context.Context, chosen func(Stray) bool) error {
	for _, stray := range slices.Clone(s.state.Strays) {
		if !chosen(stray) {
			continue
		}
		has, err := s.describe(ctx, stray.Table)
		if err != nil {
			return err
		}
		left := int64(0)
		if _, loaded := has[table.ColumnUnmapped]; loaded {
			if err := s.conn.Wake(ctx); err != nil {
				return err
			}
			left, err = table.Retyper{Conn: s.conn, Load: s.load, Table: stray.Table}.CountUnmapped(ctx, stray.Column)
		}
		if err != nil {
			return err
		}
		if left == 0 || !s.raise(stray.Table, sqltext.Column{Name: stray.Column, Type: has[stray.Column]}, false) {
			s.endStray(stray.Table, stray.Column)
		}
	}
	return nil
}

func (s strays) whyKept(name sqltext.Name, c sqltext.Column) string {
	memory := s.memories[name]
	inferred := memory.Inferred(c)
	widening := s.state.wideningOf(name, c.Name)
	pin, pinned := pinOf(s.load, c.Name)
	switch {
	case widening != nil:
		return fmt.Sprintf("firn is widening it to %s, which will bring back those that fit", widening.To)
	case pinned:
		return fmt.Sprintf("its pin, %s, changes no column that exists", pin)
	case inferred != nil && inferred.Obstacle != "":
		return "firn could not widen it: " + inferred.Obstacle
	case inferred != nil:
		return "they are too few to change that, or no wider number or time holds them"
	case memory.Columns[c.Name] != nil:
		return "a person chose that type, so firn leaves it"
	}
	return "firn cannot tell who chose that type, so it leaves it"
}

func (t *turn) endStray(name sqltext.Name, column sqltext.Ident) {
	t.endStrays(func(stray Stray) bool { return stray.Table == name && stray.Column == column })
}

func (t *turn) endStrays(ended func(Stray) bool) {
	for _, stray := range t.state.Strays {
		if ended(stray) {
			t.record.Resolve(stray.key())
		}
	}
	t.state.Strays = slices.DeleteFunc(t.state.Strays, ended)
}
