package lineage_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// specificationVariable names a copy of OpenLineage's published schemas, laid out as
// under openlineage.io/spec/. No package carries them, so they are not always at hand.
const specificationVariable = "FIRN_OPENLINEAGE_SPEC"

// eventRules is what OpenLineage 2-0-2 requires of the parts of an event that firn writes.
const eventRules = `{
  "required": ["eventTime", "producer", "schemaURL", "run", "job"],
  "properties": {
    "eventTime": {"type": "string", "format": "date-time"}, "eventType": {"const": "COMPLETE"},
    "producer": {"$ref": "#/$defs/uri"}, "schemaURL": {"$ref": "#/$defs/uri"},
    "run": {"required": ["runId"], "properties": {"runId": {"type": "string", "format": "uuid"}}},
    "job": {"$ref": "#/$defs/named"}, "inputs": {"$ref": "#/$defs/list"}, "outputs": {"$ref": "#/$defs/list"}
  },
  "$defs": {
    "uri": {"type": "string", "format": "uri"},
    "list": {"type": "array", "items": {"$ref": "#/$defs/named"}},
    "named": {"type": "object", "required": ["namespace", "name"], "properties": {
      "namespace": {"type": "string"}, "name": {"type": "string"},
      "facets": {"type": "object", "additionalProperties": false, "properties": {"columnLineage": {"$ref": "#/$defs/columns"}}}
    }},
    "columns": {"required": ["_producer", "_schemaURL", "fields"], "properties": {
      "_producer": {"$ref": "#/$defs/uri"}, "_schemaURL": {"$ref": "#/$defs/uri"},
      "fields": {"type": "object", "additionalProperties": {"required": ["inputFields"], "properties": {
        "inputFields": {"$ref": "#/$defs/list", "items": {"required": ["field"]}}
      }}}
    }}
  }
}`

// validateEvents holds the OpenLineage events of some answers to eventRules and,
// where they are at hand, to the schemas that the events name.
func validateEvents(t *testing.T, a tracing, questions ...string) {
	t.Helper()
	published := publishedSchemas(os.Getenv(specificationVariable))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(published)
	rules, err := jsonschema.UnmarshalJSON(strings.NewReader(eventRules))
	a.Must(err)
	a.Must(compiler.AddResource("rules.json", rules))
	validate := func(value any, url any) {
		t.Helper()
		schema, err := compiler.Compile(url.(string))
		a.Must(err)
		if err := schema.Validate(value); err != nil {
			t.Error(err)
		}
		if schema.Validate(map[string]any{}) == nil {
			t.Errorf("%s accepts anything", url)
		}
	}
	for _, question := range questions {
		text, err := json.Marshal(a.ask(question).Events("org-account", a.Now()))
		a.Must(err)
		decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		a.Must(err)
		events, _ := decoded.([]any)
		if len(events) == 0 {
			t.Errorf("%s has no events", question)
		}
		for _, item := range events {
			event := item.(map[string]any)
			if validate(event, "rules.json"); published == "" {
				continue
			}
			validate(event, event["schemaURL"])
			facets, _ := event["outputs"].([]any)[0].(map[string]any)["facets"].(map[string]any)
			for _, facet := range facets {
				validate(facet, facet.(map[string]any)["_schemaURL"])
			}
		}
	}
}

// publishedSchemas is a folder that stands for openlineage.io/spec, so that nothing is fetched.
type publishedSchemas string

func (dir publishedSchemas) Load(url string) (any, error) {
	text, err := os.ReadFile(strings.Replace(url, "https://openlineage.io/spec", string(dir), 1))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}
