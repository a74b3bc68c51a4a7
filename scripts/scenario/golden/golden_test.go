// Package golden_test keeps the statements of each job's typical run in testdata, so that a reviewer
// can read what firn sends and see in a diff how a change alters it. Other scenarios test what the
// statements do. To write one file again:
//
//	go test ./scripts/scenario/golden -run TestGolden/archive -update
package golden_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"firn/scripts/sandbox"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func TestGolden(t *testing.T) {
	for name, run := range map[string]func(*testing.T) *transcript{
		"setup":        setUp,
		"archive":      archiveViews,
		"lineage":      deriveLineage,
		"watch":        watchRows,
		"questions":    askQuestions,
		"check":        checkTables,
		"load_batch":   loadBatches,
		"load_direct":  loadDirectly,
		"load_stream":  loadStream,
		"load_changes": loadChanges,
		"erase":        erasePerson,
		"evidence":     restoreFromEvidence,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t).compare(filepath.Join("testdata", name+".sql"))
		})
	}
}

// transcript is an account that writes down what firn sends to it, step by step.
type transcript struct {
	*sandboxtest.Account
	// only, if set, keeps just the statements whose tag it matches.
	only *regexp.Regexp
	text strings.Builder
}

func newTranscript(t *testing.T, yaml string) *transcript {
	t.Helper()
	account := sandboxtest.New(t, yaml)
	account.SandboxOnly()
	return &transcript{Account: account}
}

// step writes down the statements that firn sends while do runs.
func (r *transcript) step(title string, do func()) {
	r.T.Helper()
	before := len(r.Snowflake.Statements())
	do()
	r.write(title, r.Snowflake.Statements()[before:])
}

func (r *transcript) write(title string, statements []wire.Statement) {
	r.T.Helper()
	statements = slices.DeleteFunc(statements, func(s wire.Statement) bool {
		return !sandbox.IsOwn(s) || r.only != nil && !r.only.MatchString(s.Tag)
	})
	if len(statements) == 0 {
		r.T.Errorf("%s: firn sent nothing", title)
	}
	groupByItem(statements)
	fmt.Fprintf(&r.text, "-- ======== %s ========\n\n", title)
	tag := ""
	for _, statement := range statements {
		if statement.Tag != tag {
			tag = statement.Tag
			fmt.Fprintf(&r.text, "-- QUERY_TAG %s\n\n", tag)
		}
		if statement.Failed {
			r.text.WriteString("-- Snowflake answers this one with an error.\n")
		}
		r.text.WriteString(strings.TrimSpace(statement.SQL) + ";\n\n")
	}
}

// groupByItem puts work that runs side by side in a fixed order. Each stretch of statements
// whose tags name an item (firn:ENV:JOB:ITEM) is sorted by tag, and keeps its order within a tag.
func groupByItem(statements []wire.Statement) {
	start := 0
	for end := range len(statements) + 1 {
		if end < len(statements) && strings.Count(statements[end].Tag, ":") > 2 {
			continue
		}
		slices.SortStableFunc(statements[start:end], func(a, b wire.Statement) int { return cmp.Compare(a.Tag, b.Tag) })
		start = end + 1
	}
}

// varying matches the ids that differ from run to run. Each pattern's group is the id.
var varying = []*regexp.Regexp{
	regexp.MustCompile(`([A-Z2-7]{26})`),                    // rand.Text
	regexp.MustCompile(`\d{8}T\d{6}([A-Z2-7]{12})`),         // a batch
	regexp.MustCompile(`EXTERNAL_ID = '[^']*-([0-9a-f]+)'`), // a digest of the test's own resource names
	regexp.MustCompile(`"LOADS"\."\w+_([0-9A-F]{8})"`),      // likewise, in the name of a direct load's stage
	regexp.MustCompile(`_([a-z2-7]{12})_\d+\.json`),         // a sealed file
	regexp.MustCompile(`"UNLOAD"/([a-z2-7]{12})/`),          // an unload
	regexp.MustCompile(`REFERENCE_ID IN \('([\d-]+)'`),      // an attached DMF
}

// render numbers the varying ids, so that a reader still sees which are the same.
func (r *transcript) render() string {
	text := strings.ReplaceAll(r.text.String(), r.Env.AWS.Prefix+"-", "firn-")
	count := 0
	for _, pattern := range varying {
		for match := pattern.FindStringSubmatch(text); match != nil; match = pattern.FindStringSubmatch(text) {
			count++
			text = strings.ReplaceAll(text, match[1], fmt.Sprintf("<id%d>", count))
		}
	}
	return "-- Written by `make generate`. A ? is a bound value, and <id1> is an id that differs from run to run.\n\n" +
		strings.TrimSuffix(text, "\n")
}

func (r *transcript) compare(path string) {
	r.T.Helper()
	got := r.render()
	if *update {
		r.Must(os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	r.Must(err)
	if got != string(want) {
		r.T.Errorf("firn no longer sends what %s shows. If that is meant, run `make generate`.", path)
		r.Equal(got, string(want))
	}
}
