package lineage_test

import (
	"testing"

	"firn/shared/archive/ledger"
	"firn/shared/lineage"
)

// accessShapes holds the forms that ACCESS_HISTORY is documented or reported to
// take, each with questions and the nodes that answer them.
var accessShapes = map[string]struct {
	rows []accessRow
	want map[string]string
}{
	"a chain longer than Snowflake's five hops, with a cycle and a short cut": {
		[]accessRow{
			copied("L0", "L1", ""), copied("L1", "L2", ""), copied("L2", "L3", ""), copied("L3", "L4", ""), copied("L4", "L5", ""),
			copied("L5", "L6", ""), copied("L6", "L7", ""), copied("L7", "L0", ""), copied("L0", "L2", ""),
		},
		map[string]string{
			"impact L0":    "L1 1, L2 1, L3 2, L4 3, L5 4, L6 5, L7 6",
			"lineage L3.C": "L2.C 1, L0.C 2, L1.C 2, L7.C 3, L6.C 4, L5.C 5, L4.C 6",
		},
	},
	"only names, and only one list of sources": {
		[]accessRow{
			{day: "never", modified: `[{"objectName":"D.S.BARE2","columns":[{"columnName":"Y","baseSources":[{"objectName":"D.S.BARE1","columnName":"X"}]}]}]`},
			{direct: `[{"objectName":"D.S.BARE2"}]`, modified: `[{"objectName":"D.S.BARE3"}]`},
			{base: `[{"objectName":"D.S.BARE4"}]`, modified: `[{"objectName":"D.S.BARE5"}]`},
		},
		map[string]string{"impact BARE1": "BARE2 1, BARE3 2", "impact bare1.x": "BARE2.Y 1", "impact BARE4": "BARE5 1"},
	},
	"a view is a direct source, and its table a base source": {
		[]accessRow{{modified: `[{"objectName":"D.S.VOUT","columns":[{"columnName":"Z",
			"directSources":[{"objectDomain":"View","objectName":"D.S.VMID","columnName":"Y"}],
			"baseSources":[{"objectDomain":"Table","objectName":"D.S.VBASE","columnName":"X"}]}]}]`}},
		map[string]string{"lineage VOUT.Z": "VBASE.X 1, VMID.Y 1", "impact VBASE": "VOUT 1"},
	},
	"tables that only filter or join, in both spellings": {
		[]accessRow{{
			direct: `[{"objectName":"D.S.JMAIN","columns":[{"columnName":"C"}],"joinObjects":[{"joinType":"LEFT_OUTER_JOIN","node":{"objectName":"D.S.JLEFT"}}]},
				{"objectName":"D.S.JWHERE","columns":[{"columnName":"K"}],"joinObject":[{"type":"INNER_JOIN","node":{"objectName":"D.S.JINNER"}}]}]`,
			modified: copied("JMAIN", "JOUT", "").modified,
		}},
		map[string]string{"lineage JOUT": "JINNER 1, JLEFT 1, JMAIN 1, JWHERE 1", "lineage JOUT.C": "JMAIN.C 1", "impact JWHERE.K": ""},
	},
	"a function as a source, under the other spelling of the keys, with ids as text": {
		[]accessRow{{modified: `[{"objectDomain":"TABLE","objectName":"D.S.FT","objectId":2,"columns":[{"columnId":"product","columnName":"P","baseSourceColumns":[],
			"directSourceColumns":[{"objectDomain":"Table","objectName":"D.S.FT","objectId":"1","columnName":"c1"},
			{"objectDomain":"FUNCTION","objectName":"D.S.FN","objectId":"2","argumentSignature":"(N NUMBER)","dataType":"NUMBER(38,0)"}]}]}]`}},
		map[string]string{"lineage FT.P": `FN 1, FT."c1" 1`, "impact FN": "FT 1", "impact FT": "", "impact FT.c1": "FT.P 1"},
	},
	"a procedure's statements are rows of their own": {
		[]accessRow{{direct: `[{"objectDomain":"PROCEDURE","objectName":"D.S.PROC","argumentSignature":"()"}]`, modified: "[]"}, copied("PIN", "POUT", "")},
		map[string]string{"impact PROC": "", "impact PIN": "POUT 1"},
	},
	"one id in two domains, and one name under two ids": {
		[]accessRow{
			{base: `[{"objectDomain":"Stage","objectId":7,"objectName":"D.S.IDA"}]`, modified: `[{"objectDomain":"Table","objectId":8,"objectName":"D.S.IDB"}]`},
			{base: `[{"objectDomain":"Table","objectId":7,"objectName":"D.S.IDX"}]`, modified: `[{"objectDomain":"Table","objectId":9,"objectName":"D.S.IDY"}]`},
			{base: `[{"objectDomain":"TABLE","objectId":"10","objectName":"D.S.IDB"}]`, modified: `[{"objectDomain":"Table","objectId":11,"objectName":"D.S.IDC"}]`},
		},
		map[string]string{"impact IDA": "IDB 1, IDC 2"},
	},
	"unloading to a stage, and loading with empty sources": {
		[]accessRow{
			{base: `[{"objectName":"D.S.UT","columns":[{"columnName":"C"}]}]`, modified: `[{"objectDomain":"Stage","objectName":"D.S.USTAGE","stageKind":"External Named"}]`},
			{base: `[{"objectName":"D.S.USTAGE","stageKind":"External Named"}]`, modified: `[{"objectName":"D.S.ULOADED","columns":[{"columnName":"C","directSources":[],"baseSources":[]}]}]`},
		},
		map[string]string{"impact UT.C": "USTAGE 1, ULOADED 2", "impact UT.OTHER": "", "lineage ULOADED.C": "USTAGE 1, UT 2"},
	},
	"location and locations, read and written": {
		[]accessRow{
			{direct: `[{"location":"file:///tmp/in.csv"},{"locations":["s3://b/x/","s3://b/y.z/"]}]`, modified: `[{"objectName":"D.S.LOC"}]`},
			{direct: `[{"objectName":"D.S.LOC"}]`, modified: `[{"locations":["s3://out/"]}]`},
		},
		map[string]string{"lineage LOC": "file:///tmp/in.csv 1, s3://b/x/ 1, s3://b/y.z/ 1", "impact =s3://b/x/": "LOC 1, s3://out/ 2"},
	},
	"INSERT ALL": {
		[]accessRow{{base: `[{"objectName":"D.S.MIN"}]`, modified: `[
			{"objectName":"D.S.M1","columns":[{"columnName":"A","directSources":[{"objectName":"D.S.MIN","columnName":"A"}]}]},
			{"objectName":"D.S.M2","columns":[{"columnName":"B","directSources":[{"objectName":"D.S.MIN","columnName":"B"}]}]}]`}},
		map[string]string{"impact MIN": "M1 1, M2 1", "impact MIN.B": "M2.B 1", "impact M1": ""},
	},
	"a clone": {
		[]accessRow{{modified: copied("ORIGINAL", "CLONED", "").modified, ddl: `{"objectName":"D.S.CLONED","operationType":"CREATE","properties":{}}`}},
		map[string]string{"impact ORIGINAL.C": "CLONED.C 1"},
	},
	"dbt's temporary table, renamed into place": {
		[]accessRow{copied("DRAW", "DM__DBT_TMP", "2026-02-01"), renamed("DM__DBT_TMP", "DM", "2026-02-02"), copied("DM", "DOUT", "2026-02-03")},
		map[string]string{"impact DRAW.C": "DM__DBT_TMP.C 1, DM.C 2, DOUT.C 3", "lineage DOUT": "DM 1, DM__DBT_TMP 2, DRAW 3"},
	},
	"a rename takes the table's past along, but not that of the name's next holder": {
		[]accessRow{
			copied("RIN", "ROLD", "2026-02-01"), copied("ROLD", "RFED", "2026-02-02"), renamed("ROLD", "RNEW", "2026-02-03"),
			copied("RLATER", "ROLD", "2026-02-04"), copied("ROLD", "RFEDLATER", "2026-02-05"),
			copied("RBOTH", "ROLD", "2026-02-04"), copied("RBOTH", "RIN", "2026-02-01"),
		},
		map[string]string{
			"impact RNEW.C": "RFED.C 1", "lineage RNEW": "ROLD 1, RIN 2, RBOTH 3", "impact RLATER": "ROLD 1, RFEDLATER 2",
			"impact RBOTH": "RIN 1, ROLD 1, RFEDLATER 2, RNEW 2, RFED 3",
		},
	},
	"a table that had one name twice": {
		[]accessRow{
			renamed("YA", "YC", "2026-02-01"), renamed("YC", "YA", "2026-02-02"), copied("YA", "YFED", "2026-02-03"),
			renamed("YA", "YB", "2026-02-04"), renamed("YB", "YC", "2026-02-05"),
		},
		map[string]string{"impact YC.C": "YFED.C 1", "impact YA": "YB 1, YFED 1, YC 2"},
	},
	"a swap's two rows, or one of them": {
		[]accessRow{
			copied("WIN", "WNEXT", "2026-02-01"), swapped("Table", "D.S.WLIVE", "D.S.WNEXT", "2026-02-02"), swapped("Table", "D.S.WNEXT", "D.S.WLIVE", "2026-02-02"),
			swapped("Table", "D.S.WOTHER", "D.S.WLIVE", "2026-02-03"),
		},
		map[string]string{"impact WIN.C": "WNEXT.C 1, WLIVE.C 2, WOTHER.C 3"},
	},
	"a swapped schema": {
		[]accessRow{
			{day: "2026-02-01", base: `[{"objectName":"D.S.BIN"}]`, modified: `[{"objectName":"D.GREEN.T"}]`},
			swapped("Schema", "D.BLUE", "D.GREEN", "2026-02-02"),
			{day: "2026-02-03", base: `[{"objectName":"D.S.BIN"}]`, modified: `[{"objectName":"D.GREEN.LATER"}]`},
		},
		map[string]string{"impact BIN": "D.GREEN.LATER 1, D.GREEN.T 1, D.BLUE.T 2", "lineage =D.BLUE.T": "D.GREEN.T 1, BIN 2"},
	},
	"other DDL makes no edge": {
		[]accessRow{
			{ddl: `{"objectName":"D.S.TAGGED","operationType":"ALTER","properties":{"columns":{"E":{"subOperationType":"ALTER","tags":{"D.S.PII":{"tagValue":{"value":"x"}}}}}}}`},
			{ddl: `{"objectName":"D.S.TAGGED","operationType":"DROP","properties":[]}`},
			{ddl: `{"objectName":"D.S.TAGGED","operationType":"CREATE","properties":{"objectName":{"value":"D.S.ELSE"}}}`},
		},
		map[string]string{"impact TAGGED": ""},
	},
	"quotes, dots and short names": {
		[]accessRow{
			{base: `[{"objectName":"\"D\".\"S\".\"QA\""}]`, modified: `[{"objectName":"D.S.\"a.b \"\"c\"\"\""}]`},
			{base: `[{"objectName":"d.s.\"a.b \"\"c\"\"\""}]`, modified: `[{"objectName":"mystage"},{"objectName":"D.S.it's \\"}]`},
		},
		map[string]string{"impact QA": `"a.b ""c""" 1, "it's \" 2, MYSTAGE 2`, "lineage =mystage": `"a.b ""c""" 1, QA 2`},
	},
	"empty column names, and a stream's hidden view": {
		[]accessRow{{direct: `[{"objectDomain":"Stream","objectName":"D.S.STREAM"}]`, modified: `[{"objectName":"D.S.SOUT","columns":[
			{"columnName":"","directSources":[{"objectName":"D.S.SIN","columnName":""}]},
			{"columnName":"C","baseSources":[{"objectName":"D.S.$SYS_VIEW_42","columnName":"C"}]}]}]`}},
		map[string]string{"lineage SOUT": "SIN 1, STREAM 1", "lineage SOUT.C": ""},
	},
	"truncation names no object": {
		[]accessRow{
			{id: "cut1", base: `[{"objectName":"D.S.TIN","columns":[{"columnId":-1,"columnName":"TRUNCATED"}]}]`,
				modified: `[{"objectName":"D.S.TOUT","columns":[{"columnId":-1,"columnName":"TRUNCATED"}]}]`},
			{id: "cut2", ddl: `{"objectName":"D.S.TOUT","operationType":"ALTER","properties":{"columns":"TRUNCATED"}}`},
			{id: "cut3", direct: `[{"objectName":"D.S.TOUT"}]`, modified: `[{"objectDomain":"TRUNCATED","objectId":-1,"objectName":"TRUNCATED"}]`},
			{id: "cut4", base: `[{"objectDomain":"TRUNCATED","objectId":-1,"objectName":"TRUNCATED"}]`, modified: `[{"objectName":"D.S.TIN"}]`},
			{id: "whole", modified: `[{"objectName":"D.S.TREAL","columns":[{"columnId":5,"columnName":"TRUNCATED","directSources":[{"objectName":"D.S.TIN","columnName":"C"}]}]}]`},
		},
		map[string]string{"impact TIN": "TOUT 1, TREAL 1", "lineage TIN": "", "impact TIN.C": "TREAL.TRUNCATED 1"},
	},
	"entries of no known shape": {
		[]accessRow{{id: "odd", direct: `[null, 7, "text", [], {"objectName":{"a":1}}, {"objectName":"D.S.ODD","columns":7,"joinObjects":"x","locations":[]}]`,
			modified: `[{"objectName":"D.S.EVEN","objectDomain":[1],"columns":[null,{"columnName":1,"directSources":"x","baseSources":[3,{}]}]}]`,
			ddl:      `{"objectName":5,"operationType":"CREATE","properties":"x"}`}},
		map[string]string{"impact ODD": "EVEN 1"},
	},
}

