package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"firn/shared/sqltext"
)

// term is a translated operand, or an operator or keyword between operands.
type term struct {
	sql string
	// kind is the operand's type, where the text alone tells it. Otherwise
	// conversions ask DuckDB, with typeof.
	kind     sqltext.Kind
	operator bool
	// constant is set for a string literal, and name for a bare column.
	constant *string
	name     bool
}

func (t term) isOperator(text string) bool { return t.operator && t.sql == text }

const nullKind sqltext.Kind = "NULL"

// operators pass through as they are. Longer phrases come before their prefixes.
var operators = append([]string{
	"IS NOT DISTINCT FROM", "IS DISTINCT FROM", "GROUP BY", "ORDER BY", "PARTITION BY", "NULLS FIRST", "NULLS LAST",
	"ROWS BETWEEN", "RANGE BETWEEN", "ROWS UNBOUNDED PRECEDING", "UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING", "CURRENT ROW",
}, strings.Fields(`, = <> != < <= > >= + - * / % || AND OR NOT IS IN LIKE ILIKE BETWEEN EXISTS ANY ALL SOME DISTINCT
	WHEN THEN ELSE WHERE HAVING QUALIFY ASC DESC FOLLOWING`)...)

// Expression translates one expression.
func (t *Translator) Expression(nodes []Node) string { return t.expression(nodes).sql }

func (t *Translator) expression(nodes []Node) term {
	terms := t.terms(nodes)
	if len(terms) == 0 {
		Fail(Syntax("an expression is missing"))
	}
	return join(terms)
}

func join(terms []term) term {
	if len(terms) == 1 {
		return terms[0]
	}
	parts := make([]string, len(terms))
	for i, each := range terms {
		parts[i] = each.sql
	}
	joined := term{sql: strings.Join(parts, " ")}
	if isConcatenation(terms) {
		joined.kind = sqltext.Varchar
	}
	return joined
}

// operand is expression, safe to put beside any operator.
func (t *Translator) operand(nodes []Node) term {
	value := t.expression(nodes)
	if len(nodes) > 1 {
		value.sql = "(" + value.sql + ")"
	}
	return value
}

// terms needs no precedence: DuckDB's is the same, and only postfix forms and a
// few operators' right sides are rewritten.
func (t *Translator) terms(nodes []Node) (terms []term) {
	for c := Over(nodes); !c.Done(); {
		afterOperand := len(terms) > 0 && !terms[len(terms)-1].operator
		if afterOperand && c.At("RLIKE", "REGEXP", "NOT RLIKE", "NOT REGEXP") {
			negated := strings.TrimSuffix(strings.TrimSuffix(c.Choose("RLIKE", "REGEXP", "NOT RLIKE", "NOT REGEXP"), "RLIKE"), "REGEXP")
			subject := &terms[len(terms)-1]
			*subject = term{sql: fmt.Sprintf("(%sregexp_full_match(%s, %s))", negated, asText(*subject), t.primary(c).sql)}
			continue
		}
		if c.Accept("GROUPING SETS") {
			terms = append(terms, t.groupingSets(c.Take(Parens).Children))
			continue
		}
		operator := ""
		if kind := c.Peek(0).Kind; kind == Word || kind == Symbol {
			operator = c.Choose(operators...)
		}
		if operator == "" && afterOperand && c.Peek(1).Kind != None {
			operator = c.Choose("ESCAPE")
		}
		if operator == "" && afterOperand && c.At("PRECEDING") {
			operator = c.Next().Text
		}
		if operator != "" {
			terms = append(terms, term{sql: operator, operator: true})
		} else {
			terms = append(terms, t.primary(c))
		}
	}
	for i := 1; i < len(terms)-1; i++ {
		if terms[i].operator {
			coerce(&terms[i-1], terms[i].sql, &terms[i+1])
		}
	}
	is := func(i int, operators ...string) bool {
		return i >= 0 && i < len(terms) && terms[i].operator && slices.Contains(operators, terms[i].sql)
	}
	for i, each := range terms {
		// Arithmetic binds first, and DuckDB turns its result into text by itself.
		if !each.operator && (is(i-1, "||") && !is(i+1, arithmetic...) || is(i+1, "||") && !is(i-1, arithmetic...)) {
			terms[i].sql = asText(each)
		}
	}
	return terms
}

// groupingSets translates a list in which each set, even the empty one, is in parentheses.
func (t *Translator) groupingSets(nodes []Node) term {
	sets := sqltext.List(Split(nodes), func(set []Node) string {
		c := Over(set)
		columns := c.Take(Parens).Children
		c.End()
		return "(" + join(t.terms(columns)).sql + ")"
	})
	return term{sql: "GROUPING SETS (" + sets + ")"}
}

var arithmetic = []string{"+", "-", "*", "/", "%"}

