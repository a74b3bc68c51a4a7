package dialect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"firn/shared/sqltext"
)

// modifiers are what can stand in and after an aggregate's parentheses.
type modifiers struct{ distinct, order, nulls, over string }

var (
	takesDatePart = set("DATEADD TIMEADD TIMESTAMPADD DATEDIFF TIMEDIFF TIMESTAMPDIFF DATE_TRUNC DATE_PART EXTRACT")
	notInValues   = set("PARSE_JSON TRY_PARSE_JSON TO_VARIANT OBJECT_CONSTRUCT ARRAY_CONSTRUCT UUID_STRING")

	// conversions are the functions that are casts by another name.
	conversions = map[string]sqltext.Kind{
		"TO_VARCHAR": sqltext.Varchar, "TO_CHAR": sqltext.Varchar, "TO_DOUBLE": sqltext.Float,
		"TO_NUMBER": sqltext.Number, "TO_DECIMAL": sqltext.Number, "TO_NUMERIC": sqltext.Number,
		"TO_BOOLEAN": sqltext.Boolean, "TO_DATE": sqltext.Date, "DATE": sqltext.Date, "TO_TIME": sqltext.Time,
		"TO_TIMESTAMP": sqltext.TimestampNTZ, "TO_TIMESTAMP_NTZ": sqltext.TimestampNTZ,
		"TO_TIMESTAMP_LTZ": sqltext.TimestampLTZ, "TO_TIMESTAMP_TZ": sqltext.TimestampTZ,
		"TO_VARIANT": sqltext.Variant, "TO_OBJECT": sqltext.Object,
	}
)

// call translates a function, and takes from after what belongs to it.
func (t *Translator) call(name sqltext.Name, nodes []Node, after *Cursor) term {
	if sql, known := t.Catalog.Call(name, nodes); known {
		return t.parenthesised(Parse(sql))
	}
	function := name.Display()
	if t.inValues && notInValues[function] {
		Fail(Errorf(2014, "22000", "SQL compilation error: Invalid expression [%s(%s)] in VALUES clause", function, Source(nodes)))
	}
	c := Over(nodes)
	var with modifiers
	switch {
	case function == "CAST" || function == "TRY_CAST":
		value := t.operand(c.Until("AS"))
		c.Expect("AS")
		to := c.Type()
		c.End()
		if function == "TRY_CAST" {
			checkTryCast(value, to)
		}
		return cast(value, to, function == "TRY_CAST")
	case function == "COUNT" && c.Accept("*"):
		function = "COUNT(*)"
	case strings.HasPrefix(function, "SEQ") && t.generator:
		function, c = "SEQ in a GENERATOR", Over(nil)
	case function == "POSITION" && len(nodes) > 2 && nodes[1].Is("IN"):
		c = Over(slices.Concat(nodes[:1], Parse(","), nodes[2:]))
	case c.Accept("DISTINCT"):
		with.distinct = "DISTINCT "
	}

	var arguments []term
	if takesDatePart[function] {
		part := strings.ToUpper(c.Next().Text)
		if c.Choose(",", "FROM") == "" {
			c.Unexpected()
		}
		if strings.HasPrefix(part, "EPOCH") {
			function = "DATE_PART of " + strings.TrimSuffix(part, "S")
		} else if dateParts[part] == "" {
			Fail(Errorf(2151, "22023", "SQL compilation error: ['%s'] is not a date or time part that the sandbox knows.", part))
		}
		arguments = append(arguments, term{sql: dateParts[part]})
	}
	for _, argument := range Split(c.Rest) {
		if IsQuery(argument) && argument[0].Kind != Parens {
			argument = []Node{{Kind: Parens, Children: argument}}
		}
		arguments = append(arguments, t.operand(argument))
	}
	t.readModifiers(after, &with)
	return t.apply(function, arguments, with)
}

func (t *Translator) readModifiers(c *Cursor, with *modifiers) {
	if c.Accept("WITHIN GROUP") {
		with.order = " " + t.Expression(c.Take(Parens).Children)
	}
	if nulls := c.Choose("IGNORE NULLS", "RESPECT NULLS"); nulls != "" {
		with.nulls = " " + nulls
	}
	if c.Peek(1).Kind == Parens && c.Accept("OVER") {
		with.over = " OVER (" + join(t.terms(c.Next().Children)).sql + ")"
	}
}

