package dialect

import (
	"fmt"
	"regexp"
	"strings"

	"firn/shared/sqltext"
)

// timeElements turns a format model into strftime's. The sandbox keeps microseconds, and no offset.
var timeElements = strings.NewReplacer(
	"YYYY", "%Y", "YY", "%y", "MMMM", "%B", "MON", "%b", "MM", "%m", "DD", "%d", "DY", "%a",
	"HH24", "%H", "HH12", "%I", "HH", "%H", "MI", "%M", "SS", "%S", "AM", "%p",
	"FF3", "%g", "FF6", "%f", "FF9", "%f000", "FF", "%f000", "TZH:TZM", "+00:00", "TZHTZM", "+0000", `"`, "", "%", "%%")

// scientific is the only format model for numbers that the sandbox has.
var scientific = regexp.MustCompile(`^FM0\.(0+)EE$`)

// formatted is TO_VARCHAR with a format model.
func formatted(value, format term) term {
	if format.constant == nil {
		Fail(Unsupported("a format that is not a literal"))
	}
	model := strings.ToUpper(*format.constant)
	if match := scientific.FindStringSubmatch(model); match != nil {
		sql := fmt.Sprintf(`regexp_replace(printf('%%.%dE', CAST(%s AS DOUBLE)), 'E\+?(-?)0*(\d)', 'E\1\2')`, len(match[1]), value.sql)
		return term{sql: sql, kind: sqltext.Varchar}
	}
	moment := "make_timestamp(" + asMicroseconds(value, false, false) + ")"
	if !strings.Contains(model, "YY") { // it may be a TIME, which has no date
		moment = byType(value, "TIMESTAMP '1970-01-01' + CAST(CAST("+value.sql+" AS VARCHAR) AS INTERVAL)", moment, sqltext.Time)
	}
	return term{sql: "strftime(" + moment + ", " + Literal(timeElements.Replace(model)) + ")", kind: sqltext.Varchar}
}
