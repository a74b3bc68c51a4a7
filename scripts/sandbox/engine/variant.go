package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// A VARIANT is JSON text in one canonical form, so that equal values are equal
// text: no spaces, keys sorted, exact numbers in decimals, doubles with an exponent.

func parseJSON(a arguments) (any, error) {
	if strings.TrimSpace(a.text(0)) == "" {
		return nil, nil
	}
	err := fastjson.Validate(a.text(0))
	if err == nil {
		var value *fastjson.Value
		if value, err = fastjson.Parse(a.text(0)); err == nil {
			var text string
			if text, err = canonical(value); err == nil {
				return text, nil
			}
		}
	}
	if a.flag(1) {
		return nil, nil
	}
	return nil, dialect.Errorf(100069, "22P02", "Error parsing JSON: %.200s", err.Error())
}

func canonical(value *fastjson.Value) (string, error) {
	switch value.Type() {
	case fastjson.TypeObject:
		members, err := membersOf(value)
		return objectText(members), err
	case fastjson.TypeArray:
		items := make([]string, len(value.GetArray()))
		for i, item := range value.GetArray() {
			var err error
			if items[i], err = canonical(item); err != nil {
				return "", err
			}
		}
		return "[" + strings.Join(items, ",") + "]", nil
	case fastjson.TypeString:
		return quoteJSON(string(value.GetStringBytes())), nil
	case fastjson.TypeNumber:
		return canonicalNumber(value.String()), nil
	default:
		return value.String(), nil
	}
}

func membersOf(value *fastjson.Value) (members map[string]string, err error) {
	members = map[string]string{}
	value.GetObject().Visit(func(key []byte, member *fastjson.Value) {
		if _, repeated := members[string(key)]; repeated {
			err = fmt.Errorf("duplicate object attribute %q", key)
		}
		if err == nil {
			members[string(key)], err = canonical(member)
		}
	})
	return members, err
}

