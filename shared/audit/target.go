package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// target is the database, schema, object or column that a question is about.
type target struct {
	config.Path
	aliases []lineage.Alias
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

// aliasRows brings aliases into a query, written as TOUCHES writes names.
func aliasRows(name string, aliases []lineage.Alias) string {
	rows := make([]string, len(aliases))
	for i, alias := range aliases {
		rows[i] = sqltext.Fill("({object}, {column}, {from}, {until})", sqltext.Parts{
			"object": literal(withoutQuotes(alias.Ref.Object)),
			"column": literal(withoutQuotes(alias.Ref.Column)),
			"from":   sqltext.Literal(cmp.Or(alias.From, minTime)),
			"until":  sqltext.Literal(cmp.Or(alias.Until, maxTime)),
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
