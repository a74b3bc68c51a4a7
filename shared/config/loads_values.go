package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// LoadTable is a table's name, whose last part may be a template.
type LoadTable struct {
	sqltext.Name
	// Template stands in place of Object.
	Template string
}

// UnmarshalText reads [[DB.]SCHEMA.]TABLE.
func (t *LoadTable) UnmarshalText(text []byte) (err error) {
	*t = LoadTable{}
	literal, _, isTemplate := strings.Cut(string(text), "{{")
	if !isTemplate {
		t.Name, err = sqltext.ParseName(literal)
		return err
	}
	start := strings.LastIndex(literal, ".") + 1
	if t.Name, err = sqltext.ParseName(literal[:start] + "TEMPLATE"); err != nil {
		return err
	}
	if _, err = ParseTemplate(string(text[start:])); err == nil {
		t.Object = ""
		t.Template = string(text[start:])
	}
	return err
}

// Display writes what UnmarshalText reads.
func (t LoadTable) Display() string {
	return strings.Trim(t.Name.Display()+"."+t.Template, ".")
}

// MarshalText writes the Display form.
func (t LoadTable) MarshalText() ([]byte, error) { return []byte(t.Display()), nil }

// Moment is a date, which stands for its start in UTC, or a time in RFC 3339.
type Moment struct{ time.Time }

// UnmarshalText reads either form.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.DateTime} {
		if m.Time, err = time.Parse(layout, string(text)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is not a date or time: write 2026-01-31 or 2026-01-31T09:00:00Z", text)
}

// Size is a number of bytes, such as 500MB or 4GiB.
type Size int64

var sizePattern = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?$`)

// UnmarshalText reads a size, with or without a unit.
func (s *Size) UnmarshalText(text []byte) error {
	match := sizePattern.FindStringSubmatch(string(text))
	if match == nil {
		return fmt.Errorf("%q is not a size: write a number and a unit, as in 500MB or 4GiB", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	step := 1000.0
	if match[3] != "" {
		step = 1024
	}
	if match[2] != "" {
		for range strings.Index("KMGT", strings.ToUpper(match[2])) + 1 {
			size *= step
		}
	}
	*s = Size(min(size, 1<<60))
	return nil
}
