// Package catalogue lists the views of SNOWFLAKE.ACCOUNT_USAGE that firn archives
// by default. Whoever reads a firn.yaml hands Views to config, which lays the
// settings over them.
package catalogue

import (
	"bytes"
	_ "embed"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"firn/shared/config"
	"firn/shared/sqltext"
)

//go:embed views.yaml
var text []byte

type file struct {
	Core, Nightly, Weekly []entry
	Retired               []sqltext.Ident
}

type entry struct {
	Name, Role, Time, Witness, Follows sqltext.Ident
	Kind                               config.ViewKind
	Key, Changing                      []sqltext.Ident
	Latency, Window, Retention         config.Duration
	Enterprise                         bool
}

var read = sync.OnceValue(func() (f file) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&f); err != nil {
		panic("catalogue: " + err.Error()) // the file is compiled in, so every test would fail
	}
	return f
})

// Views returns the whole catalogue.
func Views() (views []config.View) {
	for _, e := range read().Core {
		views = append(views, e.view(config.Catalogued{Core: true}))
	}
	for _, e := range read().Nightly {
		views = append(views, e.view(config.Catalogued{}))
	}
	for turn, e := range read().Weekly {
		views = append(views, e.view(config.Catalogued{Weekly: true, Turn: turn}))
	}
	return views
}

// Knows reports whether a view is in the catalogue, or was left out on purpose.
func Knows(name sqltext.Ident) bool {
	f := read()
	named := func(e entry) bool { return e.Name == name }
	return slices.ContainsFunc(slices.Concat(f.Core, f.Nightly, f.Weekly), named) || slices.Contains(f.Retired, name)
}

func (e entry) view(c config.Catalogued) config.View {
	c.Documented = true
	c.Latency = e.Latency.Duration
	c.Enterprise = e.Enterprise
	c.Witness = e.Witness
	c.Follows = e.Follows
	return config.View{
		Name: e.Name, Kind: e.Kind, Time: e.Time, Key: e.Key, Changing: e.Changing,
		Window: e.Window, Retention: e.Retention, Role: e.Role, Catalogued: c,
	}
}
