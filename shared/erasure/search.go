// Package erasure is what the jobs share in finding and erasing a person's data: the request,
// the SQL that recognises a value, and the receipt. It sends nothing, and stores no value.
package erasure

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Bounds on a request. A value below shortest is also part of what others wrote, and equal to their figures.
const (
	mostValues = 50
	shortest   = 4
	longest    = 1000
)

// Request asks a function to search for some values. It must reach no log and no record.
type Request struct {
	// ID names the erasure. Only Apply needs it.
	ID     string   `json:"id,omitempty"`
	Values []string `json:"values"`
	// In narrows the search to some tables or columns, each as TABLE or TABLE.COLUMN.
	In []string `json:"in,omitempty"`
	// Check reads no row, and only finds the places of In. Apply erases. With neither, the function counts.
	Check bool `json:"check,omitempty"`
	Apply bool `json:"apply,omitempty"`
}

// Search is a request that has been found valid.
type Search struct {
	ID           string
	Check, Apply bool

	values []string
	places []place
}

// place is an entry of Request.In.
type place struct {
	text string
	path []sqltext.Ident
}

// Parse checks a request. Its errors quote no value.
func (r Request) Parse(env *config.Env) (Search, error) {
	s := Search{ID: r.ID, Check: r.Check, Apply: r.Apply && !r.Check}
	if err := CheckHold(env); err != nil && r.Apply {
		return s, err
	}
	switch {
	case s.Apply && r.ID == "":
		return s, errors.New(`an erasure needs an "id"`)
	case len(r.Values) == 0 || len(r.Values) > mostValues:
		return s, fmt.Errorf("give from 1 to %d values, and split a longer list", mostValues)
	}
	places, err := parsePlaces(r.In)
	if err != nil {
		return s, err
	}
	s.places = places
	for i, value := range r.Values {
		value = strings.TrimSpace(value)
		if err := checkValue(value); err != nil {
			return s, fmt.Errorf("value %d %w", i+1, err)
		}
		s.values = append(s.values, value)
	}
	if s.hasShort() && len(s.places) == 0 {
		return s, errShort
	}
	return s, nil
}

func parsePlaces(in []string) (places []place, _ error) {
	for _, text := range in {
		path, err := sqltext.ParsePath(text)
		if err != nil {
			return nil, fmt.Errorf("--in takes TABLE or TABLE.COLUMN: %w", err)
		}
		places = append(places, place{text, path})
	}
	return places, nil
}

// CheckHold fails while a legal hold stands.
func CheckHold(env *config.Env) error {
	if env.Archive.Hold == "" {
		return nil
	}
	return fmt.Errorf("nothing is erased while archive.hold stands (%s): once the hold is lifted, remove that key and deploy", env.Archive.Hold)
}

var errShort = fmt.Errorf("a value of fewer than %d characters would match other people's data too: "+
	"it can be sought only in a column of a loaded table, with --in TABLE.COLUMN", shortest)

func checkValue(value string) error {
	switch {
	case value == "":
		return errors.New("is empty: give an address, a name or an id")
	case utf8.RuneCountInString(value) > longest:
		return fmt.Errorf("has over %d characters: give an address, a name or an id", longest)
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("has a line break, another control character or bytes that are not UTF-8: give each value as an argument of its own")
	default:
		return nil
	}
}

func isShort(value string) bool { return utf8.RuneCountInString(value) < shortest }

func (s Search) hasShort() bool { return slices.ContainsFunc(s.values, isShort) }

// Is reports whether a text is one of the values.
func (s Search) Is(text string) bool {
	return slices.ContainsFunc(s.values, func(value string) bool { return strings.EqualFold(value, strings.TrimSpace(text)) })
}

// IsIn reports whether a text for people holds any of the values. A short one must be a word of its own.
func (s Search) IsIn(text string) bool { return s.mention().MatchString(text) }

// Withhold takes the values out of such a text.
func (s Search) Withhold(text string) string {
	return s.mention().ReplaceAllLiteralString(text, "(withheld)")
}

func (s Search) mention() *regexp.Regexp {
	var patterns []string
	for _, text := range s.spellings() {
		pattern := regexp.QuoteMeta(text)
		if isShort(text) {
			pattern = `\b` + pattern + `\b`
		}
		patterns = append(patterns, pattern)
	}
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// Covers reports whether a column is to be searched.
func (s Search) Covers(table sqltext.Name, column sqltext.Ident) bool {
	return s.CoversTable(table) || s.Names(table, column)
}

// CoversTable reports whether all of a table is to be searched.
func (s Search) CoversTable(table sqltext.Name) bool {
	return len(s.places) == 0 || slices.ContainsFunc(s.places, func(p place) bool { return p.isTable(table) })
}

// Names reports whether the request names this very column.
func (s Search) Names(table sqltext.Name, column sqltext.Ident) bool {
	return slices.ContainsFunc(s.places, func(p place) bool { return p.isColumn(table, column) })
}

// Reaches reports whether any column of a table may be searched, whichever it has.
func (s Search) Reaches(table sqltext.Name) bool {
	return s.CoversTable(table) || slices.ContainsFunc(s.places, func(p place) bool { return p.isColumn(table, p.path[len(p.path)-1]) })
}

// Match says how a value is recognised in a table.
type Match bool

// The ways to match.
const (
	Substring  Match = false
	WholeValue Match = true
)

// Locate returns the entries of Request.In that name a table or one of its columns.
// It fails if a value is too short to be sought there.
func (s Search) Locate(table sqltext.Name, columns []sqltext.Column, match Match) (located []string, _ error) {
	for _, p := range s.places {
		isColumn := slices.ContainsFunc(columns, func(c sqltext.Column) bool { return p.isColumn(table, c.Name) })
		if !isColumn && !p.isTable(table) {
			continue
		}
		if s.hasShort() && (!isColumn || match == Substring) {
			return nil, errShort
		}
		located = append(located, p.text)
	}
	return located, nil
}

func (p place) isTable(table sqltext.Name) bool { return p.ends(table.DB, table.Schema, table.Object) }

func (p place) isColumn(table sqltext.Name, column sqltext.Ident) bool {
	return len(p.path) > 1 && p.ends(table.DB, table.Schema, table.Object, column)
}

func (p place) ends(full ...sqltext.Ident) bool {
	return len(p.path) <= len(full) && slices.Equal(p.path, full[len(full)-len(p.path):])
}