func objectText(members map[string]string) string {
	pairs := make([]string, 0, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		pairs = append(pairs, quoteJSON(key)+":"+members[key])
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

func quoteJSON(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return `"` + text + `"`
	}
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

// canonicalNumber keeps up to 38 digits exactly. More, or an exponent, make a
// double, as in Snowflake.
func canonicalNumber(text string) string {
	if !strings.ContainsAny(text, "eE") {
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		if len(whole)+len(fraction) <= 38 && len(fraction) <= 37 {
			return text
		}
	}
	return doubleText(text)
}

func doubleText(text string) string {
	number, _ := strconv.ParseFloat(text, 64)
	if formatted := strconv.FormatFloat(number, 'e', -1, 64); strings.Contains(formatted, "e") {
		return formatted
	}
	return quoteJSON(floatText(text)) // JSON has no infinity or NaN
}

// toVariant converts as TO_VARIANT does, given DuckDB's type and text.
func toVariant(a arguments) (any, error) {
	switch duck, text := a.text(0), a.text(1); {
	case duck == "JSON" || duck == "BOOLEAN":
		return text, nil
	case duck == "DOUBLE":
		return doubleText(text), nil
	case duck == "BLOB": // DuckDB escapes its bytes as Go does
		bytes, err := strconv.Unquote(`"` + text + `"`)
		return quoteJSON(dialect.Typed(sqltext.Binary, fmt.Sprintf("%X", bytes))), err
	case duck == "TIME":
		return quoteJSON(dialect.Typed(sqltext.Time, text)), nil
	case strings.HasPrefix(duck, "DECIMAL") || strings.Contains(duck, "INT"):
		return canonicalNumber(strings.Replace(strings.Replace("^"+text, "^.", "^0.", 1), "^-.", "^-0.", 1)[1:]), nil
	default:
		converted, err := toText(a)
		return quoteJSON(fmt.Sprint(converted)), err
	}
}

// variantText is a VARIANT cast to VARCHAR.
func variantText(text string) (any, error) {
	kind, exact := dialect.CutType(text)
	text = dialect.WithoutTypes(text)
	switch {
	case text == "null":
		return nil, nil
	case kind == "DOUBLE":
		return exact, nil
	case kind == sqltext.TimestampNTZ: // in the session's format, which drops digits
		return toText(arguments{"TIMESTAMP", exact})
	case kind == sqltext.TimestampLTZ:
		return toText(arguments{"TIMESTAMPTZ", exact})
	case text[0] == '"' && !strings.Contains(text, `\`):
		return text[1 : len(text)-1], nil
	case text[0] == '"':
		var unquoted string
		err := json.Unmarshal([]byte(text), &unquoted)
		return unquoted, err
	case typeOfVariant(text) == "DOUBLE":
		return floatText(text), nil
	default:
		return text, nil
	}
}

func variantType(a arguments) (any, error) { return typeOfVariant(a.text(0)), nil }

func typeOfVariant(text string) string {
	if kind, _ := dialect.CutType(text); kind != "" {
		return string(kind)
	}
	switch name := map[byte]string{'{': "OBJECT", '[': "ARRAY", '"': "VARCHAR", 't': "BOOLEAN", 'f': "BOOLEAN", 'n': "NULL_VALUE"}[text[0]]; {
	case name != "":
		return name
	case strings.Contains(text, "e"):
		return "DOUBLE"
	case strings.Contains(text, "."):
		return "DECIMAL"
	default:
		return "INTEGER"
	}
}

var parsers fastjson.ParserPool

// getMember takes a container and a key or index, both as JSON.
func getMember(a arguments) (any, error) {
	container, key := a.text(0), a.text(1)
	if byName := key[0] == '"'; byName != (container[0] == '{') {
		return nil, nil
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	value, err := parser.Parse(container)
	if err != nil {
		return nil, err
	}
	if member := value.Get(keyText(key)); member != nil {
		return canonical(member)
	}
	return nil, nil
}

func keyText(key string) string {
	text, _ := variantText(key)
	return fmt.Sprint(text)
}

// constructObject takes whether to keep NULL values, then keys and values.
func constructObject(a arguments) (any, error) {
	members := map[string]string{}
	for pair := range slices.Chunk(a[1:], 2) {
		switch {
		case len(pair) < 2:
			return nil, dialect.Errorf(939, "22023", "SQL compilation error: OBJECT_CONSTRUCT takes an even number of arguments")
		case pair[0] == nil || pair[1] == nil && !a.flag(0):
		case pair[1] == nil:
			members[keyText(pair.text(0))] = "null"
		default:
			members[keyText(pair.text(0))] = pair.text(1)
		}
	}
	return objectText(members), nil
}

// constructRecord takes sorted keys and DuckDB's types, each with semicolons between them, and then the values as text.
func constructRecord(a arguments) (any, error) {
	var object strings.Builder
	keys, types := a.text(0), a.text(1)
	for _, value := range a[2:] {
		var key, duck string
		key, keys, _ = strings.Cut(keys, ";")
		duck, types, _ = strings.Cut(types, ";")
		if value == nil {
			continue
		}
		converted, err := toVariant(arguments{duck, value})
		if err != nil {
			return nil, err
		}
		fmt.Fprint(&object, `,"`, key, `":`, converted)
	}
	return "{" + strings.TrimPrefix(object.String(), ",") + "}", nil
}

func editObject(text string, edit func(map[string]string) error) (any, error) {
	value, err := fastjson.Parse(text)
	if err != nil || value.Type() != fastjson.TypeObject {
		return nil, err
	}
	members, err := membersOf(value)
	if err == nil {
		err = edit(members)
	}
	return objectText(members), err
}

func insertMember(a arguments) (any, error) {
	return editObject(a.text(0), func(members map[string]string) error {
		if a[1] == nil {
			return nil
		}
		key := keyText(a.text(1))
		if _, exists := members[key]; exists && a.text(3) != "true" {
			return dialect.Errorf(100103, "22000", "Duplicate field key '%s'", key)
		}
		members[key] = a.text(2)
		if a[2] == nil {
			delete(members, key)
		}
		return nil
	})
}

func deleteMembers(a arguments) (any, error) {
	return editObject(a.text(0), func(members map[string]string) error {
		for i := 1; i < len(a); i++ {
			if a[i] != nil {
				delete(members, keyText(a.text(i)))
			}
		}
		return nil
	})
}
