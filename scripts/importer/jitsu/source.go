package jitsu

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// setting is a value of Jitsu's file. It remembers whether it was dealt with, so that none is passed over in silence.
// One that the file lacks, or leaves empty, has no node.
type setting struct {
	path, key string
	node      *yaml.Node
	children  []*setting // of a map or list, once it is opened
	done      bool
}

// quotedText matches where a YAML error quotes the file. That may be a password that lacks its quotes.
var quotedText = regexp.MustCompile("anchor '.*'|`.*`")

func parse(text []byte) (*setting, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8 or UTF-16 text: save it as UTF-8")
	}
	var document yaml.Node
	var value any
	root := &document
	err = yaml.Unmarshal(text, root)
	switch {
	case err == nil && len(document.Content) == 0:
		return nil, errors.New("it is empty")
	case err == nil:
		root = document.Content[0]
		err = document.Decode(&value) // this finds repeated keys and endless aliases
	case json.Unmarshal(text, &value) == nil: // YAML lacks some of JSON's escapes
		err = root.Encode(value)
	}
	if err != nil && strings.Contains(err.Error(), "invalid map key") {
		return nil, errors.New("it is not valid YAML: put quotes around a value that starts with {{")
	}
	if err != nil {
		reason := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "").Replace(err.Error())
		return nil, fmt.Errorf("it is not valid YAML or JSON: %s", quotedText.ReplaceAllString(reason, "value"))
	}
	return &setting{node: root}, nil
}

func (s *setting) given() bool { return s.node != nil }

func (s *setting) is(kind yaml.Kind) bool { return s.given() && s.node.Kind == kind }

// raw is a scalar as it is written.
func (s *setting) raw() string {
	if !s.given() {
		return ""
	}
	return strings.TrimSpace(s.node.Value)
}

func (s *setting) says(word string) bool { return strings.EqualFold(s.raw(), word) }

// printable is as much of a key as is safe to show: in {password:secret}, all of it is the key.
var printable = regexp.MustCompile(`^[^:=]*`)

// open returns a list's items or a map's values, in the file's order.
func (s *setting) open() []*setting {
	if s.children != nil || s.is(yaml.ScalarNode) {
		return s.children
	}
	s.children = []*setting{}
	add := func(path, key string, node *yaml.Node) {
		node = cmp.Or(node.Alias, node)
		if node.ShortTag() != "!!null" && (node.Value != "" || len(node.Content) > 0) {
			s.children = append(s.children, &setting{path: strings.TrimPrefix(path, "."), key: key, node: node})
		}
	}
	var fields map[string]yaml.Node
	if s.is(yaml.SequenceNode) {
		for i, item := range s.node.Content {
			add(fmt.Sprintf("%s[%d]", s.path, i), "", item)
		}
	} else if s.is(yaml.MappingNode) && s.node.Decode(&fields) == nil {
		for _, key := range slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
			return cmp.Or(fields[a].Line-fields[b].Line, fields[a].Column-fields[b].Column, strings.Compare(a, b))
		}) {
			add(s.path+"."+printable.FindString(key), key, new(fields[key]))
		}
	}
	return s.children
}

// get ignores case, as Jitsu does.
func (s *setting) get(key string) *setting {
	for _, child := range s.open() {
		if strings.EqualFold(child.key, key) {
			return child
		}
	}
	return &setting{path: strings.TrimPrefix(s.path+"."+key, "."), key: key}
}

// or returns other if s is not given.
func (s *setting) or(other *setting) *setting {
	if s.given() || !other.given() {
		return s
	}
	return other
}

// items returns a list's items. A single value counts as a list of one.
func (s *setting) items() []*setting {
	if s.is(yaml.ScalarNode) {
		return []*setting{s}
	}
	return s.open()
}

// rest returns what has not been dealt with.
func (s *setting) rest() (left []*setting) {
	if s.done {
		return nil
	}
	if s.children == nil {
		return []*setting{s}
	}
	for _, child := range s.children {
		left = append(left, child.rest()...)
	}
	return left
}

var placeholder = regexp.MustCompile(`\$\{(env\.[^}]*)\}`)

// expand fills in ${env.NAME} and ${env.NAME|default}, as Jitsu does when it starts.
func expand(text string, getenv func(string) string) (_ string, err error) {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		choices := strings.Split(match[2:len(match)-1], "|")
		for _, choice := range choices {
			name, isVariable := strings.CutPrefix(choice, "env.")
			if !isVariable {
				return choice
			}
			if value := getenv(name); value != "" {
				return value
			}
		}
		err = fmt.Errorf("the variable %s is not set: set it and import again", strings.TrimPrefix(choices[0], "env."))
		return ""
	}), err
}
