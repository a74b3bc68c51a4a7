package config

import (
	"fmt"
	"testing"
)

func TestPeersAreTheEnvironmentsOfOneAccountEvenOnceDeployed(t *testing.T) {
	t.Parallel()
	file, err := Parse("firn.yaml", []byte(`
aws: {account: "111111111111", region: us-east-1}
archive: {keep: 7y}
environments:
  prod: {snowflake: {account: org-one}}
  staging: {snowflake: {account: org-one, db: '"Staging"'}, archive: {peers: [OWN]}}
  apart: {snowflake: {account: org-two, db: APART}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{Local: `[]`, "prod": `["Staging"]`, "staging": `["OWN"]`, "apart": `[]`}
	for _, env := range file.Envs {
		text, err := env.Deployed()
		if err != nil {
			t.Fatal(err)
		}
		deployed, err := Parse("firn.yaml", text, nil)
		if err != nil {
			t.Fatal(err)
		}
		alone := deployed.Envs[len(deployed.Envs)-1]
		if got := fmt.Sprint(alone.Archive.Peers); got != want[env.Name] {
			t.Errorf("%s has the peers %s, want %s", env.Name, got, want[env.Name])
		}
	}
}
