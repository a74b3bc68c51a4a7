//go:build outside

package main

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"firn/shared/config"
	"firn/shared/store"
)

const maxBootstrap = 30_000_000

// This follows docs/start.md.
func TestOutsideDeployFromTheArchive(t *testing.T) {
	t.Parallel()
	account := startMoto(t)
	u := newUser(t, account.endpoint)
	u.run("! command -v go")
	u.run("firn init")
	starter := regexp.MustCompile(`(?m)^# ([a-z ])`).ReplaceAll(readFile(t, u.dir, "firn.yaml"), []byte("$1"))
	u.write("firn.yaml", bytes.ReplaceAll(starter, []byte("111122223333"), []byte("123456789012")))
	u.run("cdk bootstrap")
	u.run("cdk deploy -c env=prod --require-approval never")

	for _, f := range config.Functions() {
		name := "firn-prod-" + string(f)
		deployed, err := lambda.NewFromConfig(account.aws).GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: &name})
		if err != nil || deployed.Configuration.Environment.Variables[config.EnvVariable] != "prod" {
			t.Errorf("%s: %+v, %v", name, deployed, err)
		}
	}
	assets := store.New(account.aws, assetBucket)
	_, err := assets.Client.HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: new(prodEvidence)})
	must(t, err)
	checkPackages(t, assets)
}

// checkPackages opens what was uploaded for Lambda to run.
func checkPackages(t *testing.T, assets *store.Store) {
	packages := 0
	for object, err := range assets.List(t.Context(), "") {
		must(t, err)
		if !strings.HasSuffix(*object.Key, ".zip") {
			continue
		}
		packages++
		download, err := assets.Client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &assets.Bucket, Key: object.Key})
		must(t, err)
		data := readAll(t, download.Body)
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil || len(archive.File) != 2 || archive.File[0].Name != "bootstrap" || archive.File[1].Name != config.DeployedFile {
			t.Fatalf("%s does not hold bootstrap and its settings: %v", *object.Key, err)
		}
		binary, err := fs.ReadFile(archive, "bootstrap")
		must(t, err)
		t.Logf("bootstrap: %.1f MB", float64(len(binary))/1e6)
		program, err := elf.NewFile(bytes.NewReader(binary))
		if err != nil || program.Machine != elf.EM_AARCH64 || program.Section(".interp") != nil || archive.File[0].Mode()&0o005 != 0o005 {
			t.Errorf("bootstrap is not a static arm64 program that anyone may run: %v", err)
		}
		if len(binary) > maxBootstrap {
			t.Errorf("bootstrap has %d bytes, over %d", len(binary), maxBootstrap)
		}
	}
	if packages != len(config.Functions()) {
		t.Errorf("%d packages were uploaded, want one for each function", packages)
	}
}

// synthWith runs a CDK app as the CDK's command would, and returns the folder of its templates.
func synthWith(t *testing.T, dir, context string, app ...string) string {
	t.Helper()
	out := t.TempDir()
	command := exec.CommandContext(t.Context(), app[0], app[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), "CDK_OUTDIR="+out, "CDK_CONTEXT_JSON="+context)
	outputOf(t, command)
	return out
}

// A template names each function's package by its hash, so this compares the code too.
func TestOutsideTheArchiveAndACheckoutMakeOneStack(t *testing.T) {
	t.Parallel()
	const context, name = `{"config": "infra/` + settingsFile + `", "env": "prod"}`, "firn-prod.template.json"
	link := filepath.Join(t.TempDir(), "firn-cdk")
	must(t, os.Symlink(filepath.Join(release(t), "firn-cdk"), link))
	fromArchive := readFile(t, synthWith(t, "..", context, link), name)
	fromCheckout := readFile(t, synthWith(t, "..", context, "go", "run", "./infra"), name)
	if diff := cmp.Diff(string(fromCheckout), string(fromArchive)); diff != "" {
		t.Errorf("(-checkout +archive):\n%s", diff)
	}
}

// The example runs in a module of its own, under the feature flags that `cdk init` gives a new app.
func TestOutsideAnotherAppUsesTheStack(t *testing.T) {
	t.Parallel()
	release(t) // which compiles the functions, so that this need not at the same time
	checkout, err := filepath.Abs("..")
	must(t, err)
	app := t.TempDir()
	must(t, os.CopyFS(app, os.DirFS("example")))
	must(t, os.WriteFile(filepath.Join(app, "firn.yaml"), readFile(t, settingsFile), 0o600))
	runIn(t, app, "go", "mod", "init", "example.com/platform")
	runIn(t, app, "go", "mod", "edit", "-require=firn@v0.0.0", "-replace=firn="+checkout)
	runIn(t, app, "go", "get", ".")
	flags := readFile(t, "../node_modules/aws-cdk/lib/init-templates/.recommended-feature-flags.json")
	out := synthWith(t, app, string(flags), "go", "run", ".")

	theirs := parseTemplate(t, readFile(t, out, "firn-prod.template.json"))
	if diff := cmp.Diff(slices.Sorted(maps.Keys(templateOf(t, "prod"))), slices.Sorted(maps.Keys(theirs))); diff != "" {
		t.Errorf("logical ids (-firn's app +the example):\n%s", diff)
	}
	platform := parseTemplate(t, readFile(t, out, "platform.template.json"))
	for kind, want := range map[string]string{"IAM::Policy": "LoaderLanding", "SNS::Subscription": "Topicwarn"} {
		if got := fmt.Sprint(platform.all(t, kind, 1)); !strings.Contains(got, want) {
			t.Errorf("the example's %s does not refer to firn's %s: %s", kind, want, got)
		}
	}
}
