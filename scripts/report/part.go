package report

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// State is a verdict. A later one outranks an earlier.
type State int

// The states.
const (
	// Unused means that the configuration asks for nothing of the kind.
	Unused State = iota
	OK
	// Warning is worth knowing, and needs nobody today.
	Warning
	// Unknown means that data is missing, so that nothing can be called healthy.
	Unknown
	// Attention needs a person.
	Attention
)

func (s State) String() string {
	return [...]string{"unused", "ok", "warning", "unknown", "attention"}[s]
}

// MarshalText writes the String form.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Label is the state in a reader's words.
func (s State) Label() string {
	return [...]string{"Not in use", "Healthy", "Worth a look", "Incomplete", "Needs attention"}[s]
}

// Part is the verdict on one part of a report.
type Part struct {
	Name    string `json:"name"`
	Title   string `json:"-"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	// Findings are what is wrong, the worst first, and Incomplete is why more may be.
	Findings   []Finding `json:"findings"`
	Incomplete []string  `json:"incomplete"`
	// Unread is set if something that should be there could not be read. Incomplete says what.
	Unread bool `json:"unread,omitempty"`

	// from is the time of the oldest thing that the part shows.
	from time.Time
}

// Finding is something that is wrong.
type Finding struct {
	State State  `json:"state"`
	Text  string `json:"text"`
	// Anchor is the id of the row that shows it.
	Anchor string `json:"-"`
}

func (p *Part) found(state State, anchor, format string, args ...any) {
	p.Findings = append(p.Findings, Finding{state, fmt.Sprintf(format, args...), anchor})
}

// anchor makes an element's id from a name, which may hold any character.
func anchor(kind, name string) string {
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", kind, digest[:5])
}

func (p *Part) lacks(format string, args ...any) {
	p.Incomplete = including(p.Incomplete, fmt.Sprintf(format, args...))
}

// couldNotRead notes an error, if there is one.
func (p *Part) couldNotRead(what string, err error) {
	if err != nil {
		p.Unread = true
		p.lacks("%s could not be read: %v", what, err)
	}
}

// absent reports whether an error says that a job's table is not there, and notes it.
func (p *Part) absent(s Source, table sqltext.Name, err error) bool {
	if !snowflake.NotFound(err) {
		return false
	}
	p.noteAbsent(s, table.Display())
	return true
}

// noteAbsent counts a table as unread, since Snowflake does not say whether it is missing
// or hidden. In local nothing is hidden.
func (p *Part) noteAbsent(s Source, table string) {
	p.Summary = "No data"
	p.Unread = s.Env.Name != config.Local
	p.lacks("%s does not exist yet, or this role cannot read it", table)
}

// conclude gives the verdict. A part that has neither said anything nor failed is unused.
func (p *Part) conclude(err error) {
	p.couldNotRead("this part", err)
	if err != nil {
		p.Summary = "Could not be read"
	}
	switch {
	case len(p.Incomplete) > 0:
		p.State = Unknown
	case p.Summary == "":
		p.Summary = "Not configured"
	default:
		p.State = OK
	}
	slices.SortStableFunc(p.Findings, func(a, b Finding) int { return int(b.State - a.State) })
	if len(p.Findings) > 0 {
		p.State = max(p.State, p.Findings[0].State)
	}
}
