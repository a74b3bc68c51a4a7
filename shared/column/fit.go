package column

import (
	"bytes"
	"strconv"
	"time"
	"unicode/utf8"

	"firn/shared/sqltext"
)

// Conventions are the settings that say how a load's values are to be read.
type Conventions struct {
	DecimalMark string         // "," or "."; either also allows grouped digits in CSV
	DateOrder   string         // "dmy" or "mdy"
	Zone        *time.Location // of times that have no offset; nil means UTC
	Jitsu       bool           // as in Jitsu's tables, an array or a date makes a new column VARCHAR
	// Chosen says that a person chose the column's type. It then also takes amounts of money, 12E3 and times since 1970,
	// and if it is a FLOAT, it rounds long decimals.
	Chosen bool
}

// Fit appends text that Snowflake casts to exactly v in a column of type t. If there is no such text, it returns dst and false.
// Empty text stands for NULL in any column but a VARCHAR.
//
// A CSV value that holds JSON is only a string here, unless the caller has made it [Nested].
func (c *Conventions) Fit(dst []byte, t sqltext.Type, v Value) (_ []byte, fits bool) {
	switch {
	case v.Kind == Broken:
		return dst, false
	case t.Kind == sqltext.Varchar:
		if len(v.Text) > t.Size && utf8.RuneCount(v.Text) > t.Size {
			return dst, false
		}
		return append(dst, v.Text...), true
	case v.Kind == Cell && len(v.Text) == 0:
		return dst, true
	case v.IsBlank() && t.Kind != sqltext.Variant:
		return dst, true
	case t.IsSemiStructured():
		return fitSemiStructured(dst, t, v)
	}
	if v.Kind == Cell {
		v.Text = bytes.Trim(v.Text, " ")
	}
	switch t.Kind {
	case sqltext.Number, sqltext.Float:
		return c.fitNumber(dst, t, v)
	case sqltext.Date, sqltext.Time, sqltext.TimestampTZ, sqltext.TimestampLTZ, sqltext.TimestampNTZ:
		return c.fitTime(dst, t, v.Text)
	case sqltext.Boolean:
		if value, ok := parseBoolean(v.Text); ok {
			return strconv.AppendBool(dst, value), true
		}
	}
	return dst, false
}

// Nearest is for a value that Fit refused only because it has more digits of fraction than a timestamp or a FLOAT keeps.
// It appends the nearest that the column holds. For any other value or type it returns dst.
func (c *Conventions) Nearest(dst []byte, t sqltext.Type, v Value) []byte {
	if t.IsTimestamp() && c.Jitsu {
		return c.truncateTime(dst, t, v.Text)
	}
	if number, ok := c.number(v); ok && t.Kind == sqltext.Float && number.Kind == Fraction && floatHolds(number) {
		return append(dst, number.Text...)
	}
	return dst
}

// FitsAsWritten is a quick test for the commonest values. If it is true, Fit would append v.Text. If it is false, ask Fit.
func FitsAsWritten(t sqltext.Type, v Value) bool {
	if v.Kind == Integer {
		return t.Kind == sqltext.Number && len(v.Text) <= t.Size-t.Scale
	}
	return v.Kind == String && t.Kind == sqltext.Varchar && len(v.Text) <= t.Size
}

// parseBoolean does not take 1 and 0, which are numbers.
func parseBoolean(text []byte) (value, ok bool) {
	switch string(text) {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

func fitSemiStructured(dst []byte, t sqltext.Type, v Value) (_ []byte, fits bool) {
	switch {
	case v.Kind == Nested:
		isArray := v.Text[0] == '['
		fits = t.Kind == sqltext.Variant || isArray == (t.Kind == sqltext.Array)
	case t.Kind != sqltext.Variant:
		fits = false
	case v.Kind == String || v.Kind == Cell:
		v.Text = appendJSONString(nil, v.Text)
		fits = len(v.Text) <= MaxValueBytes
	case v.Kind == Integer || v.Kind == Fraction:
		fits = VariantHolds(v)
	default:
		fits = v.Kind == Boolean
	}
	if !fits {
		return dst, false
	}
	return append(dst, v.Text...), true
}
