package check_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"firn/scripts/importer/dbt"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/quality"
)

// A dbtTest is a test as a manifest has it, and a query that returns the rows that dbt's own does. In both, MODEL
// stands for the table under test.
type dbtTest struct{ macro, arguments, failures string }

var dbtTests = []dbtTest{
	{"not_null", `"column_name": "a"`, `select a from MODEL where a is null`},
	{"not_null", `"column_name": "a + b"`, `select 1 from MODEL where a + b is null`},
	{"unique", `"column_name": "a"`, `select a from MODEL where a is not null group by a having count(*) > 1`},
	{"unique", `"column_name": "mod(a, 3)"`, `select 1 from MODEL where mod(a, 3) is not null group by mod(a, 3) having count(*) > 1`},
	{"accepted_values", `"column_name": "s", "values": ["x", ""]`, `select * from (select s from MODEL group by s) where s not in ('x', '')`},
	{
		"accepted_values", `"column_name": "a", "values": [0, 1, 2], "quote": false`,
		`select * from (select a from MODEL group by a) where a not in (0, 1, 2)`,
	},
	{
		"relationships", `"column_name": "a", "to": "ref('parent')", "field": "id"`,
		`select 1 from (select a from MODEL where a is not null) c left join parent p on c.a = p.id where p.id is null`,
	},
	{
		"dbt_utils.relationships_where", `"column_name": "a", "to": "ref('parent')", "field": "id", "from_condition": "b > 0", "to_condition": "id > 0"`,
		`select 1 from (select a from MODEL where a is not null and b > 0) c
		 left join (select id from parent where id is not null and id > 0) p on c.a = p.id where p.id is null`,
	},
	{"dbt_utils.unique_combination_of_columns", `"combination_of_columns": ["b", "s"]`, `select b, s from MODEL group by b, s having count(*) > 1`},
	{"dbt_utils.accepted_range", `"column_name": "a", "min_value": 0, "max_value": 2`, `select 1 from MODEL where not a >= 0 or not a <= 2`},
	{
		"dbt_utils.accepted_range", `"column_name": "a", "min_value": "b", "max_value": 4, "inclusive": false`,
		`select 1 from MODEL where not a > b or not a < 4`,
	},
	{"dbt_utils.expression_is_true", `"expression": "a >= b or s = 'x'"`, `select 1 from MODEL where not (a >= b or s = 'x')`},
	{"dbt_utils.expression_is_true", `"column_name": "a", "expression": "<> 2"`, `select 1 from MODEL where not (a <> 2)`},
	{"dbt_utils.not_accepted_values", `"column_name": "s", "values": ["x", "y"]`, `select distinct s from MODEL where s in ('x', 'y')`},
	{"dbt_utils.not_empty_string", `"column_name": "s"`, `select 1 from MODEL where trim(s) = ''`},
	{"dbt_utils.not_empty_string", `"column_name": "s", "trim_whitespace": false`, `select 1 from MODEL where s = ''`},
	{"dbt_utils.at_least_one", `"column_name": "a"`, `select count(a) from MODEL having count(a) = 0`},
	{"dbt_utils.not_constant", `"column_name": "b"`, `select count(distinct b) from MODEL having count(distinct b) = 1`},
	{"dbt_utils.not_constant", `"column_name": "a", "group_by_columns": ["b"]`, `select b from MODEL group by b having count(distinct a) = 1`},
	{
		"dbt_utils.not_null_proportion", `"column_name": "a", "at_least": 0.75`,
		`select 1 from (select sum(iff(a is null, 0, 1)) / nullif(count(*), 0) as p from MODEL) where p < 0.75 or p > 1`,
	},
	{
		"dbt_utils.recency", `"field": "at", "datepart": "day", "interval": 1`,
		`select 1 from (select max(at) as newest from MODEL) where newest < dateadd(day, -1, current_timestamp())`,
	},
	{
		"dbt_utils.recency", `"field": "at", "datepart": "hour", "interval": 30, "ignore_time_component": true, "group_by_columns": ["b"]`,
		`select 1 from (select max(at::date) as newest from MODEL group by b) where newest < dateadd(hour, -30, current_timestamp())::date`,
	},
	// For these two dbt adds up a column. Here each unit of that sum is a row.
	{
		"dbt_utils.equal_rowcount", `"compare_model": "ref('parent')"`,
		`select 1 from units where n <= abs((select count(*) from MODEL) - (select count(*) from parent))`,
	},
	{
		"dbt_utils.fewer_rows_than", `"compare_model": "ref('parent')"`,
		`select 1 from units, (select (select count(*) from MODEL) - (select count(*) from parent) as d) where n <= d or n = 1 and d = 0`,
	},
	{"", "", `with pairs as (select a + b as total from MODEL) select * from pairs where total > 3 -- a singular test`},
}

const dbtTables = 12

