package quality

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"firn/shared/sqltext"
)

// A measure is how the sql engine gets a rule's value.
type measure struct {
	probes []probe
	// combine makes the value from the probes' answers, none of them NULL. Without it, the value is the first.
	combine func(values []json.Number, now time.Time) json.Number
	// newest, if set, is the probe for a time that must not lie in the future, where the value alone does not tell.
	newest probe
	// rows is the query that shows the rows behind a failure, and detail ends the failure's message.
	rows, detail string
	// widened is set if the window reaches back further than the rule says.
	widened bool
	// columns is what SCHEMA_CHANGE_COUNT compares with next time.
	columns map[sqltext.Ident]columnMemory
}

// value is that of one group or, for the empty group, of all rows. It is empty for NULL.
func (m measure) value(known answers, group Group, now time.Time) (json.Number, error) {
	values := make([]json.Number, len(m.probes))
	for i, p := range m.probes {
		a := known.to(p)
		if group != "" {
			a = a.groups[group]
		}
		if a.err != nil || a.value == "" {
			return "", a.err
		}
		values[i] = a.value
	}
	if m.combine == nil {
		return values[0], nil
	}
	return m.combine(values, now), nil
}

// constant is a measure whose value is known without a scan.
func constant(value, rows string) measure {
	return measure{combine: func([]json.Number, time.Time) json.Number { return json.Number(value) }, rows: rows}
}

func difference(a, b []probe) measure {
	return measure{
		probes: slices.Concat(a, b),
		combine: func(values []json.Number, _ time.Time) json.Number {
			return number(integer(values[0]) - integer(values[1]))
		},
		rows: fmt.Sprintf("SELECT (%s), (%s)", statement(a), statement(b)),
	}
}

func age(newest []json.Number, now time.Time) json.Number {
	return number(now.Unix() - integer(newest[0]))
}

func number(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

// integer reads the answer to a probe that can only give a whole number.
func integer(n json.Number) int64 {
	value, _ := n.Int64()
	return value
}