func TestLineageReadsEveryShape(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	var rows []accessRow
	for _, shape := range accessShapes {
		rows = append(rows, shape.rows...)
	}
	a.record(rows...)
	a.archive()
	for name, shape := range accessShapes {
		t.Run(name, func(t *testing.T) {
			for question, nodes := range shape.want {
				a.in(t).want(question, nodes)
			}
		})
	}

	a.Expect("SELECT QUERY_ID, REASON FROM FIRN.LINEAGE.UNKNOWNS ORDER BY 1",
		"cut1|truncated", "cut2|truncated", "cut3|truncated", "cut4|truncated", "odd|unreadable")
	a.wantReasons(a.ask("impact TIN.C"), "truncated 4 of the period's", "names no object in 1 of", "which columns link to these downstream objects: D.S.TOUT")
	a.wantReasons(a.ask("impact L0.C @2026-02-21.."), "no flow or dependency of this period mentions D.S.L0.C")
	a.Expect("SELECT SOURCE_NAME, SOURCE_DOMAIN, IS_DIRECT, IS_BASE FROM FIRN.LINEAGE.EDGES WHERE TARGET_COLUMN = 'Z' ORDER BY 1",
		"D.S.VBASE|TABLE|false|true", "D.S.VMID|VIEW|true|false")
	if got := a.ask("impact JWHERE.K").Influenced; len(got) != 1 || got[0] != "D.S.JOUT" {
		t.Errorf("a filter's column influences %q, want D.S.JOUT", got)
	}
	if got := a.ask("impact JMAIN.C").Influenced; len(got) != 0 {
		t.Errorf("a copied column also influences %q", got)
	}
	validateEvents(t, a, "impact L0", "lineage FT.P", "impact =s3://b/x/", "lineage LOC", "impact DRAW.C", "impact BARE1", "impact QA")
}

