package load_test

import "testing"

func TestDirectWidens(t *testing.T) {
	t.Parallel()
	l := newDirect(t, "key: k")
	l.batch("1", l.Parquet("SELECT 1 AS k, 10 AS price, 1 AS id, DATE '2026-01-02' AS day, 1.5::DECIMAL(9,1) AS exact"))
	l.batch("2", l.Parquet("SELECT 'a' AS k, 10.49::DOUBLE AS price, 'ord_2' AS id, TIMESTAMP '2026-01-03 10:00:00' AS day, 0.125::DECIMAL(9,3) AS exact"))
	l.batch("3", l.Parquet("SELECT 1 AS k"))
	l.expectColumns("K VARCHAR", "DAY TIMESTAMP_TZ(9)", "EXACT NUMBER(38,3)", "ID VARCHAR", "PRICE FLOAT")
	l.Expect("SELECT K, PRICE, ID, DAY, EXACT, _UNMAPPED_DATA FROM EVENTS ORDER BY _FILE",
		"1|10|1|2026-01-02T00:00:00Z|1.500|NULL", "a|10.49|ord_2|2026-01-03T10:00:00Z|0.125|NULL")
	l.Expect("SELECT FILE FROM LOADS.QUARANTINE")
}

func TestDirectGivesTwinsAColumnEach(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	both := l.Parquet(`FROM (VALUES (1, 400, 20), (2, NULL, 25)) t(id, "Margin", "Margin %")`)
	l.batch("1", both)
	l.batch("2", l.Parquet(`SELECT 3 AS id, 30 AS "Margin %"`))
	l.Reconfigure(webLoad("mode: direct", `drop: ["Margin %"]`))
	l.batch("3", both)
	l.Expect("SELECT MARGIN, MARGIN__2, _UNMAPPED_DATA FROM EVENTS ORDER BY _FILE, ID",
		"400|20|NULL", "NULL|25|NULL", "NULL|30|NULL", "400|NULL|NULL", "NULL|NULL|NULL")
}

func TestDirectSetsAFarYearAside(t *testing.T) {
	t.Parallel()
	l := newDirect(t)
	l.batch("1", l.Parquet(`FROM (VALUES (TIMESTAMP '2024-03-01 10:00:00', DATE '2024-03-01'),
		(TIMESTAMP '20211-01-01 00:00:00', DATE '20211-01-01')) t("at", "day")`))
	l.Expect(`SELECT "AT", DAY::VARCHAR, TO_JSON(_UNMAPPED_DATA) FROM EVENTS ORDER BY _LINE`,
		"2024-03-01T10:00:00Z|2024-03-01|NULL", `NULL|NULL|{"AT":"20211-01-01T00:00:00.000000000","DAY":"20211-01-01"}`)
	l.Equal(l.strays(), []string{"AT", "DAY"})
}

func TestDirectTakesFieldsFromPartitionFolders(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"parquet", "json"} {
		l := newDirect(t, "format: "+format)
		plain, own := `{"n":1}`, `{"n":1,"dt":9}`
		if format == "parquet" {
			plain, own = l.Parquet("SELECT 1 AS n"), l.Parquet("SELECT 1 AS n, 9 AS dt")
		}
		l.batch("dt=1/p", plain, "dt=2/day=2026-01-02/city=S%C3%A3o/p", plain)
		l.batch("dt=3/p", own, "dt=4/p", plain, "p", plain)
		l.Expect("SELECT DT + 0, DAY + 1 = '2026-01-03'::DATE, CITY, _UNMAPPED_DATA FROM EVENTS ORDER BY _FILE",
			"1|NULL|NULL|NULL", "2|true|São|NULL", "9|NULL|NULL|NULL", "4|NULL|NULL|NULL", "NULL|NULL|NULL|NULL")
	}
}
