package erasure

import (
	"strings"
	"testing"

	"firn/shared/config"
	"firn/shared/sqltext"
)

func parse(t *testing.T, request Request) Search {
	t.Helper()
	search, err := request.Parse(&config.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return search
}

func TestInNamesTablesAndColumnsByTheirEnds(t *testing.T) {
	t.Parallel()
	events := sqltext.Name{DB: "FIRN", Schema: "PUBLIC", Object: "EVENTS"}
	for in, want := range map[string][2]bool{
		"events": {true, true}, "PUBLIC.EVENTS": {true, true}, "firn.public.events.email": {true, false}, "EVENTS.EMAIL": {true, false},
		"EMAIL": {}, `"events"`: {}, "OTHER.EVENTS": {}, "A.FIRN.PUBLIC.EVENTS.EMAIL": {},
	} {
		search := parse(t, Request{Values: []string{"Ada L"}, In: []string{in}})
		if got := [2]bool{search.Covers(events, "EMAIL"), search.Covers(events, "ID")}; got != want || search.Reaches(events) != want[0] {
			t.Errorf("--in %s covers EMAIL and ID: got %v, want %v", in, got, want)
		}
	}
}

func TestWithholdTakesOutEachSpelling(t *testing.T) {
	t.Parallel()
	search := parse(t, Request{Values: []string{"a.b@x.io", "42"}, In: []string{"T.C"}})
	got := search.Withhold("web/A.B%40x.io.json, aXb@x.io, user 42 of request 2042")
	if want := "web/(withheld).json, aXb@x.io, user (withheld) of request 2042"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	t.Parallel()
	for want, values := range map[string][]string{
		"from 1 to 50": strings.Fields(strings.Repeat("secret ", 51)),
		"line break":   {"secret\nsecret"},
		"not UTF-8":    {"secret\xff"},
		"over 1000":    {strings.Repeat("secret", 200)},
	} {
		_, err := Request{Values: values}.Parse(&config.Env{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