func TestLineageFollowsEveryKindOfDependency(t *testing.T) {
	t.Parallel()
	a := newTracing(t, lineageViews)
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.OBJECT_DEPENDENCIES VALUES
		(NULL, NULL, 'S3_ACCESS', 1, 'INTEGRATION', 'D', 'S', 'FILES', 1, 'STAGE', 'BY_ID'),
		('D', 'S', 'FILES', 1, 'STAGE', 'D', 'S', 'EXT', 1, 'EXTERNAL TABLE', 'BY_ID'),
		('D', 'S', 'EXT', 1, 'EXTERNAL TABLE', 'D', 'S', 'mat "v"', 2, 'MATERIALIZED VIEW', 'BY_NAME_AND_ID'),
		('D', 'S', 'mat "v"', 2, 'MATERIALIZED VIEW', 'D', 'S', 'FN', 3, 'FUNCTION', 'BY_NAME'),
		('D', 'S', 'mat "v"', 2, 'MATERIALIZED VIEW', 'D', 'S', 'FN', 4, 'FUNCTION', 'BY_NAME'),
		('D', 'S', 'FN', 3, 'FUNCTION', 'D', 'S', 'DYN', 5, 'DYNAMIC_TABLE', 'BY_NAME'),
		('SHARED', 'S', 'T', NULL, 'TABLE', 'D', 'S', 'DYN', 5, 'DYNAMIC TABLE', 'BY_NAME'),
		('D', 'S', 'DYN', 5, 'DYNAMIC TABLE', 'D', 'S', 'CHANGES', 6, 'STREAM', 'BY_ID')`)
	a.record(
		accessRow{direct: `[{"objectDomain":"Stream","objectName":"D.S.CHANGES"}]`, modified: `[{"objectDomain":"Dynamic table","objectName":"D.S.OUT"}]`},
		accessRow{direct: `[{"objectDomain":"Materialized view","objectName":"D.S.\"mat \"\"v\"\"\""}]`, modified: `[{"objectName":"D.S.COPY"}]`})
	a.archive()

	a.wantReasons(a.want("impact =S3_ACCESS", `FILES 1, EXT 2, "mat ""v""" 3, COPY 4, FN 4, DYN 5, CHANGES 6, OUT 7`))
	a.want("lineage CHANGES", `DYN 1, FN 2, SHARED.S.T 2, "mat ""v""" 3, EXT 4, FILES 5, S3_ACCESS 6`)
	a.wantReasons(a.want("impact EXT.C", ""), `objects: D.S."mat ""v"""`, "mentions D.S.EXT.C")
	a.Expect(`SELECT TARGET_DOMAIN FROM FIRN.LINEAGE.DEPENDENCIES WHERE TARGET_NAME = 'D.S.DYN'
		UNION SELECT TARGET_DOMAIN FROM FIRN.LINEAGE.EDGES WHERE TARGET_NAME = 'D.S.OUT'`, "DYNAMIC TABLE")

	graph, err := lineage.Reader{Session: a.person, Env: a.Env}.Graph(t.Context(), ledger.Period{}, false)
	a.Must(err)
	if len(graph.Edges) != 9 {
		t.Errorf("the whole graph has %d edges, want 9", len(graph.Edges))
	}
	validateEvents(t, a, "lineage OUT")
}
