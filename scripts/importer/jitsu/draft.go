package jitsu

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

// draft is the firn.yaml being written, with its keys in the order that people expect.
type draft struct {
	AWS struct {
		Region string `yaml:"region,omitempty"`
	} `yaml:"aws,omitempty"`
	Snowflake struct {
		Account    string            `yaml:"account,omitempty"`
		Port       int               `yaml:"port,omitempty"`
		DB         string            `yaml:"db,omitempty"`
		Schema     string            `yaml:"schema,omitempty"`
		Username   string            `yaml:"username,omitempty"`
		Warehouse  string            `yaml:"warehouse,omitempty"`
		Stage      string            `yaml:"stage,omitempty"`
		Parameters map[string]string `yaml:"parameters,omitempty"`
	} `yaml:"snowflake,omitempty"`
	Google google  `yaml:"google,omitempty"`
	Loads  []*load `yaml:"loads,omitempty"`
}

type google struct {
	Bucket    string `yaml:"gcs_bucket"`
	KeySecret string `yaml:"key_secret"`
}

type load struct {
	Name       string            `yaml:"name"`
	Table      string            `yaml:"table"`
	Mode       string            `yaml:"mode,omitempty"`
	Naming     string            `yaml:"naming"`
	Key        any               `yaml:"key,omitempty"` // a field, or a list
	MaxColumns int               `yaml:"max_columns,omitempty"`
	Columns    map[string]string `yaml:"columns,omitempty"`
	Drop       []string          `yaml:"drop,omitempty"`
}

func (d *draft) String() string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(d) // it holds only text and numbers
	return text.String()
}

// repeatedValue matches the bad value that a mistake's text may start with. It may be a secret in the wrong place.
var repeatedValue = regexp.MustCompile(`^"(\\.|[^"\\])*"`)

// check holds the draft to the rules of firn validate.
func (d *draft) check() error {
	_, err := config.Parse("firn.yaml", []byte(d.String()), catalogue.Views())
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		return errors.New("as " + mistakes[0].Key + ", " + repeatedValue.ReplaceAllString(mistakes[0].Rule, "it"))
	}
	return err
}

// set changes a part of the draft, unless that would make it invalid.
func set[T any](d *draft, part *T, value T) error {
	before := *part
	*part = value
	err := d.check()
	if err != nil {
		*part = before
	}
	return err
}
