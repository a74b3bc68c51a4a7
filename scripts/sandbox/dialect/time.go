package dialect

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	isoTime   = regexp.MustCompile(`^(\d{4,5})-(\d\d?)-(\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)? ?(?:Z|([-+])(\d\d):?(\d\d)?)?)?$`)
	epochTime = regexp.MustCompile(`^-?\d{1,19}$`)

	otherLayouts = []string{"01/02/2006", "01/02/2006 15:04:05", "02-Jan-2006", time.RFC1123Z}
)

// ParseTime reads the formats that Snowflake detects by itself. With wall set
// it keeps the clock reading and ignores any offset, as TIMESTAMP_NTZ does.
func ParseTime(text string, wall bool) (time.Time, error) {
	text = strings.TrimSpace(text)
	if match := isoTime.FindStringSubmatch(text); match != nil {
		part := func(i int) int {
			value, _ := strconv.Atoi(match[i])
			return value
		}
		match[7] = (match[7] + "000000000")[:9]
		moment := time.Date(part(1), time.Month(part(2)), part(3), part(4), part(5), part(6), part(7), time.UTC)
		offset := time.Duration(part(9)*60+part(10)) * time.Minute
		if match[8] == "-" {
			offset = -offset
		}
		if wall {
			offset = 0
		}
		if int(moment.Month()) == part(2) && moment.Day() == part(3) && part(5) < 60 && part(6) < 60 {
			return moment.Add(-offset), nil
		}
	}
	if count, err := strconv.ParseInt(text, 10, 64); err == nil && epochTime.MatchString(text) {
		return fromEpoch(count), nil
	}
	for _, layout := range otherLayouts {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC(), nil
		}
	}
	return time.Time{}, Errorf(100035, "22007", "Timestamp '%s' is not recognized", text)
}

// fromEpoch guesses the unit from the size, as Snowflake does.
func fromEpoch(count int64) time.Time {
	const thousandYears = 31_536_000_000
	switch {
	case count < thousandYears:
		return time.Unix(count, 0).UTC()
	case count < thousandYears*1e3:
		return time.UnixMilli(count).UTC()
	case count < thousandYears*1e6:
		return time.UnixMicro(count).UTC()
	default:
		return time.Unix(0, count).UTC()
	}
}

// dateParts maps Snowflake's names for a part of a date to DuckDB's.
var dateParts = func() map[string]string {
	parts := map[string]string{}
	for part, spellings := range map[string]string{
		"year": "Y YY YYYY YR YEAR YEARS", "quarter": "Q QTR QUARTER QUARTERS", "month": "MM MON MONTH MONTHS",
		"week": "W WK WEEK WEEKS", "day": "D DD DAY DAYS DAYOFMONTH", "hour": "H HH HR HOUR HOURS",
		"minute": "M MI MIN MINUTE MINUTES", "second": "S SEC SECOND SECONDS",
		"millisecond": "MS MSEC MILLISECOND MILLISECONDS", "microsecond": "US USEC MICROSECOND MICROSECONDS",
		"dayofweek": "DOW DW WEEKDAY DAYOFWEEK", "isodow": "DOW_ISO DAYOFWEEKISO", "dayofyear": "DOY DAYOFYEAR",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			parts[spelling] = part
		}
	}
	return parts
}()
