package sandbox_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func readFiles(t *testing.T, patterns ...string) (texts []string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, string(text))
		}
	}
	return texts
}

// liveTests returns the tests that `make test-live` builds. One counts unless, in its first half, it or
// a helper that it calls skips a real account.
func liveTests(t *testing.T) map[string]bool {
	t.Helper()
	skipping := "SandboxOnly|[Ee]xec\\([\"`](GRANT|REVOKE|USE ROLE|ALTER WAREHOUSE)"
	skips, tests := regexp.MustCompile(skipping), map[string]string{}
	for _, source := range readFiles(t, "*_test.go", "../scenario/*/*_test.go") {
		for _, function := range strings.Split(source, "\nfunc ")[1:] {
			switch name, body, _ := strings.Cut(function, "("); {
			case name == "" || strings.HasPrefix(source, "//go:build"): // a method, or behind a tag
			case strings.HasPrefix(name, "Test"):
				tests[name] = body[:len(body)/2]
			case skips.MatchString(body):
				skipping += `|\b` + regexp.QuoteMeta(name) + `\(`
			}
		}
	}
	skips, live := regexp.MustCompile(skipping), map[string]bool{}
	for name, opening := range tests {
		live[name] = !skips.MatchString(opening)
	}
	return live
}

func TestEachAssumptionNamesWhatWouldConfirmIt(t *testing.T) {
	t.Parallel()
	row := regexp.MustCompile(`(?m)^\| (.+) \| .+ \| (.+) \|$`)
	proof := regexp.MustCompile("`(Test\\w+)`|rule \"(.+?)\"|^Deployment: |^No test")
	live, rules := liveTests(t), strings.Join(readFiles(t, "testdata/*.sql"), "")

	rows := row.FindAllStringSubmatch(strings.Join(readFiles(t, "../../docs/assumptions.md"), ""), -1)
	if len(rows) == 0 {
		t.Fatal("the page lists no assumption")
	}
	for _, cells := range rows {
		proofs := proof.FindAllStringSubmatch(cells[2], -1)
		if len(proofs) == 0 && cells[1] != "Assumption" {
			t.Errorf("nothing would confirm: %s", cells[1])
		}
		for _, named := range proofs {
			if test, rule := named[1], named[2]; test != "" && !live[test] || rule != "" && !strings.Contains(rules, "\n-- # "+rule) {
				t.Errorf("`make test-live` does not run %s", named[0])
			}
		}
	}
}
