package series_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"firn/scripts/series"
	"firn/shared/quality/anomaly"
)

func TestReadTakesFilesAsSaved(t *testing.T) {
	const clean = "timestamp,value\n2026-01-31T09:00:00Z,1250\n2026-01-31T13:00:00Z,7.5\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	nine := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)
	want := []anomaly.Point{{Time: nine, Value: 1250}, {Time: nine.Add(4 * time.Hour), Value: 7.5}}
	for name, text := range map[string]string{
		"clean":                        clean,
		"mark and CRLF":                "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs":             utf16,
		"no header":                    "\ufeff2026-01-31 09:00:00,1250\n2026-01-31 13:00:00,7.5",
		"newest first":                 "HOUR,COUNT(*)\n2026-01-31 05:00:00.000 -0800,7.5\n2026-01-31 01:00:00.000 -0800,1250\n",
		"blanks":                       "\n timestamp , value,\n\n2026-01-31 09:00 , 1250 ,\n2026-01-31 10:00,,\n2026-01-31 13:00, \"7.5\",\n,,\n  \n",
		"American Excel":               "timestamp,value\n1/31/26 9:00 AM,\"1,250\"\n1/31/26 1:00 PM,7.5\n",
		"British Excel":                "timestamp,value\n31/01/2026 09:00,1250\n31/01/2026 13:00,7.5\n",
		"German Excel":                 "sep=;\nZeit;Wert\n31.01.2026 09:00;1.250,0\n31.01.2026 13:00;7,5\n",
		"French Excel":                 "date;valeur\n31/01/2026 09:00;1\u202f250\n31/01/2026 13:00;7,5\n",
		"an index column":              ",value,timestamp\n0,1.25e3,2026-01-31 09:00:00+00:00\n1,7.5,2026-01-31 13:00:00+00\n",
		"a title":                      "Orders,\n,\nhour,orders\n2026-01-31 09:00,1250\n2026-01-31 13:00,7.5\n",
		"no header, decimal commas":    "31.01.2026 09:00;1250,0\n31.01.2026 13:00;7,5\n",
		"no header, first value empty": "2026-01-31 08:00,\n2026-01-31 09:00,1250\n2026-01-31 13:00,7.5\n",
		"Windows-1252 header":          "Zeit;Gr\xf6\xdfe\n2026-01-31 09:00;1250\n2026-01-31 13:00;7,5\n",
		"epochs":                       "1769850000,1250\n1769864400000,7.5\n",
	} {
		got, err := series.Read(strings.NewReader(text))
		if err != nil || !slices.EqualFunc(got, want, func(a, b anomaly.Point) bool { return a.Time.Equal(b.Time) && a.Value == b.Value }) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestReadNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "no rows",
		"timestamp,value\n":                   "no rows",
		"timestamp,value\nnoon,1\n":           `line 2: "noon" is not a timestamp`,
		"2026-13-01,1\n":                      `line 1: "2026-13-01" is not a timestamp`,
		"2026-01-01,1\n2026-01-02,NaN\n":      `line 2: "NaN" is not a number`,
		"2026-01-01,1\n2026-01-02,1,250\n":    "line 2: 3 fields",
		"2026-01-01\n":                        "line 1: 1 fields",
		"2026-01-01,1\n\n2026-01-01T00:00Z,2": "line 3: the same time as line 1",
		"1/2/2026,1\n1/3/2026,1\n":            "day/month or month/day",
		"2026-01-01;1.250\n":                  `line 1: the point in "1.250" could mark thousands`,
		"2026-01-01,\"1\n":                    "line 1: a quoted value is not closed",
		"PK\x03\x04":                          "Excel workbook",
		"day,orders,refunds\n":                "name the two to use",
	} {
		if _, err := series.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
