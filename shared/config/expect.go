package config

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

const maxExpectationLength = 2000

// Expectation is a condition on a metric's VALUE, in Snowflake's grammar: comparisons with numbers, joined by AND,
// OR and NOT. BETWEEN, IN, EQUAL_NULL and a number on the left are read too, and written as plain comparisons,
// which is all that every one of Snowflake's statements is documented to take. A length of time, such as 12h, stands for
// its seconds.
type Expectation struct {
	operator string // a comparison's, or AND, OR or NOT
	number   string
	operands []Expectation
	written  string // the user's text, if it has a length of time
}

// comparisons maps each operator to the results of Cmp that meet it.
var comparisons = map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

// IsZero reports whether no expectation was given.
func (e Expectation) IsZero() bool { return e.operator == "" }

// Met reports whether a value meets the expectation. It compares exactly, however many digits there are.
func (e Expectation) Met(value *big.Rat) bool {
	met := func(operand Expectation) bool { return operand.Met(value) }
	switch e.operator {
	case "":
		return true
	case "NOT":
		return !met(e.operands[0])
	case "OR":
		return slices.ContainsFunc(e.operands, met)
	case "AND":
		return !slices.ContainsFunc(e.operands, func(operand Expectation) bool { return !met(operand) })
	default:
		number, _ := new(big.Rat).SetString(e.number)
		return slices.Contains(comparisons[e.operator], value.Cmp(number))
	}
}

// String writes the expectation for Snowflake.
func (e Expectation) String() string { return e.About("VALUE") }

// HasDurations reports whether the expectation was written with a length of time.
func (e Expectation) HasDurations() bool { return e.written != "" }

// Display writes the expectation for people, with lengths of time as they were given.
func (e Expectation) Display() string { return cmp.Or(e.written, e.String()) }

// About writes the expectation as a condition on some other SQL expression.
func (e Expectation) About(subject string) string {
	switch e.operator {
	case "":
		return ""
	case "NOT":
		return "NOT (" + e.operands[0].About(subject) + ")"
	case "AND", "OR":
		parts := make([]string, len(e.operands))
		for i, operand := range e.operands {
			parts[i] = operand.About(subject)
			if e.operator == "AND" && operand.operator == "OR" {
				parts[i] = "(" + parts[i] + ")"
			}
		}
		return strings.Join(parts, " "+e.operator+" ")
	default:
		return subject + " " + e.operator + " " + e.number
	}
}

// MarshalText writes the String form.
func (e Expectation) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads an expectation.
func (e *Expectation) UnmarshalText(text []byte) error {
	if len(text) > maxExpectationLength {
		return fmt.Errorf("is longer than %d characters", maxExpectationLength)
	}
	p := expectParser{tokens: expectToken.FindAllString(strings.ToUpper(string(text)), -1)}
	parsed := p.or()
	if len(p.tokens) > 0 {
		p.fail("AND, OR or the end")
	}
	if p.err != nil {
		return fmt.Errorf("%q is not an expectation such as VALUE < 5 AND VALUE >= 0: %w", text, p.err)
	}
	if p.sawDuration {
		parsed.written = strings.Join(strings.Fields(string(text)), " ")
	}
	*e = parsed
	return nil
}

const (
	numberSyntax   = `[-+]?(?:\d+\.?\d*|\.\d+)(?:E[-+]?\d{1,3})?`
	durationSyntax = `[-+]?(?:[\d.]+ *(?:(?:SECOND|SEC|MINUTE|MIN|HOUR|DAY|WEEK|YEAR)S?|[SMHDWY]))+\b`
)

var (
	expectToken    = regexp.MustCompile(durationSyntax + `|` + numberSyntax + `|\w+|[<>=!]+|\S`)
	expectNumber   = regexp.MustCompile(`^` + numberSyntax + `$`)
	expectDuration = regexp.MustCompile(`^` + durationSyntax + `$`)
	mirrored       = strings.NewReplacer("<", ">", ">", "<")
)

// expectParser keeps its first error and from then on has no tokens, so that every rule returns at once.
type expectParser struct {
	tokens      []string
	err         error
	sawDuration bool
}

func (p *expectParser) or() Expectation  { return p.chain("OR", "OR", p.and) }
func (p *expectParser) and() Expectation { return p.chain("AND", "AND", p.term) }

func (p *expectParser) chain(operator, separator string, operand func() Expectation) Expectation {
	operands := []Expectation{operand()}
	for p.take(separator) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return Expectation{operator: operator, operands: operands}
}

func (p *expectParser) term() Expectation {
	switch {
	case p.take("NOT"):
		return negated(p.term())
	case p.take("("):
		defer p.need(")")
		return p.or()
	case p.take("EQUAL_NULL"):
		p.need("(", "VALUE", ",")
		defer p.need(")")
		return p.equals()
	case expectNumber.MatchString(p.peek()) || expectDuration.MatchString(p.peek()):
		defer p.need("VALUE")
		return Expectation{number: p.number(), operator: mirrored.Replace(p.comparison())}
	}
	p.need("VALUE")
	if p.take("NOT") {
		if p.peek() != "BETWEEN" && p.peek() != "IN" {
			p.fail("BETWEEN or IN")
		}
		return negated(p.predicate())
	}
	return p.predicate()
}

func (p *expectParser) predicate() Expectation {
	switch {
	case p.take("BETWEEN"):
		low := Expectation{operator: ">=", number: p.number()}
		p.need("AND")
		return Expectation{operator: "AND", operands: []Expectation{low, {operator: "<=", number: p.number()}}}
	case p.take("IN"):
		p.need("(")
		defer p.need(")")
		return p.chain("OR", ",", p.equals)
	default:
		return Expectation{operator: p.comparison(), number: p.number()}
	}
}

func negated(e Expectation) Expectation {
	return Expectation{operator: "NOT", operands: []Expectation{e}}
}

func (p *expectParser) equals() Expectation { return Expectation{operator: "=", number: p.number()} }

func (p *expectParser) comparison() string {
	if p.take("<>") {
		return "!="
	}
	operator := p.peek()
	if comparisons[operator] == nil || !p.take(operator) {
		p.fail("one of = != < <= > >=")
	}
	return operator
}

func (p *expectParser) number() string {
	number := p.peek()
	if expectDuration.MatchString(number) {
		return p.seconds()
	}
	if !expectNumber.MatchString(number) || !p.take(number) {
		p.fail("a number")
	}
	return number
}

// seconds reads a length of time.
func (p *expectParser) seconds() string {
	token := p.peek()
	var length Duration
	if length.UnmarshalText([]byte(strings.ToLower(strings.TrimLeft(token, "+-")))) != nil {
		p.fail("a length of time in whole numbers, such as 90m or 1h30m,")
		return ""
	}
	p.take(token)
	p.sawDuration = true
	if token[0] == '-' {
		length.Duration = -length.Duration
	}
	return fmt.Sprint(int64(length.Seconds()))
}

func (p *expectParser) peek() string {
	if len(p.tokens) == 0 {
		return "the end"
	}
	return p.tokens[0]
}

func (p *expectParser) take(token string) bool {
	found := p.peek() == token
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *expectParser) need(tokens ...string) {
	for _, token := range tokens {
		if !p.take(token) {
			p.fail(token)
		}
	}
}

func (p *expectParser) fail(wanted string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s but found %s", wanted, p.peek())
	}
	p.tokens = nil
}
