package main

import (
	"regexp"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func TestStarterIsValidWithItsSectionsSwitchedOn(t *testing.T) {
	t.Parallel()
	text := regexp.MustCompile(`(?m)^# ([a-z ])`).ReplaceAllString(string(starter), "$1")
	if file, err := config.Parse("firn.yaml", []byte(text), catalogue.Views()); err != nil || len(file.Envs) != 2 || len(file.Envs[1].Checks) != 1 {
		t.Errorf("%v\n%s", err, text)
	}
}
