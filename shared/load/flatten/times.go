package flatten

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// moment is a date, perhaps with a time and an offset. Reading it by hand is many times faster than trying layouts.
type moment struct {
	year, month, day     int
	hour, minute, second int
	fraction             []byte // digits, without zeros at the end
	offset               int    // minutes east of UTC; a time without one is in UTC
	hasTime              bool
	ambiguous            bool // it could not be read for want of date_order

	rest []byte
}

func appendTime(dst []byte, t sqltext.Type, text []byte, order string) (_ []byte, fits bool) {
	if t == timestampType {
		if dst, ok := appendUsual(dst, text); ok {
			return dst, true
		}
	}
	m := moment{rest: text}
	if t.Kind == sqltext.Time {
		fits = m.clock() && len(m.rest) == 0
	} else {
		fits = m.parse(text, order)
	}
	switch {
	case !fits || len(m.fraction) > t.Size || t.Kind == sqltext.Date && m.hasTime:
		return dst, false
	case t.Kind == sqltext.Date:
		return m.appendDate(dst), true
	case t.Kind == sqltext.Time:
		return m.appendClock(dst), true
	case t.Kind == sqltext.TimestampNTZ:
		utc := m.utc()
		m.year, m.month, m.day, m.hour, m.minute = utc.Year(), int(utc.Month()), utc.Day(), utc.Hour(), utc.Minute()
	}
	return m.appendTo(dst, t.Kind != sqltext.TimestampNTZ), true
}

// mayBeDate turns most text away at a glance: each spelling starts with a short number and a mark, or with a weekday.
func mayBeDate(text []byte) bool {
	return len(text) >= len("1/2/2006") && len(text) <= 48 &&
		(min(text[1], text[2], text[4]) < '0' && isDigit(text[0]) || text[3] == ',')
}

