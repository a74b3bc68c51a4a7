package lineage

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// find looks a name up. If the graph has it only in another letter case, find returns that spelling.
// For an unknown name it suggests the nearest one.
func (g *Graph) find(ref Ref) (_ Ref, known bool, suggestion string) {
	renamed := len(g.Names.leaving[ref])+len(g.Names.arriving[ref]) > 0
	last := g.Names.Current(ref, g.Names.lastHeld(ref))
	hasEdge := func(name Ref) bool { return len(g.at[Downstream][name])+len(g.at[Upstream][name]) > 0 }
	if hasEdge(ref) || hasEdge(last) || renamed && len(sqltext.SplitPath(ref.Object)) == 3 {
		return ref, true, ""
	}
	fold := func(name string) string { return strings.ToUpper(withoutQuotes(name)) }
	wanted := fold(ref.String())
	names := map[string]Ref{}
	for _, index := range g.at {
		for other := range index {
			if (other.Column == "") == (ref.Column == "") {
				names[other.String()] = other
			}
		}
	}
	sorted := slices.Sorted(maps.Keys(names))
	alike := slices.DeleteFunc(slices.Clone(sorted), func(name string) bool { return fold(name) != wanted })
	if len(alike) == 1 && !strings.Contains(ref.String(), `"`) {
		return names[alike[0]], true, ""
	}
	if i := slices.IndexFunc(sorted, func(name string) bool { return strings.HasSuffix("."+fold(name), "."+wanted) }); i >= 0 {
		return ref, false, "; did you mean " + sorted[i] + "?"
	}
	if nearest, ok := config.Nearest(ref.String(), sorted); ok {
		suggestion = "; did you mean " + nearest + "?"
	}
	return ref, false, suggestion
}

// Holder returns the current name of what a name means: what has it at the period's end or, if
// nothing does, what had it last.
func (r Reader) Holder(ctx context.Context, names *Names, ref Ref, period ledger.Period) (Ref, error) {
	f := r.newFetch(ctx, period)
	holder, _ := f.holder(names, ref)
	return holder, f.err
}

// holder also returns a time at which that thing had the name.
func (f *fetch) holder(names *Names, ref Ref) (_ Ref, at time.Time) {
	at = names.lastHeld(ref)
	if names.next(ref, at) == nil {
		return ref, at
	}

	// The name was given up, but something new may have been created under it.
	query := sqltext.Fill(`
		SELECT MAX(SEEN) AS OBJECT_SEEN, MAX(IFF(REPLACE(COLUMN_NAME, '"', '') = {column}, SEEN, NULL)) AS COLUMN_SEEN
		FROM ({uses})
		WHERE STARTSWITH({name} || '.', {object})`, sqltext.Parts{
		"uses":   f.nameUsesSQL(),
		"name":   Unquoted("OBJECT_NAME"),
		"object": sqltext.Literal(withoutQuotes(ref.Object) + "."),
		"column": sqltext.Literal(withoutQuotes(ref.Column)),
	})
	objectAt := names.lastHeld(ref.whole())
	f.each(query, func(row snowflake.Row) {
		objectAt = config.Later(objectAt, row.Time("OBJECT_SEEN"))
		at = config.Later(at, row.Time("COLUMN_SEEN"))
	})
	if ref.Column == "" || names.Current(ref, at).Object != names.Current(ref.whole(), objectAt).Object {
		at = objectAt
	}
	return names.Current(ref, at), at
}

// OtherNames lists each name among the aliases once, and leaves out own.
func OtherNames(aliases []Alias, own Ref) (names []string) {
	listed := map[Ref]bool{own: true}
	for _, alias := range aliases {
		if !listed[alias.Ref] {
			names = append(names, alias.Ref.String())
		}
		listed[alias.Ref] = true
	}
	return names
}