func TestImportedDbtTestsFailWhereDbtsDo(t *testing.T) {
	t.Parallel()
	a := sandboxtest.New(t, "")
	fillDbtTables(a)
	for _, variant := range []struct{ config, model, outcome string }{
		{`"severity": "ERROR"`, "%s", "IFF(COUNT(*) != 0, 'error', 'pass')"},
		{
			`"where": "b < 2 or b is null", "warn_if": "= 1", "error_if": "> 1"`, "(select * from %s where b < 2 or b is null)",
			"CASE WHEN COUNT(*) > 1 THEN 'error' WHEN COUNT(*) = 1 THEN 'warn' ELSE 'pass' END",
		},
	} {
		imported, err := dbt.Import(dbtManifest(variant.config, variant.model))
		a.Must(err)
		a.Equal(imported.Notes, []dbt.Note{})
		a.Reconfigure(imported.Config)
		results := checkNow(t, a)

		rulesEach := len(results) / dbtTables / len(dbtTests)
		for k, test := range dbtTests {
			var got, queries []string
			for table := range dbtTables {
				first := (table*len(dbtTests) + k) * rulesEach
				got = append(got, dbtOutcome(results[first:first+rulesEach]))
				failures := strings.ReplaceAll(test.failures, "MODEL", fmt.Sprintf(variant.model, dbtTable(table)))
				queries = append(queries, fmt.Sprintf("(SELECT %s FROM (%s\n))", variant.outcome, failures))
			}
			want := a.Rows("SELECT " + strings.Join(queries, ", "))[0]
			if !slices.Equal(got, want) {
				t.Errorf("%s {%s} with {%s}:\n got %v\nwant %v", test.macro, test.arguments, variant.config, got, want)
			}
			if !slices.Contains(want, "pass") || len(slices.Compact(want)) == 1 {
				t.Errorf("%s {%s} with {%s} is %s on every table", test.macro, test.arguments, variant.config, want[0])
			}
		}
	}
}

func TestImportedSourceFreshnessWarnsAndThenFails(t *testing.T) {
	t.Parallel()
	var sources []string
	for i, field := range []string{"at", "to_timestamp(epoch)"} {
		sources = append(sources, fmt.Sprintf(`"s%d": {"relation_name": "firn.public.raw", "loaded_at_field": %q, "freshness": {
			"warn_after": {"count": 90, "period": "minute"}, "error_after": {"count": 1, "period": "day"}, "filter": "live"}}`, i, field))
	}
	imported, err := dbt.Import([]byte(`{"sources": {` + strings.Join(sources, ", ") + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	a := sandboxtest.New(t, imported.Config)
	for minutes, want := range map[int]string{90: "pass", 91: "warn", 1440: "warn", 1441: "error"} {
		a.Exec(fmt.Sprintf(`
			CREATE OR REPLACE TABLE RAW AS
			SELECT AT, DATE_PART(EPOCH_SECOND, AT) AS EPOCH, LIVE
			FROM (SELECT DATEADD(MINUTE, -COLUMN1, CURRENT_TIMESTAMP()) AS AT, COLUMN2 AS LIVE FROM VALUES (%d, TRUE), (NULL, TRUE), (0, FALSE))`,
			minutes))
		results := checkNow(t, a)
		a.Equal([]string{dbtOutcome(results[:2]), dbtOutcome(results[2:])}, []string{want, want})
	}
}

// dbtOutcome is what dbt would call a test with these rules, the graver of which comes first.
func dbtOutcome(results []quality.Result) string {
	for _, r := range results {
		switch r.Status {
		case quality.Fail:
			return r.Severity
		case quality.Error:
			return r.Message
		}
	}
	return "pass"
}

func dbtTable(i int) string { return fmt.Sprintf("t%02d", i) }

// fillDbtTables makes tables of few rows and few values, so that each test passes on some and fails on others.
func fillDbtTables(a *sandboxtest.Account) {
	r := rand.New(rand.NewPCG(7, 1))
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	a.Exec(`CREATE TABLE PARENT AS SELECT COLUMN1 AS ID FROM VALUES (0), (1), (1), (NULL)`)
	a.Exec(`CREATE TABLE UNITS AS SELECT SEQ4() + 1 AS N FROM TABLE(GENERATOR(ROWCOUNT => 20))`)
	for i := range dbtTables {
		a.Exec(`CREATE TABLE ` + dbtTable(i) + ` (A NUMBER, B NUMBER, S VARCHAR, AT TIMESTAMP_LTZ)`)
		var rows []string
		for range i {
			rows = append(rows, fmt.Sprintf("SELECT %s, %s, %s, DATEADD(HOUR, %s, CURRENT_TIMESTAMP())",
				pick("NULL", "NULL", "0", "1", "2", "3", "4"), pick("NULL", "0", "1", "2"),
				pick("NULL", "'x'", "'y'", "''", "' '"), pick("NULL", "-25", "-35", "-60", "-90", "5")))
		}
		if i > 0 {
			a.Exec(`INSERT INTO ` + dbtTable(i) + " " + strings.Join(rows, " UNION ALL "))
		}
	}
}

func dbtManifest(config, model string) []byte {
	nodes := []string{`"parent": {"name": "parent", "relation_name": "firn.public.parent"}`}
	for i := range dbtTables {
		table := dbtTable(i)
		nodes = append(nodes, fmt.Sprintf(`%q: {"name": %q, "relation_name": "firn.public.%s"}`, table, table, table))
		for k, test := range dbtTests {
			namespace, name, inPackage := strings.Cut(test.macro, ".")
			if !inPackage {
				namespace, name = "", test.macro
			}
			body := fmt.Sprintf(`"test_metadata": {"namespace": %q, "name": %q, "kwargs": {%s}}`, namespace, name, test.arguments)
			if test.macro == "" {
				compiled, _ := json.Marshal(strings.ReplaceAll(test.failures, "MODEL", fmt.Sprintf(model, "firn.public."+table)))
				body = `"compiled_code": ` + string(compiled)
			}
			nodes = append(nodes, fmt.Sprintf(
				`"test.%s.%02d": {"resource_type": "test", "name": "test %d", "attached_node": %q, "depends_on": {"nodes": ["parent"]}, "config": {%s}, %s}`,
				table, k, k, table, config, body))
		}
	}
	return []byte(`{"nodes": {` + strings.Join(nodes, ",\n") + `}}`)
}
