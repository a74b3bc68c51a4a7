// Package config reads firn.yaml: its types, defaults, environments and rules.
// The command, the CDK app and the Lambdas all read it through this package.
//
// A field's yaml tag names its key, and its jsonschema tag may hold "required",
// "default=…" and any number of "enum=…". Reading and the JSON Schema both follow
// those tags, and the field's comment is what an editor shows.
package config

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Local is the environment that runs in the sandbox. It needs no entry.
const Local = "local"

// Settings is the top level of firn.yaml, and what an environment can override.
type Settings struct {
	// Where the functions are deployed.
	AWS AWS `yaml:"aws"`
	// The account to look after, and where firn keeps its tables in it.
	Snowflake Snowflake `yaml:"snowflake"`
	// Stages files on Google Cloud Storage, in place of S3.
	Google *Google `yaml:"google"`
	// Which ACCOUNT_USAGE views to archive, and when.
	Archive Archive `yaml:"archive"`
	// The sealed copy of the archive, in S3.
	Evidence Evidence `yaml:"evidence"`
	// What to alert on among newly archived rows.
	Watch []Watch `yaml:"watch"`
	// Data-quality rules, by table.
	Checks []Check `yaml:"checks"`
	// What the checks share.
	Quality Quality `yaml:"quality"`
	// Which dropped files go to which tables.
	Loads []Load `yaml:"loads"`
	// Where alerts go.
	Alerts Alerts `yaml:"alerts"`
}

// Env is one environment, with its overrides and all defaults applied.
type Env struct {
	Name string
	Settings

	source *node
	// scratch, in a trial, stands in for each of firn's schemas.
	scratch sqltext.Ident
}

// File is a firn.yaml in which every environment is valid.
type File struct {
	Path string
	// Envs holds local, then the other environments by name.
	Envs []*Env
}

// Read reads a file. If it breaks any rule, the error is a Mistakes with them all.
// The catalogue holds the views that are archived by default; see package catalogue.
func Read(path string, catalogue []View) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(path, text, catalogue)
}

// Environment names become part of bucket names.
var envName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,15}$`)

// Parse is Read for text in hand. The path is only for messages.
func Parse(path string, text []byte, catalogue []View) (*File, error) {
	found := &report{file: path}
	root := parseTree(text, found)
	if root == nil {
		return nil, found.err()
	}
	base, environments := root.without("environments"), root.field("environments")
	overrides := map[string]*node{}
	switch {
	case environments.isNull():
	case environments.kind != mapping:
		found.add(environments.position, "must be a map from each environment's name to its settings")
	default:
		for _, entry := range environments.children {
			overrides[entry.key] = entry
			if !envName.MatchString(entry.key) {
				found.add(entry.position, "an environment's name is up to 16 lower-case letters, digits and hyphens, starting with a letter")
			}
		}
	}

	file := &File{Path: path, Envs: []*Env{resolve(Local, base, overrides[Local], catalogue, found)}}
	if overrides[Local] != nil {
		// What every environment overrides must still be well formed.
		decodeSettings(base, found)
	}
	delete(overrides, Local)
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		file.Envs = append(file.Envs, resolve(name, base, overrides[name], catalogue, found))
	}
	file.checkClashes(found)
	file.resolvePeers()
	if err := found.err(); err != nil {
		return nil, err
	}
	return file, nil
}

// resolver fills in the defaults of an environment's settings, and reports the rules that they break.
type resolver struct{ *Env }

func resolve(name string, base, override *node, catalogue []View, found *report) *Env {
	source := merge(base, override)
	env := &Env{Name: name, Settings: decodeSettings(source, found), source: source}
	at := env.place(found)
	r := resolver{env}
	r.resolveAWS(at.key("aws"))
	r.resolveSnowflake(at.key("snowflake"))
	r.resolveGoogle(at.key("google"))
	r.resolveArchive(at.key("archive"), catalogue)
	r.resolveEvidence(at.key("evidence"))
	r.resolveWatch(at.key("watch"))
	env.Archive.readOnEveryRun(env.Watch)
	r.resolveChecks(at)
	r.resolveLoads(at.key("loads"))
	r.resolveAlerts(at.key("alerts"))
	return env
}

func (e *Env) place(found *report) place {
	return place{node: e.source, position: e.source.position, found: found}
}

// Env finds an environment by name.
func (f *File) Env(name string) (*Env, error) {
	var names []string
	for _, env := range f.Envs {
		if env.Name == name {
			return env, nil
		}
		names = append(names, env.Name)
	}
	return nil, fmt.Errorf("%s has no environment %q: add it under environments, or use one of %s",
		f.Path, name, strings.Join(names, ", "))
}
