package config

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// shorthand is a struct that may be written as a single value, which then
// stands for the key that the method names.
type shorthand interface{ shorthandKey() string }

// HasShorthand reports whether one of this package's types may be written as a
// single value, for the JSON Schema to allow it.
func HasShorthand(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[shorthand]())
}

// decodeSettings differs from yaml.Unmarshal in that it goes on past a mistake,
// knows each value's full key, and fills in defaults.
func decodeSettings(source *node, found *report) Settings {
	var settings Settings
	place{node: source, position: source.position, found: found}.decode(reflect.ValueOf(&settings).Elem(), nil)
	return settings
}

func (p place) decode(target reflect.Value, choices []string) {
	_, isText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case target.Kind() == reflect.Struct && !isText:
		p.decodeStruct(target)
	case !p.given():
	case isText:
		p.decodeScalar(target, choices)
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		p.decode(target.Elem(), choices)
	case target.Kind() == reflect.Slice:
		p.decodeList(target, choices)
	case target.Kind() == reflect.Map:
		p.decodeMap(target, choices)
	default:
		p.decodeScalar(target, choices)
	}
}

func (p place) decodeStruct(target reflect.Value) {
	if short, ok := target.Addr().Interface().(shorthand); ok && p.given() && p.node.kind == scalar {
		value := *p.node
		value.key = short.shorthandKey()
		p.node = &node{position: p.position, kind: mapping, children: []*node{&value}}
	}
	fields := keyedFields(target.Type())
	var keys []string
	for _, field := range fields {
		keys = append(keys, field.key)
	}
	if p.given() && p.node.kind != mapping {
		p.unreadable("must be a map, with keys among %s", strings.Join(keys, ", "))
		p.node = nil
	}
	if p.given() {
		p.rejectUnknown(keys)
	}
	for _, field := range fields {
		at := p.key(field.key)
		if field.required && !at.given() {
			at.unreadable("is required")
		}
		at.decode(target.FieldByIndex(field.index), field.choices)
		// An unreadable value takes the default too, so that what depends on it is not blamed.
		if field.fallback != "" && (!at.given() || slices.Contains(p.found.unread, at.path)) {
			at.node = &node{kind: scalar, text: field.fallback}
			at.decode(target.FieldByIndex(field.index), field.choices)
		}
	}
}

func (p place) rejectUnknown(keys []string) {
	if p.path == "" {
		keys = append(slices.Clone(keys), "environments")
	}
	for _, child := range p.node.children {
		if slices.Contains(keys, child.key) {
			continue
		}
		p.key(child.key).mistake("unknown key; %s", suggest(child.key, keys))
		if meant, ok := Nearest(child.key, keys); ok && !p.key(meant).given() {
			p.found.unread = append(p.found.unread, p.child(meant).path)
		}
	}
}

func (p place) decodeList(target reflect.Value, choices []string) {
	if p.node.kind == mapping {
		p.unreadable("must be a list: start each item with a hyphen")
		return
	}
	length := len(p.node.children)
	if p.node.kind == scalar {
		length = 1
	}
	target.Set(reflect.MakeSlice(target.Type(), length, length))
	for i := range length {
		if !p.item(i).given() {
			p.item(i).unreadable("is empty: fill it in or remove its hyphen")
		}
		p.item(i).decode(target.Index(i), choices)
	}
}

func (p place) decodeMap(target reflect.Value, choices []string) {
	if p.node.kind != mapping {
		p.unreadable("must be a map of name: value")
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, child := range p.node.children {
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		p.step(&node{position: child.position, kind: scalar, text: child.key}, position{}).decode(key, nil)
		if child.isNull() {
			p.key(child.key).unreadable("has no value")
		}
		p.key(child.key).decode(value, choices)
		target.SetMapIndex(key, value)
	}
}

func (p place) decodeScalar(target reflect.Value, choices []string) {
	if p.node.kind != scalar {
		p.unreadable("must be a single value; put it in quotes if it starts with { or [")
		return
	}
	text := p.node.text
	if len(choices) > 0 {
		chosen := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if chosen < 0 {
			p.unreadable("%q is not allowed; %s", text, suggest(text, choices))
			return
		}
		text = choices[chosen]
	}
	if reader, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := reader.UnmarshalText([]byte(text)); err != nil {
			p.unreadable("%v", err)
		}
		return
	}
	switch {
	case target.Kind() == reflect.Bool:
		value, ok := booleans[strings.ToLower(text)]
		target.SetBool(value)
		if !ok {
			p.unreadable("%q is not true or false", text)
		}
	case target.CanInt():
		value, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		target.SetInt(value)
		if err != nil {
			p.unreadable("%q is not a whole number", text)
		}
	case target.CanFloat():
		value, err := strconv.ParseFloat(text, 64)
		target.SetFloat(value)
		if err != nil {
			p.unreadable("%q is not a number", text)
		}
	default:
		target.SetString(text)
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// keyedField is a struct field that has a key in the file.
type keyedField struct {
	index    []int
	key      string
	required bool
	fallback string
	choices  []string
}

func keyedFields(structType reflect.Type) []keyedField {
	var fields []keyedField
	for _, field := range reflect.VisibleFields(structType) {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		keyed := keyedField{index: field.Index, key: key}
		for option := range strings.SplitSeq(field.Tag.Get("jsonschema"), ",") {
			switch name, value, _ := strings.Cut(option, "="); name {
			case "required":
				keyed.required = true
			case "default":
				keyed.fallback = value
			case "enum":
				keyed.choices = append(keyed.choices, value)
			}
		}
		fields = append(fields, keyed)
	}
	return fields
}