var (
	usualLeast = []byte("1000-00-00T00:00:00.000000000")
	usualMost  = []byte("2999-19-39T29:59:59.999999999")
	monthDays  = [12]byte{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
)

// appendUsual is a short cut for the spelling that nearly every program uses, 2006-01-02T15:04:05.000Z.
func appendUsual(dst, text []byte) (_ []byte, ok bool) {
	const seconds = len("2006-01-02T15:04:05")
	end := len(text) - 1
	if end < seconds || end == seconds+1 || end > seconds+10 || text[end] != 'Z' {
		return dst, false
	}
	var outside uint64 // eight bytes at once: a difference that is negative sets its top bit
	for i := 0; i < end; i += 8 {
		from := min(i, end-8)
		word := binary.LittleEndian.Uint64(text[from:])
		outside |= word | (word - binary.LittleEndian.Uint64(usualLeast[from:])) | (binary.LittleEndian.Uint64(usualMost[from:]) - word)
	}
	pair := func(i int) byte { return (text[i]-'0')*10 + text[i+1] - '0' }
	if outside&0x8080808080808080 != 0 || pair(5)-1 >= 12 || pair(8)-1 >= monthDays[pair(5)-1] || pair(11) >= 24 {
		return dst, false
	}
	return append(append(dst, text[:end]...), "+00:00"...), true
}

func (m *moment) parse(text []byte, order string) bool {
	if !mayBeDate(text) {
		return false
	}
	if m.rest = text; text[3] == ',' && strings.Contains("Mon Tue Wed Thu Fri Sat Sun", string(text[:3])) {
		m.rest = bytes.TrimPrefix(text[4:], []byte{' '})
	}
	if !m.date(order) || m.year < 1 || m.month < 1 || m.month > 12 || m.day < 1 {
		return false
	}
	if m.day > 28 && time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Day() != m.day {
		return false
	}
	if len(m.rest) == 0 {
		return true
	}
	m.hasTime = true
	if !m.oneOf("T t") || !m.clock() || !m.zone() || len(m.rest) > 0 {
		return false
	}
	return m.year > 1 && m.year < 9999 || m.utc().Year() >= 1 && m.utc().Year() <= 9999
}

// date reads 2006-01-02, 2006/1/2 and 2 Jan 2006, and with an order 02/01/2006 and 2.1.2006.
func (m *moment) date(order string) bool {
	if m.number(&m.year, 4, 4) {
		mark := m.rest
		return m.oneOf("-/") && m.number(&m.month, 1, 2) && m.skip(string(mark[:1])) && m.number(&m.day, 1, 2)
	}
	if !m.number(&m.day, 1, 2) {
		return false
	}
	mark := m.rest
	if !m.oneOf("/.- ") {
		return false
	}
	for month := time.January; month <= time.December && len(m.rest) > 0 && m.rest[0] > '9'; month++ {
		if name := month.String(); m.skip(name) || m.skip(name[:3]) {
			m.month = int(month)
			return m.skip(string(mark[:1])) && m.number(&m.year, 4, 4)
		}
	}
	if mark[0] == ' ' || !m.number(&m.month, 1, 2) || !m.skip(string(mark[:1])) || !m.number(&m.year, 4, 4) {
		return false
	}
	if order == "mdy" {
		m.day, m.month = m.month, m.day
	}
	m.ambiguous = order == ""
	return !m.ambiguous
}

func (m *moment) clock() bool {
	if !m.number(&m.hour, 1, 2) || !m.oneOf(":") || !m.number(&m.minute, 2, 2) {
		return false
	}
	if m.oneOf(":") && (!m.number(&m.second, 2, 2) || m.oneOf(".,") && !m.fractionDigits()) {
		return false
	}
	if pm := m.skip(" PM"); pm || m.skip(" AM") {
		if m.hour < 1 || m.hour > 12 {
			return false
		}
		if m.hour %= 12; pm {
			m.hour += 12
		}
	}
	return m.hour < 24 && m.minute < 60 && m.second < 60 // Snowflake has no leap second
}

func (m *moment) fractionDigits() bool {
	n, significant := 0, 0
	for ; n < len(m.rest) && isDigit(m.rest[n]); n++ {
		if m.rest[n] != '0' {
			significant = n + 1
		}
	}
	m.fraction, m.rest = m.rest[:significant], m.rest[n:]
	return n > 0 && significant <= timestampType.Size
}

// zone reads Z, UTC, GMT, +01, +0100 and +01:00, or nothing. Other names, such as CST, mean several things.
func (m *moment) zone() bool {
	if len(m.rest) == 0 || m.oneOf("Zz") || m.skip(" UTC") || m.skip(" GMT") {
		return true
	}
	m.skip(" ")
	sign, hours, minutes := m.rest, 0, 0
	if !m.oneOf("+-") || !m.number(&hours, 2, 2) {
		return false
	}
	if (m.oneOf(":") || len(m.rest) > 0) && !m.number(&minutes, 2, 2) {
		return false
	}
	if m.offset = hours*60 + minutes; m.offset == 0 {
		m.skip(" UTC") // as Go prints a time
	}
	if sign[0] == '-' {
		m.offset = -m.offset
	}
	return hours <= 14 && minutes < 60
}

func (m *moment) number(into *int, least, most int) bool {
	n, value := 0, 0
	for ; n < most && n < len(m.rest) && isDigit(m.rest[n]); n++ {
		value = value*10 + int(m.rest[n]-'0')
	}
	if n < least {
		return false
	}
	*into, m.rest = value, m.rest[n:]
	return true
}

func (m *moment) oneOf(marks string) bool {
	for i := 0; i < len(marks) && len(m.rest) > 0; i++ {
		if m.rest[0] == marks[i] {
			m.rest = m.rest[1:]
			return true
		}
	}
	return false
}

func (m *moment) skip(prefix string) bool {
	if len(m.rest) < len(prefix) || string(m.rest[:len(prefix)]) != prefix {
		return false
	}
	m.rest = m.rest[len(prefix):]
	return true
}

func (m *moment) utc() time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute-m.offset, m.second, 0, time.UTC)
}

// appendTo writes a form that Snowflake's documentation lists, which neither Z nor +0100 is.
func (m *moment) appendTo(dst []byte, zoned bool) []byte {
	dst = m.appendClock(append(m.appendDate(dst), 'T'))
	if !zoned {
		return dst
	}
	sign, offset := byte('+'), m.offset
	if offset < 0 {
		sign, offset = '-', -offset
	}
	return twoDigits(append(twoDigits(append(dst, sign), offset/60), ':'), offset%60)
}

func (m *moment) appendDate(dst []byte) []byte {
	dst = append(twoDigits(twoDigits(dst, m.year/100), m.year%100), '-')
	return twoDigits(append(twoDigits(dst, m.month), '-'), m.day)
}

func (m *moment) appendClock(dst []byte) []byte {
	dst = append(twoDigits(append(twoDigits(dst, m.hour), ':'), m.minute), ':')
	if dst = twoDigits(dst, m.second); len(m.fraction) > 0 {
		dst = append(append(dst, '.'), m.fraction...)
	}
	return dst
}

func twoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
