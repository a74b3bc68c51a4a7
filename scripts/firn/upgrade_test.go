package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

// TestUpgrade gives today's command an account that the last release looked after.
// In testdata/upgrade, record.sh made the account and upgrade.txtar is the test.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	params := scriptParams("testdata/upgrade")
	params.Cmds["same-answers"] = func(script *testscript.TestScript, _ bool, args []string) {
		replay(script, args[0], comparison{ignored: wording}, false)
	}
	params.Cmds["kept-rows"] = func(script *testscript.TestScript, _ bool, args []string) {
		replay(script, args[0], comparison{}, true)
	}
	testscript.Run(t, params)
}

// wording lists the fields of an answer that a release may change: sentences for people, and its own plans.
var wording = []string{"title", "detail", "action", "reason", "notes", "incomplete", "next_run", "lag_of"}

// replay runs each command of a recording, and compares its JSON with what the release printed.
func replay(script *testscript.TestScript, recording string, c comparison, mayGrow bool) {
	commands := txtar.Parse([]byte(script.ReadFile(recording))).Files
	if len(commands) == 0 {
		script.Fatalf("%s holds no command", recording)
	}
	for _, command := range commands {
		args := strings.Fields(command.Name)
		if query, isSQL := strings.CutPrefix(command.Name, "sql "); isSQL {
			args = []string{"sql", query}
		}
		if status := exitStatus(script, "firn", append(args, "--json")...); status > 1 {
			script.Fatalf("firn %s: exit status %d", command.Name, status)
		}
		var then, now any
		script.Check(json.Unmarshal(command.Data, &then))
		script.Check(json.Unmarshal([]byte(script.ReadFile("stdout")), &now))
		if err := c.compare(then, now, mayGrow); err != nil {
			script.Fatalf("firn %s: %v", command.Name, err)
		}
	}
}

// comparison holds today's JSON against a release's. An object may have gained fields, and a list may be in another order.
type comparison struct{ ignored []string }

// compare lets a list gain items only if mayGrow is set.
func (c comparison) compare(then, now any, mayGrow bool) error {
	switch then := then.(type) {
	case map[string]any:
		if now, ok := now.(map[string]any); ok {
			return c.compareObjects(then, now)
		}
	case []any:
		if now, ok := now.([]any); ok {
			return c.compareLists(then, now, mayGrow)
		}
	default:
		if then == now {
			return nil
		}
	}
	return fmt.Errorf("was %v, and is %v", then, now)
}

func (c comparison) compareObjects(then, now map[string]any) error {
	for field, value := range then {
		if slices.Contains(c.ignored, field) {
			continue
		}
		if _, present := now[field]; !present {
			return fmt.Errorf("%s is gone", field)
		}
		// A release may add a job.
		if err := c.compare(value, now[field], field == "jobs"); err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	return nil
}

func (c comparison) compareLists(then, now []any, mayGrow bool) error {
	if len(now) != len(then) && !mayGrow {
		return fmt.Errorf("had %d items, and has %d", len(then), len(now))
	}
	for _, item := range then {
		matches := 0
		for _, candidate := range now {
			if c.compare(item, candidate, false) == nil {
				matches++
			}
		}
		if matches != 1 {
			return fmt.Errorf("this item is there %d times: %v", matches, item)
		}
	}
	return nil
}

func TestComparisonWithARelease(t *testing.T) {
	t.Parallel()
	const recorded = `[{"id": 1}, {"id": 2}]`
	for _, test := range []struct {
		name, today   string
		mayGrow, same bool
	}{
		{"another order and a new field", `[{"id": 2, "new": 0}, {"id": 1}]`, false, true},
		{"a new row where there may be", `[{"id": 1}, {"id": 2}, {"id": 3}]`, true, true},
		{"a new row in an answer", `[{"id": 1}, {"id": 2}, {"id": 3}]`, false, false},
		{"a lost row", `[{"id": 1}]`, true, false},
		{"a doubled row", `[{"id": 1}, {"id": 2}, {"id": 2}]`, true, false},
		{"a changed value", `[{"id": 1}, {"id": "2"}]`, true, false},
		{"a lost field", `[{"id": 1}, {}]`, true, false},
	} {
		var then, now any
		if err := errors.Join(json.Unmarshal([]byte(recorded), &then), json.Unmarshal([]byte(test.today), &now)); err != nil {
			t.Fatal(err)
		}
		if err := (comparison{}).compare(then, now, test.mayGrow); (err == nil) != test.same {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}
