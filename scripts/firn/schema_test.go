package main

import (
	"bytes"
	"encoding"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	generator "github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

var update = flag.Bool("update", false, "rewrite firn.schema.json")

// generateSchema lives in a test so that the command links no generator.
func generateSchema(t *testing.T) []byte {
	t.Helper()
	shorthands := map[string]bool{}
	reflector := &generator.Reflector{FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, ExpandedStruct: true, Anonymous: true}
	reflector.Mapper = func(goType reflect.Type) *generator.Schema {
		if reflect.PointerTo(goType).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			return &generator.Schema{Type: "string"}
		}
		shorthands[goType.Name()] = config.HasShorthand(goType)
		return nil
	}
	if err := reflector.AddGoComments("firn/scripts/firn", "../../shared/config"); err != nil {
		t.Fatal(err)
	}
	root := reflector.Reflect(config.Settings{})
	for name, definition := range root.Definitions {
		loosen(definition, shorthands[name])
	}
	loosen(root, false)

	environment := *root
	environment.Version, environment.Definitions, environment.Description = "", nil, ""
	environment.Properties = generator.NewProperties()
	for pair := root.Properties.Oldest(); pair != nil; pair = pair.Next() {
		environment.Properties.Set(pair.Key, pair.Value)
	}
	root.Title, root.Description = "firn.yaml", ""
	root.Properties.Set("environments", &generator.Schema{
		Description:          "Overrides for each environment: maps merge, and lists replace.",
		AdditionalProperties: &environment,
	})
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(text, '\n')
}

// loosen lets a struct's schema accept what the reader does: any scalar for
// text, one value for a list, nothing for a section, and its shorthand.
func loosen(s *generator.Schema, shorthand bool) {
	accept := func(s *generator.Schema, types ...string) { s.Type, s.Extras = "", map[string]any{"type": types} }
	switch s.Type {
	case "string":
		accept(s, "string", "number", "boolean", "null")
	case "array":
		accept(s, "array", "string", "null")
		loosen(s.Items, false)
	case "object":
		if accept(s, "object", "null"); shorthand {
			accept(s, "object", "null", "string", "boolean")
		}
		if s.AdditionalProperties != nil {
			loosen(s.AdditionalProperties, false)
		}
		if s.Properties != nil {
			for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
				loosen(pair.Value, false)
			}
		}
	}
}

func TestSchemaIsUpToDate(t *testing.T) {
	generated := generateSchema(t)
	if *update {
		if err := os.WriteFile("firn.schema.json", generated, 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(generated) != schema {
		t.Fatal("firn.schema.json is behind the types of shared/config: run make generate")
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	document, err := validator.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := validator.NewCompiler()
	if err := compiler.AddResource("firn.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("firn.schema.json")
	sample, err := os.ReadFile("../../firn.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		string(sample): true,
		"archive: {views: [LOGIN_HISTORY, {name: QUERY_HISTORY}]}":                                       true,
		"checks: [{table: A.B.C, rules: [{metric: ROW_COUNT, anomaly: true}]}]":                          true,
		"snowflake: {auth: workload_identity, parameters: {WEEK_START: 1}}\nenvironments: {local: null}": true,
		"archive: {view: [LOGIN_HISTORY]}":                                                               false,
		"loads: [{table: EVENTS}]":                                                                       false,
		"environments: {local: {snowflake: {auth: {method: magic}}}}":                                    false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		asJSON, _ := json.Marshal(value)
		instance, _ := validator.UnmarshalJSON(bytes.NewReader(asJSON))
		_, readErr := config.Parse("firn.yaml", []byte(text), catalogue.Views())
		if schemaErr := compiled.Validate(instance); (schemaErr == nil) != valid || (readErr == nil) != valid {
			t.Errorf("%s\nshould be valid: %t\nschema: %v\nreader: %v", text, valid, schemaErr, readErr)
		}
	}
}
