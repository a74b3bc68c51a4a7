package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/snowflake"
)

var (
	ruleTitle = regexp.MustCompile(`^(.+) \([a-z_/-]+\)$`)
	ruleStep  = regexp.MustCompile(`(?s)(.+?);\n(?:-- => ([^\n]*)\n)?`)
)

func TestRulesOfSnowflake(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/rules.sql")
	if err != nil {
		t.Fatal(err)
	}
	a := sandboxtest.New(t, "")
	for i, rule := range strings.Split(string(text), "\n-- # ")[1:] {
		title, steps, _ := strings.Cut(rule, "\n")
		if !ruleTitle.MatchString(title) {
			t.Fatalf("the rule %q names no page of the documentation", title)
		}
		a.Exec(fmt.Sprintf("CREATE SCHEMA RULE_%d; USE SCHEMA RULE_%d", i, i))
		t.Run(ruleTitle.FindStringSubmatch(title)[1], func(t *testing.T) {
			for _, step := range ruleStep.FindAllStringSubmatch(steps, -1) {
				statement, want := step[1], step[2]
				table, err := a.Session.Query(t.Context(), statement)
				if got := outcome(table, err); !matches(got, want) {
					t.Errorf("%s\n got: %s\nwant: %s", statement, got, want)
				}
			}
		})
	}
}

func outcome(table snowflake.Table, err error) string {
	if failure, ok := errors.AsType[*snowflake.Error](err); ok {
		return fmt.Sprintf("error %d %s", failure.Code, failure.Message)
	}
	var rows []string
	for _, row := range sandboxtest.Cells(table) {
		rows = append(rows, strings.Join(row, " | "))
	}
	return strings.Join(rows, " / ")
}

func matches(got, want string) bool {
	switch {
	case want == "":
		return !strings.HasPrefix(got, "error")
	case strings.HasPrefix(want, "error"):
		return strings.HasPrefix(got, want+" ")
	default:
		return got == want
	}
}