// coerce makes the conversions that Snowflake makes around an operator and
// DuckDB does not.
func coerce(left *term, operator string, right *term) {
	for _, pair := range [][2]*term{{left, right}, {right, left}} {
		side, other := pair[0], pair[1]
		comparison := slices.Contains([]string{"=", "<>", "!=", "<", "<=", ">", ">=", "IN", "BETWEEN"}, operator)
		switch {
		case side.kind != sqltext.Variant:
		case operator == "LIKE" || operator == "ILIKE" || comparison && other.kind == sqltext.Varchar:
			*side = term{sql: asText(*side), kind: sqltext.Varchar}
		case slices.Contains(arithmetic, operator) || comparison && other.kind == sqltext.Number:
			*side = cast(*side, sqltext.TypeOf(sqltext.Float), false)
		}
	}
	switch {
	case right.operator || left.operator:
	case operator == "*" && right.kind == sqltext.Number && !strings.ContainsAny(right.sql, ".(") && len(right.sql) < 18:
		right.sql += "::BIGINT" // or the product of two small literals overflows
	case operator == "/" || operator == "%":
		if divisor, err := strconv.ParseFloat(right.sql, 64); err != nil || divisor == 0 {
			right.sql = sqltext.Fill("CASE WHEN {divisor} = 0 THEN {fail} ELSE {divisor} END",
				sqltext.Parts{"divisor": right.sql, "fail": raise(100051, "22012", "'Division by zero'")})
		}
	}
}

// primary translates an operand with its casts and paths.
func (t *Translator) primary(c *Cursor) term {
	value := t.atom(c)
	for inPath := false; ; {
		switch {
		case c.Accept("::"):
			value = cast(value, c.Type(), false)
			inPath = false
		case c.Peek(0).Kind == Brackets:
			value = expand(functions["GET/2"], []term{value, t.operand(c.Next().Children)}, modifiers{})
			inPath = true
		case c.Accept(":"), inPath && c.Accept("."):
			key := c.Next()
			if key.Kind == Word {
				key.Text = key.Source // keys keep their case
			}
			value = expand(functions["GET/2"], []term{value, stringTerm(key.Text)}, modifiers{})
			inPath = true
		default:
			return value
		}
	}
}

func stringTerm(text string) term {
	return term{sql: Literal(text), kind: sqltext.Varchar, constant: &text}
}

func (t *Translator) atom(c *Cursor) term {
	switch node := c.Peek(0); {
	case node.Kind == String:
		return stringTerm(c.Next().Text)
	case node.Kind == Number:
		return term{sql: c.Next().Text, kind: sqltext.Number}
	case node.Kind == Parens:
		return t.parenthesised(c.Next().Children)
	case node.Kind == Brackets:
		return t.call(sqltext.Name{Object: "ARRAY_CONSTRUCT"}, c.Next().Children, c)
	case node.Kind == Braces:
		return t.call(sqltext.Name{Object: "OBJECT_CONSTRUCT"}, objectArguments(c.Next().Children), c)
	case c.Accept("NULL"):
		return term{sql: "NULL", kind: nullKind}
	case c.At("TRUE", "FALSE"):
		return term{sql: c.Next().Text, kind: sqltext.Boolean}
	case c.Accept("CASE"):
		body := t.terms(c.Until("END"))
		c.Expect("END")
		return term{sql: "CASE " + join(body).sql + " END", kind: commonKind(caseBranches(body))}
	case c.Peek(1).Kind == String && c.Accept("INTERVAL"):
		return term{sql: "INTERVAL " + Literal(strings.ReplaceAll(c.Next().Text, ",", " "))}
	case c.Peek(1).Kind == String && c.At("DATE", "TIME", "TIMESTAMP"):
		to := c.Type()
		return cast(stringTerm(c.Next().Text), to, false)
	case c.Peek(1).Kind != Parens && c.At("CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER", "LOCALTIMESTAMP"):
		return t.call(sqltext.Name{Object: c.Ident()}, nil, c)
	default:
		return t.reference(c)
	}
}

func objectArguments(pairs []Node) []Node {
	arguments := slices.Clone(pairs)
	for i, node := range arguments {
		if node.Is(":") && i > 0 && arguments[i-1].Kind == String {
			arguments[i].Text = ","
		}
	}
	return arguments
}

func (t *Translator) parenthesised(nodes []Node) term {
	if IsQuery(nodes) {
		return term{sql: "(" + t.Query(nodes) + ")"}
	}
	terms := t.terms(nodes)
	if len(terms) == 0 {
		Fail(Syntax("empty parentheses"))
	}
	inner := join(terms)
	if len(terms) > 2 && terms[1].sql == "," {
		inner.kind = terms[0].kind // of a list after IN
	}
	inner.sql = "(" + inner.sql + ")"
	return inner
}

// reference translates a column, t.* or a function call.
func (t *Translator) reference(c *Cursor) term {
	parts := []sqltext.Ident{c.Ident()}
	for c.Accept(".") {
		if c.Accept("*") {
			return term{sql: Quote(parts[len(parts)-1]) + ".*", name: true}
		}
		if kind := c.Peek(0).Kind; kind != Word && kind != Quoted {
			c.Unexpected()
		}
		parts = append(parts, sqltext.Ident(c.Next().Text))
	}
	if c.Peek(0).Kind == Parens && len(parts) <= 3 {
		parts = append(make([]sqltext.Ident, 3-len(parts)), parts...)
		return t.call(sqltext.Name{DB: parts[0], Schema: parts[1], Object: parts[2]}, c.Next().Children, c)
	}
	// Every table has an alias, so its database and schema are left out.
	parts = parts[max(0, len(parts)-2):]
	column := &parts[len(parts)-1]
	if position, err := strconv.Atoi(strings.TrimPrefix(string(*column), "$")); err == nil && strings.HasPrefix(string(*column), "$") {
		if len(parts) == 1 {
			return term{sql: fmt.Sprintf("#%d", position)}
		}
		*column = sqltext.Ident(fmt.Sprintf("COLUMN%d", position))
	}
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = Quote(part)
	}
	return term{sql: strings.Join(quoted, "."), name: true}
}
