package sqltext_test

import (
	"testing"

	"firn/shared/sqltext"
)

func TestFill(t *testing.T) {
	common := sqltext.Parts{"table": sqltext.Name{Schema: "S", Object: "t"}, "limit": 1}
	got := sqltext.Fill(`
		SELECT PARSE_JSON('{}'), '[0-9]{4}'
		FROM {table}
		WHERE A = {text}
		  AND B = {text}
		LIMIT {limit}
	`, common.With(sqltext.Parts{"text": sqltext.Literal("\t{table}'s"), "limit": 2}))
	want := "SELECT PARSE_JSON('{}'), '[0-9]{4}'\nFROM \"S\".\"t\"\nWHERE A = '\t{table}''s'\n  AND B = '\t{table}''s'\nLIMIT 2"
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if common["limit"] != 1 {
		t.Error("With changed the parts that it was called on")
	}
}

func TestFillRefusesAMissingPart(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a statement was written without one of its parts")
		}
	}()
	sqltext.Fill("DELETE FROM T WHERE {condition}", nil)
}
