package load_test

import "testing"

func TestKeysAndFileNamesCompareExactlyUnderACollation(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"batch", "direct"} {
		l := newLoading(t, "key: id", "mode: "+mode)
		l.SandboxOnly()
		file := func(id string) string {
			if mode == "direct" {
				return l.Parquet("SELECT '" + id + "' AS id")
			}
			return `{"id":"` + id + `"}`
		}
		l.Exec("ALTER DATABASE FIRN SET DEFAULT_DDL_COLLATION = 'en-ci-ai'")
		for _, schema := range []string{"PUBLIC", "LOADS"} {
			l.Exec("ALTER SCHEMA FIRN." + schema + " UNSET DEFAULT_DDL_COLLATION")
		}
		l.batch("1", file("ae"), "2", file("AE"), "keyless", file(""))
		l.batch("3", file("aE"), "4", file("aé"), "5", file("ae"), "KEYLESS", file(""))
		l.Expect("SELECT COUNT(*), COUNT_IF(ID = 'AE') FROM EVENTS", "6|4")
	}
}

func TestAKeyIsFoundInUnmappedData(t *testing.T) {
	t.Parallel()
	l := newLoading(t, "new_columns: unmapped")
	l.batch("1", ndjson(`{"id":"a"}`, `{"id":7}`))
	l.Reconfigure(webLoad("new_columns: unmapped", "key: id"))
	l.batch("2", ndjson(`{"id":"a"}`, `{"id":"A"}`, `{"id":7}`))
	l.Expect("SELECT ID FROM EVENTS WHERE _FILE = 'web/2'", "A")
}
