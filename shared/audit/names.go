package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// mostAliases keeps a statement small when a table has had a new name each night for years.
const mostAliases = 2000

// names knows what each object and column has been called, up to the period's end.
func (q *inquiry) names() *lineage.Names {
	if q.known == nil && q.err == nil {
		q.known, q.err = q.Names(q.ctx, q.Period)
	}
	return cmp.Or(q.known, &lineage.Names{})
}

// aliases lists the names of the thing that a path means: what has that name at the period's end
// or, if nothing does, what had it last. Its current name comes first.
func (q *inquiry) aliases(path config.Path) []lineage.Alias {
	names, holder := q.names(), lineage.RefOf(path.Name, path.Column)
	if q.err == nil {
		holder, q.err = q.Holder(q.ctx, names, holder, q.Period)
	}
	aliases := slices.DeleteFunc(names.Aliases(holder), func(alias lineage.Alias) bool {
		return !alias.Until.IsZero() && alias.Until.Before(q.Period.Since)
	})
	if len(aliases) > mostAliases {
		q.lacks("%s has had over %d names, and only the latest were followed: narrow the period", path, mostAliases)
		return aliases[:mostAliases]
	}
	return aliases
}

// aliasRows brings aliases into a query, written as TOUCHES writes names.
func aliasRows(name string, aliases []lineage.Alias) string {
	rows := make([]string, len(aliases))
	for i, alias := range aliases {
		rows[i] = sqltext.Fill("({object}, {column}, {from}, {until})", sqltext.Parts{
			"object": literal(withoutQuotes(alias.Ref.Object)),
			"column": literal(withoutQuotes(alias.Ref.Column)),
			"from":   sqltext.Literal(cmp.Or(alias.From, time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC))),
			"until":  sqltext.Literal(cmp.Or(alias.Until, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))),
		})
	}
	return cte(name, `
		SELECT ALIAS_OBJECT, NULLIF(ALIAS_PART, '') AS ALIAS_COLUMN, NAMED_FROM, NAMED_UNTIL
		FROM (VALUES
		{rows}
		) a (ALIAS_OBJECT, ALIAS_PART, NAMED_FROM, NAMED_UNTIL)`, sqltext.Parts{"rows": indent(strings.Join(rows, ",\n"))})
}

// whileNamed is the condition that a statement ran in an alias's time. One with no time may have.
const whileNamed = "COALESCE(QUERY_START_TIME >= NAMED_FROM AND QUERY_START_TIME < NAMED_UNTIL, TRUE)"

func withoutQuotes(name string) string { return strings.ReplaceAll(name, `"`, "") }

// target is the database, schema, object or column that a question is about.
type target struct {
	config.Path
	aliases []lineage.Alias
}

// target looks a path up, and notes what a reader should know of its names.
func (q *inquiry) target(path config.Path) target {
	t := target{path, q.aliases(path)}
	asked, current := lineage.RefOf(path.Name, path.Column), t.aliases[0].Ref
	if others := lineage.OtherNames(t.aliases, asked); others != nil {
		q.note("The answer takes in the other names that %s has had: %s.", asked, lineage.Some(others))
	}
	if q.names().Rotates(current) {
		q.note("%s changes hands routinely, so all that have had the name count as one.", current)
	}
	predecessors := q.names().Predecessors(asked, current, q.Period.Since)
	for _, other := range predecessors[max(0, len(predecessors)-3):] {
		q.note("Until %s, %s was the name of what is now %s. Ask about that name for its history.", stamp(other.Until), asked, other.Ref)
	}
	return t
}

func (t target) isContainer() bool { return t.Name.Object == "" }

// part cuts an object's name down to as many parts as the target's has.
func (t target) part(object string) string {
	parts := sqltext.Parts{"object": object}
	switch {
	case t.Name.Schema == "":
		return sqltext.Fill("IFF(CONTAINS({object}, '.'), SPLIT_PART({object}, '.', 1), NULL)", parts)
	case t.isContainer():
		return sqltext.Fill("SPLIT_PART({object}, '.', 1) || '.' || SPLIT_PART({object}, '.', 2)", parts)
	default:
		return object
	}
}

// matches writes MATCHES: the rows of TOUCHES, each with whether it is OF_OBJECT that the target is
// or lies in, and OF_TARGET itself.
func (t target) matches() string {
	return aliasRows("ALIASES", t.aliases) + ",\n" + cte("MATCHES", `
		SELECT TOUCHES.*, ALIAS_OBJECT IS NOT NULL AS OF_OBJECT,
		  ALIAS_OBJECT IS NOT NULL AND (ALIAS_COLUMN IS NULL OR EQUAL_NULL(ALIAS_COLUMN, COLUMN_NAME)) AS OF_TARGET
		FROM TOUCHES
		LEFT JOIN ALIASES ON ALIAS_OBJECT = {object} AND {whileNamed}`,
		sqltext.Parts{"object": t.part("OBJECT_NAME"), "whileNamed": whileNamed})
}

var plainRun = regexp.MustCompile(`\w+`)

// mentionedIn is a cheap test that spares most rows their flattening. It looks for a part of each
// name that JSON cannot spell in another way.
func (t target) mentionedIn(columns ...string) string {
	const mostWords = 8
	var words []string
	for _, alias := range t.aliases {
		path := sqltext.SplitPath(alias.Ref.Object)
		runs := plainRun.FindAllString(strings.ToUpper(path[len(path)-1]), -1)
		if runs == nil {
			return "TRUE"
		}
		words = append(words, slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) }))
	}
	slices.Sort(words)
	words = slices.Compact(words)
	if len(words) > mostWords {
		return "TRUE"
	}
	var tests []string
	for _, word := range words {
		for _, column := range columns {
			tests = append(tests, fmt.Sprintf("CONTAINS(UPPER(TO_JSON(%s)), %s)", column, literal(word)))
		}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}
