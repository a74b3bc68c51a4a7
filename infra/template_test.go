package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"firn/infra/stack"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/google/go-cmp/cmp"
)

const settingsFile = "testdata/firn.yaml"

var assemblyDir string

func TestMain(m *testing.M) {
	var err error
	if assemblyDir, err = os.MkdirTemp("", "firn-assembly-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(assemblyDir)
	defer jsii.Close()
	os.Setenv("JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION", "true")
	m.Run()
}

// All tests share one synth, which builds no binary.
var synthesise = sync.OnceValue(func() error {
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &assemblyDir, Context: &map[string]any{
		"config": settingsFile, "aws:cdk:bundling-stacks": []string{},
	}})
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: new(true)}), nil)
	return synth(app, stack.FromSource())
})

func assembled(t *testing.T, name string) []byte {
	t.Helper()
	if err := synthesise(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(assemblyDir, name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// value is a part of a template.
type value struct{ raw any }

// at follows keys and indexes, as in "Properties.Tags.0.Key".
func (v value) at(path string) value {
	for step := range strings.SplitSeq(path, ".") {
		switch raw := v.raw.(type) {
		case map[string]any:
			v = value{raw[step]}
		case []any:
			var i int
			if _, err := fmt.Sscan(step, &i); err != nil || i >= len(raw) {
				return value{}
			}
			v = value{raw[i]}
		default:
			return value{}
		}
	}
	return v
}

// items takes one value as a list of one, as IAM does.
func (v value) items() (items []value) {
	list, isList := v.raw.([]any)
	if !isList && v.raw != nil {
		return []value{v}
	}
	for _, item := range list {
		items = append(items, value{item})
	}
	return items
}

func (v value) strings() (texts []string) {
	for _, item := range v.items() {
		texts = append(texts, item.String())
	}
	return texts
}

func (v value) String() string {
	if text, ok := v.raw.(string); ok {
		return text
	}
	text, _ := json.Marshal(v.raw)
	return string(text)
}

// want compares the values at some paths with their text or JSON.
func (v value) want(t *testing.T, wanted map[string]string) {
	t.Helper()
	got := map[string]string{}
	for path := range wanted {
		got[path] = v.at(path).String()
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type template map[string]value

func templateOf(t *testing.T, env string) template {
	t.Helper()
	return parseTemplate(t, assembled(t, "firn-"+env+".template.json"))
}

func parseTemplate(t *testing.T, text []byte) template {
	t.Helper()
	var parsed struct{ Resources map[string]any }
	if err := json.Unmarshal(text, &parsed); err != nil {
		t.Fatal(err)
	}
	resources := template{}
	for id, raw := range parsed.Resources {
		resources[id] = value{raw}
	}
	return resources
}

// all returns the resources of a type, and fails unless there are that many.
func (tp template) all(t *testing.T, kind string, count int) (resources []value) {
	t.Helper()
	for _, r := range tp {
		if r.at("Type").String() == "AWS::"+kind {
			resources = append(resources, r)
		}
	}
	if len(resources) != count {
		t.Fatalf("%d resources are %s, want %d", len(resources), kind, count)
	}
	return resources
}

// named returns the properties of the resource that has one with that value.
func (tp template) named(t *testing.T, property, name string) value {
	t.Helper()
	for _, r := range tp {
		if r.at("Properties."+property).String() == name {
			return r.at("Properties")
		}
	}
	t.Fatalf("no resource has %s = %s", property, name)
	return value{}
}
