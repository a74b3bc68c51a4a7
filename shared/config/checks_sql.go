package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// SQL is a user's expression or query. It has no comments and its brackets and quotes are closed, so inside
// parentheses it cannot affect the statement around it.
type SQL string

const tablePlaceholder = "{table}"

var (
	sqlToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"[^"]*"|\$\$.*?\$\$|--[^\n]*|//[^\n]*|/\*.*?\*/|/\*|\$\$|\{\w+\}|\w[\w$]*|\s+|.`)

	// steadyCalls may stand before a parenthesis and give the same answer for the same rows.
	steadyCalls = strings.Fields(`AND OR NOT IN WHEN THEN ELSE BETWEEN DISTINCT LIKE ILIKE RLIKE ANY REGEXP_LIKE ABS ROUND FLOOR CEIL
		LENGTH LEN LOWER UPPER TRIM LEFT RIGHT SUBSTR CONTAINS STARTSWITH ENDSWITH COALESCE NULLIF NVL IFNULL IFF EQUAL_NULL CAST TRY_CAST
		DATEADD DATEDIFF DATE_TRUNC COUNT COUNT_IF SUM AVG MIN MAX MEDIAN STDDEV`)
	// plainOperator and notPlainWord tell what Snowflake's ACCEPTED_VALUES allows in its condition.
	plainOperator = regexp.MustCompile(`^([=<>!(,]|AND|OR|NOT|IN|LIKE)$`)
	notPlainWord  = regexp.MustCompile(`^([*/%|:\[]|ILIKE|RLIKE|REGEXP|BETWEEN|CASE|SELECT)$`)

	unsteadyWord = regexp.MustCompile(`^(SELECT|CURRENT_\w+|LOCALTIME\w*)$`)
)

// UnmarshalText drops comments and a final semicolon.
func (s *SQL) UnmarshalText(text []byte) error {
	var kept strings.Builder
	depth := 0
	for _, token := range sqlToken.FindAllString(string(text), -1) {
		switch {
		case token == "'" || token == `"` || token == "$$" || token == "/*":
			return errors.New("has a " + token + " that is never closed")
		case token == "(":
			depth++
		case token == ")":
			depth--
		case strings.TrimSpace(token) == "" || slices.Contains([]string{"--", "//", "/*"}, token[:min(2, len(token))]):
			token = " "
		}
		if depth < 0 {
			return errors.New("has a ) that closes nothing")
		}
		if token != " " || !strings.HasSuffix(kept.String(), " ") {
			kept.WriteString(token)
		}
	}
	*s = SQL(strings.TrimRight(strings.TrimSpace(kept.String()), "; "))
	switch {
	case depth > 0:
		return errors.New("has a ( that is never closed; between { and }, put a value with commas in quotes")
	case s.hasWord(";"):
		return errors.New("must be one expression or query: remove the semicolon")
	case s.hasWord("?"):
		return errors.New("has a ?, but nothing is bound to it: write the value")
	}
	return nil
}

// And joins two conditions, either of which may be empty.
func (s SQL) And(other SQL) SQL {
	if s == "" || other == "" {
		return s + other
	}
	return "(" + s + ") AND (" + other + ")"
}

// cutLambda splits a condition that is written as ACCEPTED_VALUES takes it in Snowflake: STATUS -> STATUS = 'paid'.
func (s SQL) cutLambda() (parameter sqltext.Ident, body SQL, isLambda bool) {
	before, after, found := strings.Cut(string(s), "->")
	parameter, err := sqltext.ParseIdent(strings.TrimSpace(before))
	body = SQL(strings.TrimSpace(after))
	return parameter, body, found && err == nil && body != ""
}

// IsQuery tells a query from an expression.
func (s SQL) IsQuery() bool {
	words := s.words()
	return len(words) > 0 && (words[0] == "SELECT" || words[0] == "WITH")
}

// HasSubquery reports whether an expression holds a query.
func (s SQL) HasSubquery() bool { return s.hasWord("SELECT") }

// NamesTable reports whether the text holds {table}.
func (s SQL) NamesTable() bool { return s.hasWord(tablePlaceholder) }

// On puts a table, or a subquery, in the place of {table}.
func (s SQL) On(table string) string {
	return s.Fill(func(name string) string {
		if name == "table" {
			return table
		}
		return "{" + name + "}"
	})
}

// Fill puts a relation in the place of each {name} that stands outside quotes.
func (s SQL) Fill(relation func(name string) string) string {
	return sqlToken.ReplaceAllStringFunc(string(s), func(token string) string {
		if len(token) > 2 && token[0] == '{' {
			return relation(token[1 : len(token)-1])
		}
		return token
	})
}

// NamedViews lists the views that a watch's query names, as in {LOGIN_HISTORY}.
func (s SQL) NamedViews() (views []sqltext.Ident) {
	s.Fill(func(name string) string {
		if name != "table" && name != "logins" {
			views = append(views, sqltext.Ident(name))
		}
		return ""
	})
	return views
}

// IsSteady reports whether the value can only change when the row does. It errs towards no: a clock, a
// subquery or a function that it does not know could give another answer next time.
func (s SQL) IsSteady() bool {
	words := s.words()
	for i, word := range words {
		isName := word[0] == '"' || word[0] == '_' || word[0] >= 'A' && word[0] <= 'Z'
		called := isName && i+1 < len(words) && words[i+1] == "("
		if unsteadyWord.MatchString(word) || called && !slices.Contains(steadyCalls, word) {
			return false
		}
	}
	return true
}

// IsPlainCondition reports whether the text keeps to comparisons, AND, OR, NOT, LIKE, IN and IS NULL.
func (s SQL) IsPlainCondition() bool {
	words := s.words()
	for i, word := range words {
		// After an operand, a parenthesis is a call and a sign is arithmetic.
		afterOperand := i > 0 && !plainOperator.MatchString(words[i-1])
		if notPlainWord.MatchString(word) || afterOperand && (word == "(" || word == "+" || word == "-") {
			return false
		}
	}
	return true
}

func (s SQL) hasWord(word string) bool { return slices.Contains(s.words(), word) }

// words lists the tokens, in upper case but for {table}.
func (s SQL) words() (words []string) {
	for _, token := range sqlToken.FindAllString(string(s), -1) {
		if token == tablePlaceholder {
			words = append(words, token)
		} else if token != " " {
			words = append(words, strings.ToUpper(token))
		}
	}
	return words
}
