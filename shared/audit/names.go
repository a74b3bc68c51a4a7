package audit

import (
	"cmp"
	"context"
	"slices"

	"firn/shared/config"
	"firn/shared/lineage"
)

// mostAliases keeps a statement small when a table has had a new name each night for years.
const mostAliases = 2000

// nameResolver says what a name means, and which other names that thing has had.
type nameResolver struct {
	db     *querier
	period *timeframe
	answer *draft
	// known is nil until the names of objects have been read.
	known *lineage.Names
}

// all knows what each object and column has been called, up to the period's end.
func (n *nameResolver) all() *lineage.Names {
	if n.known == nil {
		n.known = fetch(n.db, func(ctx context.Context, r lineage.Reader) (*lineage.Names, error) {
			return r.Names(ctx, n.period.Period)
		})
	}
	return cmp.Or(n.known, &lineage.Names{})
}

// aliases lists the names of the thing that a path means: what has that name at the period's end
// or, if nothing does, what had it last. Its current name comes first.
func (n *nameResolver) aliases(path config.Path) []lineage.Alias {
	names := n.all()
	asked := lineage.RefOf(path.Name, path.Column)
	holder := fetch(n.db, func(ctx context.Context, r lineage.Reader) (lineage.Ref, error) {
		return r.Holder(ctx, names, asked, n.period.Period)
	})
	aliases := slices.DeleteFunc(names.Aliases(cmp.Or(holder, asked)), func(alias lineage.Alias) bool {
		return !alias.Until.IsZero() && alias.Until.Before(n.period.Since)
	})
	if len(aliases) > mostAliases {
		n.answer.Lacks("%s has had over %d names, and only the latest were followed: narrow the period", path, mostAliases)
		return aliases[:mostAliases]
	}
	return aliases
}

// target looks a path up, and notes what a reader should know of its names.
func (n *nameResolver) target(path config.Path) target {
	t := target{path, n.aliases(path)}
	asked := lineage.RefOf(path.Name, path.Column)
	current := t.aliases[0].Ref
	if others := lineage.OtherNames(t.aliases, asked); others != nil {
		n.answer.note("The answer takes in the other names that %s has had: %s.", asked, lineage.Some(others))
	}
	if n.all().Rotates(current) {
		n.answer.note("%s changes hands routinely, so all that have had the name count as one.", current)
	}
	predecessors := n.all().Predecessors(asked, current, n.period.Since)
	for _, other := range predecessors[max(0, len(predecessors)-3):] {
		n.answer.note("Until %s, %s was the name of what is now %s. Ask about that name for its history.",
			stamp(other.Until), asked, other.Ref)
	}
	return t
}
