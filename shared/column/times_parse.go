package column

import (
	"bytes"
	"strings"
	"time"
)

// mayBeDate is a quick test that rules out most text. Each spelling starts with a short number and a mark, or with a weekday.
func mayBeDate(text []byte) bool {
	const shortest, longest = len("1/2/2006"), 48
	return len(text) >= shortest && len(text) <= longest &&
		(min(text[1], text[2], text[4]) < '0' && isDigit(text[0]) || text[3] == ',')
}

// parse reads a date or a timestamp. It works by hand, which is many times faster than trying layouts.
// The methods below it each read from the start of t.rest, and report whether they could.
func (t *dateTime) parse(text []byte, order string) bool {
	if !mayBeDate(text) {
		return false
	}
	t.rest = text
	if text[3] == ',' && strings.Contains("Mon Tue Wed Thu Fri Sat Sun", string(text[:3])) {
		t.rest = bytes.TrimPrefix(text[4:], []byte{' '})
	}
	if !t.date(order) || t.year < 1 || t.month < 1 || t.month > 12 || t.day < 1 {
		return false
	}
	if t.day > 28 && time.Date(t.year, time.Month(t.month), t.day, 0, 0, 0, 0, time.UTC).Day() != t.day {
		return false
	}
	if len(t.rest) == 0 {
		return true
	}
	t.hasTime = true
	return t.oneOf("T t") && t.clock() && t.zone() && len(t.rest) == 0
}

// date reads 2006-01-02, 2006/1/2 and 2 Jan 2006, and with an order 02/01/2006 and 2.1.2006.
func (t *dateTime) date(order string) bool {
	if t.number(&t.year, 4, 4) {
		mark := t.rest
		return t.oneOf("-/") && t.number(&t.month, 1, 2) && t.skip(string(mark[:1])) && t.number(&t.day, 1, 2)
	}
	if !t.number(&t.day, 1, 2) {
		return false
	}
	mark := t.rest
	if !t.oneOf("/.- ") {
		return false
	}
	for month := time.January; month <= time.December && len(t.rest) > 0 && t.rest[0] > '9'; month++ {
		if name := month.String(); t.skip(name) || t.skip(name[:3]) {
			t.month = int(month)
			return t.skip(string(mark[:1])) && t.number(&t.year, 4, 4)
		}
	}
	if mark[0] == ' ' || !t.number(&t.month, 1, 2) || !t.skip(string(mark[:1])) || !t.number(&t.year, 4, 4) {
		return false
	}
	if order == "mdy" {
		t.day, t.month = t.month, t.day
	}
	t.needsOrder = order == ""
	return !t.needsOrder
}

func (t *dateTime) clock() bool {
	if !t.number(&t.hour, 1, 2) || !t.oneOf(":") || !t.number(&t.minute, 2, 2) {
		return false
	}
	if t.oneOf(":") && (!t.number(&t.second, 2, 2) || t.oneOf(".,") && !t.fractionDigits()) {
		return false
	}
	if pm := t.skip(" PM"); pm || t.skip(" AM") {
		if t.hour < 1 || t.hour > 12 {
			return false
		}
		t.hour %= 12
		if pm {
			t.hour += 12
		}
	}
	return t.hour < 24 && t.minute < 60 && t.second < 60 // Snowflake has no leap second
}

func (t *dateTime) fractionDigits() bool {
	n, significant := 0, 0
	for ; n < len(t.rest) && isDigit(t.rest[n]); n++ {
		if t.rest[n] != '0' {
			significant = n + 1
		}
	}
	t.fraction = t.rest[:significant]
	t.rest = t.rest[n:]
	return n > 0 && significant <= timestampType.Size
}

// zone reads Z, UTC, GMT, +01, +0100 and +01:00, or nothing. Other names, such as CST, mean several things.
func (t *dateTime) zone() bool {
	t.hasOffset = len(t.rest) > 0
	if !t.hasOffset || t.oneOf("Zz") || t.skip(" UTC") || t.skip(" GMT") {
		return true
	}
	t.skip(" ")
	west := bytes.HasPrefix(t.rest, []byte("-"))
	var hours, minutes int
	if !t.oneOf("+-") || !t.number(&hours, 2, 2) {
		return false
	}
	if (t.oneOf(":") || len(t.rest) > 0) && !t.number(&minutes, 2, 2) {
		return false
	}
	t.offset = hours*60 + minutes
	if t.offset == 0 {
		t.skip(" UTC") // as Go prints a time
	}
	if west {
		t.offset = -t.offset
	}
	return hours <= 14 && minutes < 60
}

func (t *dateTime) number(into *int, least, most int) bool {
	n, value := 0, 0
	for ; n < most && n < len(t.rest) && isDigit(t.rest[n]); n++ {
		value = value*10 + int(t.rest[n]-'0')
	}
	if n < least {
		return false
	}
	*into = value
	t.rest = t.rest[n:]
	return true
}

func (t *dateTime) oneOf(marks string) bool {
	for i := 0; i < len(marks) && len(t.rest) > 0; i++ {
		if t.rest[0] == marks[i] {
			t.rest = t.rest[1:]
			return true
		}
	}
	return false
}

func (t *dateTime) skip(prefix string) bool {
	if len(t.rest) < len(prefix) || string(t.rest[:len(prefix)]) != prefix {
		return false
	}
	t.rest = t.rest[len(prefix):]
	return true
}