func (t *Translator) apply(function string, arguments []term, with modifiers) term {
	if other, ok := synonyms[function]; ok {
		function = other
	}
	now := stringTerm(t.Catalog.Now().UTC().Format(sqltext.TimeLayout))
	if kind, ok := clocks[function]; ok {
		return cast(now, sqltext.TypeOf(kind), false)
	}
	if object, literal := literalObject(function, arguments); literal {
		return object
	}
	for _, signature := range []string{fmt.Sprintf("%s/%d", function, len(arguments)), function + "/*"} {
		if template, ok := functions[signature]; ok {
			result := expand(template, arguments, with)
			result.kind = cmp.Or(result.kind, commonKind(branchesOf(function, arguments)))
			if function == "DATEADD" && arguments[2].kind == sqltext.Date && set("year quarter month week day")[arguments[0].sql] {
				return term{sql: "CAST(" + result.sql + " AS DATE)", kind: sqltext.Date}
			}
			return result
		}
	}
	if function == "TO_VARCHAR" && len(arguments) == 2 {
		return formatted(arguments[0], arguments[1])
	}
	if function == "DECODE" && len(arguments) > 2 {
		return decode(arguments[0], arguments[1:])
	}
	if kind, ok := strings.CutPrefix(function, "AS_"); ok && len(arguments) == 1 && heldKinds[kind] != "" {
		return held(arguments[0], sqltext.Kind(kind))
	}
	if function == "COLLATE" && len(arguments) == 2 {
		return uncollated(arguments[0], arguments[1])
	}
	conversion, try := strings.CutPrefix(function, "TRY_")
	if kind, ok := conversions[conversion]; ok && len(arguments) > 0 {
		to := sqltext.TypeOf(kind)
		if kind == sqltext.Number && len(arguments) > 1 {
			to = Over(Parse("NUMBER(" + sqltext.List(arguments[1:], func(size term) string { return size.sql }) + ")")).Type()
		}
		if len(arguments) == 1 || kind == sqltext.Number {
			return cast(arguments[0], to, try)
		}
	}
	Fail(Errorf(2140, "42601", "SQL compilation error: Unknown function %s with %d arguments, or one that the sandbox does not have.", function, len(arguments)))
	return term{}
}

// decode is a CASE in which NULL matches NULL.
func decode(subject term, arms []term) term {
	sql := "CASE"
	for ; len(arms) > 1; arms = arms[2:] {
		sql += fmt.Sprintf(" WHEN %s IS NOT DISTINCT FROM %s THEN %s", subject.sql, arms[0].sql, arms[1].sql)
	}
	if len(arms) == 1 {
		sql += " ELSE " + arms[0].sql
	}
	return term{sql: sql + " END"}
}

var placeholder = regexp.MustCompile(`\$(?:distinct|order|nulls|over|count|[tvimwu]?[\d*])`)

// expand fills in a template of the functions table.
func expand(template string, arguments []term, with modifiers) term {
	if !strings.Contains(template, "$over") {
		template += "$over"
	}
	sql := placeholder.ReplaceAllStringFunc(template, func(found string) string {
		switch found {
		case "$distinct":
			return with.distinct
		case "$order":
			return with.order
		case "$nulls":
			return with.nulls
		case "$over":
			return with.over
		case "$count":
			return strconv.Itoa(len(arguments))
		}
		chosen := arguments
		if position, err := strconv.Atoi(found[len(found)-1:]); err == nil {
			chosen = arguments[position-1 : position]
		}
		return sqltext.List(chosen, func(argument term) string { return convert(argument, found[1]) })
	})
	result := term{sql: sql}
	for _, kind := range []sqltext.Kind{sqltext.Variant, sqltext.Varchar} {
		if strings.HasSuffix(sql, "::"+duckTypes[kind]) {
			result.kind = kind
		}
	}
	return result
}

// plainWord matches text that JSON writes as it is, such as most keys of a path.
var plainWord = regexp.MustCompile(`^\w*$`)

func convert(argument term, to byte) string {
	switch {
	case to == 't':
		return asText(argument)
	case to == 'v' && argument.constant != nil && plainWord.MatchString(*argument.constant):
		return `'"` + *argument.constant + `"'::VARCHAR`
	case to == 'v':
		return asVariant(argument) + "::VARCHAR"
	case to == 'i':
		return "CAST(" + argument.sql + " AS BIGINT)"
	case to == 'u':
		return asMicroseconds(argument, false, false)
	case to == 'w' || to == 'm' && (argument.kind == sqltext.Varchar || argument.kind == sqltext.Variant):
		return "make_timestamp(" + asMicroseconds(argument, false, false) + ")"
	default:
		return argument.sql
	}
}
