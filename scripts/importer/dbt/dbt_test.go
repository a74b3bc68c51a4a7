package dbt_test

import (
	"os"
	"strings"
	"testing"

	"firn/scripts/importer/dbt"
)

func TestAProjectComesOutAsSnowflakeWouldResolveIt(t *testing.T) {
	manifest, err := os.ReadFile("testdata/manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/firn.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, mark := range []string{"", "\uFEFF"} {
		imported, err := dbt.Import(append([]byte(mark), manifest...))
		if err != nil {
			t.Fatal(err)
		}
		if imported.Config != string(want) {
			t.Errorf("got\n%s", imported.Config)
		}
	}
}

func TestNamesOfAnotherWarehouseLoseItsQuotes(t *testing.T) {
	imported, err := dbt.Import([]byte(`{"metadata": {"adapter_type": "postgres"}, "nodes": {
		"model.p.orders": {"name": "orders", "database": "my-shop", "schema": "marts", "alias": "fct_orders",
			"relation_name": "\"my-shop\".\"marts\".\"fct_orders\""},
		"test.p.none": {"resource_type": "test", "name": "none", "depends_on": {"nodes": ["model.p.orders"]},
			"compiled_code": "select 1 from \"my-shop\".\"marts\".\"fct_orders\""}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`table: '"my-shop".MARTS.FCT_ORDERS'`, `from "my-shop"."MARTS"."FCT_ORDERS"`} {
		if !strings.Contains(imported.Config, want) {
			t.Errorf("no %s in\n%s", want, imported.Config)
		}
	}
}

func TestARelationshipToPartOfATableRunsItsCompiledSQL(t *testing.T) {
	for to, want := range map[string]string{
		"ref('users')":                                    "REFERENTIAL_INTEGRITY_COUNT",
		"{{ ref('users') }}":                              "REFERENTIAL_INTEGRITY_COUNT",
		"{{ ref('users') }} where active":                 "FROM (select 'compiled')",
		"(select * from {{ ref('users') }} where active)": "FROM (select 'compiled')",
	} {
		imported, err := dbt.Import([]byte(`{"nodes": {
			"orders": {"name": "orders", "relation_name": "d.s.orders"},
			"users": {"name": "users", "relation_name": "d.s.users"},
			"test": {"resource_type": "test", "name": "known", "attached_node": "orders", "depends_on": {"nodes": ["users"]},
				"test_metadata": {"name": "relationships", "kwargs": {"column_name": "user_id", "field": "id", "to": "` + to + `"}},
				"compiled_code": "select 'compiled'"}}}`))
		if err != nil || !strings.Contains(imported.Config, want) {
			t.Errorf("%s: got %v, %v, want %s", to, imported, err, want)
		}
	}
}

func TestAModelKeepsItsOwnerWhereItIsAlsoASource(t *testing.T) {
	imported, err := dbt.Import([]byte(`{
		"sources": {"raw": {"relation_name": "d.s.orders", "meta": {"owner": "growth"}, "loaded_at_field": "at",
			"freshness": {"error_after": {"count": 1, "period": "day"}}}},
		"nodes": {
			"orders": {"name": "orders", "relation_name": "d.s.orders", "meta": {"owner": "payments"}},
			"test": {"resource_type": "test", "attached_node": "orders", "column_name": "id", "test_metadata": {"name": "not_null"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"    owner: growth\n", "{metric: NULL_COUNT, column: ID, expect: VALUE = 0, owner: payments}"} {
		if !strings.Contains(imported.Config, want) {
			t.Errorf("no %s in\n%s", want, imported.Config)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                 "not a dbt manifest",
		`name: shop`:       "not a dbt manifest",
		`[]`:               "not a dbt manifest",
		`{"nodes": {"a": `: "not a dbt manifest",
		`{"results": []}`:  "not a dbt manifest",
		`{"nodes": {}, "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/catalog/v1.json"}}`: "not a dbt manifest",
		`{"nodes": {"a": null}}`: "no test",
		`{"nodes": {"t": {"resource_type": "test", "name": "lost"}}}`: "lost: it reads no model",
	} {
		if _, err := dbt.Import([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAFreshnessLimitWithoutACountIsNotSet(t *testing.T) {
	imported, err := dbt.Import([]byte(`{"sources": {
		"a": {"relation_name": "d.s.warned", "loaded_at_field": "at",
			"freshness": {"warn_after": {"count": 0, "period": "hour"}, "error_after": {"count": null, "period": "day"}}},
		"b": {"relation_name": "d.s.unchecked", "loaded_at_field": "at", "freshness": {"error_after": {"count": null, "period": "day"}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Count(imported.Config, "FRESHNESS") != 1 || !strings.Contains(imported.Config, "expect: VALUE <= 0h, severity: warn") {
		t.Errorf("got\n%s", imported.Config)
	}
}

func TestASubqueryStaysInAWhereClause(t *testing.T) {
	imported, err := dbt.Import([]byte(`{"nodes": {
		"orders": {"name": "orders", "relation_name": "d.s.orders"},
		"test": {"resource_type": "test", "name": "known", "attached_node": "orders", "test_metadata":
			{"name": "expression_is_true", "namespace": "dbt_utils", "kwargs": {"expression": "id in (select id from d.s.paid)"}}}}}`))
	const want = "sql: SELECT COUNT(1) FROM {table} WHERE NOT (id in (select id from d.s.paid))"
	if err != nil || !strings.Contains(imported.Config, want) {
		t.Errorf("got %v, %v, want %s", imported, err, want)
	}
}
