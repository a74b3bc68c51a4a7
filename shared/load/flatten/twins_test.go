package flatten_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/load/flatten"
)

func TestFieldsSideBySideHaveAColumnEach(t *testing.T) {
	for file, want := range map[string][]cells{
		"id,Margin,Margin %\n1,400,\n2,,25":      {{"ID": "1", "MARGIN": "400"}, {"ID": "2", "MARGIN__2": "25"}},
		`{"Margin %":25,"Margin":null}`:          {{"MARGIN__2": "25"}},
		`{"a":{"b":1},"a_b":2,"aB":3}`:           {{"A_B": "3", "A_B__2": "2", "A_B__3": "1"}},
		`{"aB":3,"a_b":2,"a":{"b":1}}`:           {{"A_B": "3", "A_B__2": "2", "A_B__3": "1"}},
		`{"a":{"b":1},"a.b":2}`:                  {{"A_B": "2", "A_B__2": "1"}},
		`{"a":{"b":1}} {"a_b":2,"a":{"b":3}}`:    {{"A_B__2": "1"}, {"A_B": "2", "A_B__2": "3"}},
		"n,total,total,total 2\n1,2,3,4":         {{"N": "1", "TOTAL": "2", "TOTAL__2": "3", "TOTAL_2": "4"}},
		`{"order-id":1} {"orderId":2}`:           {{"ORDER_ID": "1"}, {"ORDER_ID": "2"}},
		`{"User":{"id":1},"user":"x"}`:           {{"USER_ID": "1", "USER": "x"}},
		`{"a":1,"a":2,"_unmapped_data":"other"}`: {{"A": "2", "__UNMAPPED_DATA": "other", unmapped: `{"$.a":1}`}},
	} {
		got := (&warehouse{}).load(t, file)
		same(t, file, want, got.cells())
	}
}

func TestATwinKeepsItsColumnInLaterBatches(t *testing.T) {
	w := &warehouse{}
	for _, step := range []struct {
		file string
		want cells
	}{
		{`{"Margin %":20}`, cells{"MARGIN": "20"}},
		{`{"Margin":400,"Margin %":25}`, cells{"MARGIN": "25", "MARGIN__2": "400"}},
		{"id,margin\n1,500", cells{"ID": "1", "MARGIN__2": "500"}},
	} {
		got := w.load(t, step.file)
		same(t, step.file, []cells{step.want}, got.cells())
	}
}

func TestTwinsThatMeetLateInALargeBatch(t *testing.T) {
	got := (&warehouse{}).load(t, strings.Repeat(`{"m %":1}`+"\n", 10_000)+`{"m":"x","m %":1}`)
	for _, r := range got.rows {
		same(t, fmt.Sprint("line ", r.line), "1", r.cells["M__2"])
	}
}

func TestASettingNamesOneTwin(t *testing.T) {
	const file = "id,Margin,Margin %\n1,400,20\n2,500,25,x\n"
	for drop, want := range map[string]struct {
		row cells
		raw string
	}{
		"Margin %": {cells{"ID": "1", "MARGIN": "400"}, "2,500,,"},
		"margin":   {cells{"ID": "1", "MARGIN__2": "20"}, "2,,,x"},
	} {
		w := &warehouse{Options: flatten.Options{Drop: []string{drop}}}
		got := w.load(t, file)
		same(t, "dropping "+drop, []cells{want.row}, got.cells())
		same(t, "in quarantine", want.raw, got.bad[0].Raw)
	}

	w := &warehouse{Options: flatten.Options{Drop: []string{"Margin %"}}}
	got := w.load(t, `{"Margin":1}`)
	same(t, "a twin by itself", []cells{{"MARGIN": "1"}}, got.cells())

	w = &warehouse{Options: flatten.Options{Key: []string{"id"}, Columns: columns{"Margin %": float}}}
	got = w.load(t, `{"ID":"x","id":1,"Margin":1,"Margin %":2}`)
	same(t, "key", "ID__2", got.Tables[0].Key[0])
	same(t, "types", columns{"ID": text, "ID__2": integer, "MARGIN": integer, "MARGIN__2": float}, w.tables["T"])

	w = &warehouse{}
	w.load(t, `{"email":"a"}`)
	w.Drop = []string{"email"}
	got = w.load(t, `{"Email":"b"}`)
	same(t, "another spelling is no twin", []cells{{}}, got.cells())
}

func TestExistingQuotedColumnsAreFilled(t *testing.T) {
	w := &warehouse{Options: flatten.Options{Key: []string{"user_id"}}, tables: map[string]columns{"T": {"userId": integer, "name": text}}}
	got := w.load(t, `{"userId":1,"name":"x"}`, "User ID,Name\nx,y\n")
	same(t, "rows", []cells{{"userId": "1", "name": "x"}}, got.cells())
	same(t, "key", "userId", got.Tables[0].Key[0])
	wantBad(t, got, "the key does not fit")
}
