package config_test

import (
	"strings"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func TestWatchMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"watch: [{name: a}]":                                                      "watches nothing",
		"watch: [{name: dormant-logins, enabled: false}]":                         "dormant-login,",
		"watch: [{name: dormant-login, message: hello}]":                          "goes with query",
		"watch: [{name: a, view: USERS, query: 'SELECT 1 FROM {table}, {USER}'}]": "needs USER,",
		"watch: [{reads: D.S.T}]":                                                 "name",
		"watch: [{name: a, reads: A.B.C.D.E}]":                                    "has 5 parts",
		"watch: [{name: a, reads: D, granted: R}]":                                "two kinds",
		"watch: [{name: a, reads: D}, {name: a, tag: T}]":                         "another watch",
		"watch: [{name: a, query: 1 = 1}]":                                        "is required with query",
		"watch: [{name: a, reads: D, view: USERS}]":                               "goes with query",
		"watch: [{name: a, view: USERS, query: 1 = 1, allow: X}]":                 "does not apply",
		"watch: [{name: a, view: USERS, query: SELECT * FROM USERS}]":             "{table}",
		"watch: [{name: a, view: USERS, query: '1 = 1; DROP TABLE T'}]":           "semicolon",
		"{archive: {views: [ACCESS_HISTORY]}, watch: [{name: a, tag: G.G.PII}]}":  "needs TAG_REFERENCES",
	} {
		if _, err := config.Parse("firn.yaml", []byte(settings), catalogue.Views()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngives %v, want one mistake with %q", settings, err, want)
		}
	}
}
