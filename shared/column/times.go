package column

import (
	"encoding/binary"
	"time"

	"firn/shared/sqltext"
)

// dateTime is a date, a time of day, or both.
type dateTime struct {
	year, month, day     int
	hour, minute, second int
	fraction             []byte // digits, without zeros at the end
	offset               int    // minutes east of UTC
	hasTime, hasOffset   bool

	rest       []byte // the text that has not been parsed yet
	needsOrder bool   // parsing failed because no date_order is set
}

// ParseTime reads a date or a timestamp, and returns it in UTC, to the second. A date is its midnight in UTC.
func (c *Conventions) ParseTime(text []byte) (_ time.Time, ok bool) {
	var t dateTime
	if !t.parse(text, c.DateOrder) || t.hasTime && !t.placeIn(c.Zone) {
		return time.Time{}, false
	}
	return t.utc(), true
}

// truncateTime is Fit for a timestamp with more digits of fraction than its column has, and drops those digits.
func (c *Conventions) truncateTime(dst []byte, to sqltext.Type, text []byte) []byte {
	var t dateTime
	if !t.parse(text, c.DateOrder) || !t.placeIn(c.Zone) {
		return dst
	}
	t.fraction = t.fraction[:min(len(t.fraction), to.Size)]
	dst, _ = c.fitTime(dst, to, t.appendZoned(nil))
	return dst
}

func (c *Conventions) fitTime(dst []byte, to sqltext.Type, text []byte) (_ []byte, fits bool) {
	if to == timestampType && isCommonTimestamp(text) {
		return appendCommonTimestamp(dst, text), true
	}
	if c.Chosen && to.IsTimestamp() {
		if at, ok := parseEpoch(text); ok {
			text = at.AppendFormat(nil, time.RFC3339Nano)
		}
	}
	t := dateTime{rest: text}
	switch to.Kind {
	case sqltext.Time:
		fits = t.clock() && len(t.rest) == 0
	case sqltext.Date:
		fits = t.parse(text, c.DateOrder) && !t.hasTime
	default:
		fits = t.parse(text, c.DateOrder) && t.placeIn(c.Zone)
	}
	switch {
	case !fits || len(t.fraction) > to.Size:
		return dst, false
	case to.Kind == sqltext.Date:
		return t.appendDate(dst), true
	case to.Kind == sqltext.Time:
		return t.appendClock(dst), true
	case to.Kind == sqltext.TimestampNTZ:
		t.set(t.utc())
		return t.appendLocal(dst), true
	}
	return t.appendZoned(dst), true
}

// Each byte of a common timestamp lies between these two.
var (
	commonLeast = []byte("1000-00-00T00:00:00.000000000")
	commonMost  = []byte("2999-19-39T29:59:59.999999999")
)

var monthDays = [12]byte{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// isCommonTimestamp is a quick test for the spelling that nearly every program uses, 2006-01-02T15:04:05.000Z.
// It leaves 29 February to the parser.
func isCommonTimestamp(text []byte) bool {
	const seconds = len("2006-01-02T15:04:05")
	end := len(text) - 1
	if end < seconds || end == seconds+1 || end > len(commonLeast) || text[end] != 'Z' {
		return false
	}
	// It compares eight bytes at once: a difference that is negative sets its byte's top bit.
	var outside uint64
	for i := 0; i < end; i += 8 {
		from := min(i, end-8)
		word := binary.LittleEndian.Uint64(text[from:])
		least := binary.LittleEndian.Uint64(commonLeast[from:])
		most := binary.LittleEndian.Uint64(commonMost[from:])
		outside |= word | (word - least) | (most - word)
	}
	if outside&0x8080808080808080 != 0 {
		return false
	}
	pair := func(i int) byte { return (text[i]-'0')*10 + text[i+1] - '0' }
	month, day, hour := pair(5), pair(8), pair(11)
	return month >= 1 && month <= 12 && day >= 1 && day <= monthDays[month-1] && hour < 24
}

func appendCommonTimestamp(dst, text []byte) []byte {
	dst = append(dst, text[:len(text)-len("Z")]...)
	return append(dst, "+00:00"...)
}

func (t *dateTime) utc() time.Time {
	return time.Date(t.year, time.Month(t.month), t.day, t.hour, t.minute-t.offset, t.second, 0, time.UTC)
}

// placeIn takes a time that has no offset to be on a zone's clocks. It reports whether Snowflake has the year in which that falls.
func (t *dateTime) placeIn(zone *time.Location) bool {
	if zone != nil && !t.hasOffset {
		t.set(time.Date(t.year, time.Month(t.month), t.day, t.hour, t.minute, t.second, 0, zone))
	}
	return t.year > 1 && t.year < 9999 || min(t.year, t.utc().Year()) >= 1 && max(t.year, t.utc().Year()) <= 9999
}

// set keeps the fraction.
func (t *dateTime) set(at time.Time) {
	_, seconds := at.Zone()
	if seconds%60 != 0 { // as before zones were standard; Snowflake's offsets are whole minutes
		at, seconds = at.UTC(), 0
	}
	t.year, t.month, t.day = at.Year(), int(at.Month()), at.Day()
	t.hour, t.minute, t.second = at.Clock()
	t.offset = seconds / 60
}

// appendZoned writes the offset as +01:00. Snowflake's documentation lists that form, but neither Z nor +0100.
func (t *dateTime) appendZoned(dst []byte) []byte {
	sign := byte('+')
	if t.offset < 0 {
		sign = '-'
	}
	minutes := max(t.offset, -t.offset)
	dst = t.appendLocal(dst)
	dst = twoDigits(append(dst, sign), minutes/60)
	return twoDigits(append(dst, ':'), minutes%60)
}

func (t *dateTime) appendLocal(dst []byte) []byte {
	dst = t.appendDate(dst)
	return t.appendClock(append(dst, 'T'))
}

func (t *dateTime) appendDate(dst []byte) []byte {
	dst = twoDigits(dst, t.year/100)
	dst = twoDigits(dst, t.year%100)
	dst = twoDigits(append(dst, '-'), t.month)
	return twoDigits(append(dst, '-'), t.day)
}

func (t *dateTime) appendClock(dst []byte) []byte {
	dst = twoDigits(dst, t.hour)
	dst = twoDigits(append(dst, ':'), t.minute)
	dst = twoDigits(append(dst, ':'), t.second)
	if len(t.fraction) > 0 {
		dst = append(dst, '.')
		dst = append(dst, t.fraction...)
	}
	return dst
}

func twoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
