package evidence_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// model is an account's life, and what a perfect archive of it holds. It shares no code with firn.
type model struct {
	random *rand.Rand
	now    time.Time
	events []*event
	usage  []*bucket
	things []*version
	// textCodes is set once the source's CODE has become text, and hasLate once it has gained LATE.
	textCodes, hasLate bool
	erased             []string
}

type event struct {
	id                 int
	at                 time.Time
	undated            bool
	person, state, doc string
	ratio              float64
	big, fine, late    string
}

type bucket struct {
	hour    time.Time
	credits string
}

type version struct {
	name     string
	size     int
	from, to time.Time
}

const modelKeep = 130 * config.Day

func (m *model) digits(count int) string {
	text := fmt.Sprint(1 + m.random.IntN(9))
	for len(text) < count {
		text += fmt.Sprint(m.random.IntN(10))
	}
	return text
}

func (m *model) inSource(at time.Time) bool { return m.now.Sub(at) < 59*config.Day }
func (m *model) kept(at time.Time) bool     { return m.now.Sub(at) <= modelKeep }

// live lets some days pass. Times lie at midnight and runs after noon, so that no retry moves a row across an edge.
func (m *model) live(days int) {
	m.now = m.now.Add(time.Duration(days) * config.Day)
	today := m.now.Truncate(config.Day)
	for _, e := range m.events {
		if e.undated {
			e.undated, e.at = false, today
		} else if m.inSource(e.at) && m.random.IntN(3) == 0 {
			e.state = m.digits(3)
		}
	}
	for range 1 + m.random.IntN(3) {
		e := &event{
			id: len(m.events) + 1, at: today.AddDate(0, 0, -m.random.IntN(20)), undated: m.random.IntN(6) == 0,
			person: fmt.Sprintf("person%d@example.com", len(m.events)), ratio: math.Float64frombits(m.random.Uint64() &^ (1 << 62)),
			big: m.digits(38), fine: m.digits(18) + "." + m.digits(20),
			doc: fmt.Sprintf(`{"big":%s,"list":[null,"%s"]}`, m.digits(38), m.digits(5)),
		}
		if m.hasLate {
			e.late = m.digits(4)
		}
		m.events = append(m.events, e)
	}
	// The source merges the last two rows of usage, which are of one hour.
	if last := len(m.usage) - 1; last > 0 && m.now.Sub(m.usage[last].hour) < 50*config.Day && m.random.IntN(2) == 0 {
		m.usage = m.usage[:last]
		m.usage[last-1].credits = m.digits(6) + "." + m.digits(9)
	}
	m.usage = append(m.usage, &bucket{today, "1." + m.digits(9)}, &bucket{today, "2." + m.digits(9)})

	name := fmt.Sprint("T", m.random.IntN(3))
	for _, v := range m.things {
		if v.name == name && v.to.IsZero() {
			v.to = m.now
		}
	}
	m.things = append(m.things, &version{name: name, size: len(m.things), from: m.now})
	m.textCodes = m.textCodes || m.random.IntN(6) == 0
	m.hasLate = m.hasLate || m.random.IntN(6) == 0
}

func text(value string) string { return "NULLIF(" + sqltext.Literal(value) + ", '')" }

// eventsSQL selects the events that the source shows, or else those that the archive should hold.
func (m *model) eventsSQL(archived bool) string {
	var rows []string
	for _, e := range m.events {
		if !e.undated && (!m.kept(e.at) || !archived && !m.inSource(e.at)) {
			continue
		}
		at, note, code, late := sqltext.Literal(e.at), "from "+e.person, fmt.Sprint(e.id, "::NUMBER(38,0)"), ""
		if e.undated {
			at = "NULL::TIMESTAMP_LTZ"
		}
		if archived && slices.Contains(m.erased, e.person) {
			note = ""
		}
		if m.textCodes {
			code += "::VARCHAR"
		}
		if m.hasLate {
			late = ", " + text(e.late) + " AS LATE"
		}
		rows = append(rows, sqltext.Fill(`
			SELECT {id}::NUMBER(38,0) AS ID, {at} AS HAPPENED, {note} AS NOTE, {state} AS STATE, {code} AS CODE, {ratio} AS RATIO,
			  '{big}'::NUMBER(38,0) AS BIG, '{fine}'::NUMBER(38,20) AS FINE, PARSE_JSON('{doc}') AS DOC{late}`, sqltext.Parts{
			"id": e.id, "at": at, "note": text(note), "state": text(e.state), "code": code, "ratio": sqltext.Literal(e.ratio),
			"big": e.big, "fine": e.fine, "doc": e.doc, "late": late,
		}))
	}
	return strings.Join(rows, " UNION ALL ")
}

func (m *model) usageSQL(has func(time.Time) bool) string {
	var rows []string
	for _, b := range m.usage {
		if has(b.hour) {
			rows = append(rows, fmt.Sprintf("SELECT %s AS HOUR_START, 'S' AS SERVICE, '%s'::NUMBER(38,9) AS CREDITS", sqltext.Literal(b.hour), b.credits))
		}
	}
	return strings.Join(rows, " UNION ALL ")
}

// sourceSQL makes the source show the present.
func (m *model) sourceSQL() string {
	var current []string
	for _, v := range m.things {
		if v.to.IsZero() {
			current = append(current, fmt.Sprintf("('%s', %d)", v.name, v.size))
		}
	}
	return fmt.Sprintf(`
		CREATE OR REPLACE TABLE SRC.PUBLIC.EVENTS AS %s;
		INSERT OVERWRITE INTO SRC.PUBLIC.USAGE %s;
		INSERT OVERWRITE INTO SRC.PUBLIC.THINGS (NAME, SIZE) VALUES %s`, m.eventsSQL(false), m.usageSQL(m.inSource), strings.Join(current, ", "))
}

// archived returns, for each table, a query and one for the rows that it should give.
func (m *model) archived() map[string]string {
	var versions []string
	for _, v := range m.things {
		to := "NULL::DATE"
		if !v.to.IsZero() {
			to = sqltext.Literal(v.to) + "::DATE"
		}
		if v.to.IsZero() || m.kept(v.to) {
			versions = append(versions, fmt.Sprintf("SELECT '%s' AS NAME, %d AS SIZE, %s::DATE AS BEGAN, %s AS ENDED", v.name, v.size, sqltext.Literal(v.from), to))
		}
	}
	late := ""
	if m.hasLate {
		late = ", LATE"
	}
	return map[string]string{
		"SELECT ID, HAPPENED, NOTE, STATE, CODE, RATIO, BIG, FINE, DOC" + late + " FROM " + events: m.eventsSQL(true),
		"SELECT HOUR_START, SERVICE, CREDITS FROM " + usage:                                        m.usageSQL(m.kept),
		"SELECT NAME, SIZE, _VALID_FROM::DATE AS BEGAN, _VALID_TO::DATE AS ENDED FROM " + things:   strings.Join(versions, " UNION ALL "),
	}
}
