package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// maxNodes stops aliases of aliases from filling the memory.
const maxNodes = 1_000_000

const (
	null     yaml.Kind = 0
	scalar             = yaml.ScalarNode
	sequence           = yaml.SequenceNode
	mapping            = yaml.MappingNode
)

// node is a YAML value with its aliases expanded. It remembers where it was
// written, so a mistake is still found there after environments are merged.
type node struct {
	position
	kind     yaml.Kind
	key      string // in its parent, if that is a mapping
	text     string
	children []*node
}

func (n *node) isNull() bool { return n == nil || n.kind == null }

func (n *node) field(key string) *node {
	if n != nil && n.kind == mapping {
		for _, child := range n.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

func (n *node) without(key string) *node {
	rest := *n
	rest.children = slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return child.key == key })
	return &rest
}

// merge lays override on base: maps merge, and everything else replaces. A key
// with no value overrides nothing.
func merge(base, override *node) *node {
	switch {
	case override == nil || override.isNull() && base == nil:
		return base
	case base.isNull() || base.kind != mapping && !override.isNull():
		return override
	case override.isNull():
		kept := *base
		kept.position = override.position
		return &kept
	case override.kind != mapping:
		return override
	}
	merged := *override
	merged.children = nil
	for _, child := range base.children {
		merged.children = append(merged.children, merge(child, override.field(child.key)))
	}
	for _, child := range override.children {
		if base.field(child.key) == nil {
			merged.children = append(merged.children, child)
		}
	}
	return &merged
}

func (n *node) yaml() *yaml.Node {
	text := func(value string) *yaml.Node {
		return &yaml.Node{Kind: scalar, Value: value, Style: yaml.DoubleQuotedStyle}
	}
	switch n.kind {
	case null:
		return &yaml.Node{Kind: scalar, Tag: "!!null", Value: "null"}
	case scalar:
		return text(n.text)
	}
	out := &yaml.Node{Kind: n.kind}
	for _, child := range n.children {
		if n.kind == mapping {
			out.Content = append(out.Content, text(child.key))
		}
		out.Content = append(out.Content, child.yaml())
	}
	return out
}

// parseTree returns the file's top-level map, or nil if it has none.
func parseTree(text []byte, found *report) *node {
	root := &node{kind: mapping, position: position{line: 1}}
	decoder := yaml.NewDecoder(bytes.NewReader(plainSpaces(text)))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			reportSyntax(err, text, found)
			return nil
		}
		builder := treeBuilder{found: found}
		next := builder.build(document.Content[0], position{line: document.Content[0].Line}, 0)
		switch {
		case builder.nodes > maxNodes:
			found.add(next.position, "aliases refer to themselves, or expand to over a million values")
		case next.isNull():
			continue
		case seen:
			found.add(next.position, "a second YAML document starts here: remove the --- line above it")
		case next.kind != mapping:
			found.add(next.position, "the file must be a map of sections, such as archive:, checks: and loads:")
		default:
			root, seen = next, true
			continue
		}
		return nil
	}
}

type treeBuilder struct {
	found *report
	nodes int
}

func (b *treeBuilder) build(source *yaml.Node, at position, depth int) *node {
	b.nodes++
	if depth > 100 {
		b.nodes += maxNodes
	}
	n := &node{position: at, kind: source.Kind, text: source.Value}
	switch {
	case b.nodes > maxNodes || source.ShortTag() == "!!null":
		n.kind = null
	case source.Kind == yaml.AliasNode:
		return b.build(source.Alias, at, depth+1)
	case source.Kind == sequence:
		for i, item := range source.Content {
			n.children = append(n.children, b.build(item, position{item.Line, at.index(i).path}, depth+1))
		}
	case source.Kind == mapping:
		b.buildFields(n, source, depth)
	}
	return n
}

func (b *treeBuilder) buildFields(n *node, source *yaml.Node, depth int) {
	var inherited []*node
	for pair := range slices.Chunk(source.Content, 2) {
		key, value := pair[0], pair[1]
		if key.ShortTag() == "!!merge" {
			parents := []*yaml.Node{value}
			if value.Kind == sequence {
				parents = value.Content
			}
			for _, parent := range parents {
				inherited = append(inherited, b.build(parent, n.position, depth+1).children...)
			}
			continue
		}
		child := b.build(value, position{key.Line, n.child(key.Value).path}, depth+1)
		child.key = key.Value
		if first := n.field(child.key); first != nil {
			b.found.add(child.position, fmt.Sprintf("is already set on line %d: keep one of the two", first.line))
			continue
		}
		n.children = append(n.children, child)
	}
	for _, child := range inherited {
		if n.field(child.key) == nil {
			n.children = append(n.children, child)
		}
	}
}

var (
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

	// syntaxTraps are lines that look right to a person and mean something else in YAML.
	syntaxTraps = []struct {
		pattern *regexp.Regexp
		rule    string
	}{
		{regexp.MustCompile(`^ *\t\s*[^#\s]`), "YAML is indented with spaces: replace the tab"},
		{regexp.MustCompile(`^[^#'"]*:\s+\*[/ ]`), "a value that starts with * must be in quotes"},
		{regexp.MustCompile(`^[^#'"]*:\s+\{\{`), "a value that starts with {{ must be in quotes"},
		{regexp.MustCompile("^```"), "this line is Markdown, copied with the YAML: remove it"},
	}
)

// plainSpaces undoes what pasting from a web page does to the spaces before a line's value. To YAML a no-break space is a letter.
func plainSpaces(text []byte) []byte {
	noBreak := []byte("\u00a0")
	if !bytes.Contains(text, noBreak) || !utf8.Valid(text) {
		return text
	}
	return regexp.MustCompile(`(?m)^[ \x{a0}-]*([\w.-]+:[ \x{a0}]*)?`).ReplaceAllFunc(text, func(start []byte) []byte {
		return bytes.ReplaceAll(start, noBreak, []byte(" "))
	})
}

func reportSyntax(err error, text []byte, found *report) {
	at, rule := position{line: 1}, err.Error()
	if match := syntaxError.FindStringSubmatch(rule); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.line, rule = max(line, 1), match[2]
	}
	if strings.Contains(rule, "UTF-8") {
		rule += ": save the file as UTF-8"
	}
	found.add(at, "not valid YAML: "+rule)
	for i, line := range strings.Split(string(text), "\n") {
		for _, trap := range syntaxTraps {
			if trap.pattern.MatchString(line) {
				found.add(position{line: i + 1}, trap.rule)
			}
		}
	}
}
