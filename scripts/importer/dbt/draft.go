package dbt

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// draft is the firn.yaml being written, with its keys in the order that people expect.
type draft struct {
	Checks []*check `yaml:"checks"`
}

type check struct {
	Table sqltext.Name `yaml:"table"`
	Owner string       `yaml:"owner,omitempty"`
	Rules []rule       `yaml:"rules"`
}

// merge adds rules for the same table. They keep their owner, since a source and a model may be one table.
func (c *check) merge(other check) {
	for _, r := range other.Rules {
		if other.Owner != c.Owner {
			r.Owner = cmp.Or(r.Owner, other.Owner)
		}
		c.Rules = append(c.Rules, r)
	}
}

type rule struct {
	Metric     sqltext.Ident   `yaml:"metric"`
	Column     sqltext.Ident   `yaml:"column,omitempty"`
	Columns    []sqltext.Ident `yaml:"columns,omitempty"`
	Accept     string          `yaml:"accept,omitempty"`
	References *reference      `yaml:"references,omitempty"`
	SQL        string          `yaml:"sql,omitempty"`
	Where      string          `yaml:"where,omitempty"`
	Expect     string          `yaml:"expect"`
	Severity   string          `yaml:"severity,omitempty"`
	Owner      string          `yaml:"owner,omitempty"`
}

type reference struct {
	Table  sqltext.Name  `yaml:"table"`
	Column sqltext.Ident `yaml:"column,omitempty"`
}

// MarshalYAML puts a rule on one line, unless it has SQL of its own.
func (r rule) MarshalYAML() (any, error) {
	type fields rule
	var n yaml.Node
	err := n.Encode(fields(r))
	if r.SQL == "" {
		n.Style = yaml.FlowStyle
	}
	return &n, err
}

func (d draft) String() string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(d) // it holds only text
	return text.String()
}

// validate holds the draft to the rules of firn validate.
func (d draft) validate() error {
	_, err := config.Parse("firn.yaml", []byte(d.String()), catalogue.Views())
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		key := mistakes[0].Key
		return errors.New("its " + key[strings.LastIndex(key, ".")+1:] + " " + mistakes[0].Rule)
	}
	return err
}

// clean drops the comments from a user's SQL, which would swallow whatever is written after it, and refuses SQL whose
// brackets or quotes would reach out into that.
func clean(what, text string) (string, error) {
	var sql config.SQL
	if err := sql.UnmarshalText([]byte(text)); err != nil {
		return "", errors.New("its " + what + " " + err.Error())
	}
	return string(sql), nil
}

func and(a, b string) string { return string(config.SQL(a).And(config.SQL(b))) }
