package quality

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/quality/native"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// source is a table that rules read.
type source struct {
	name sqltext.Name
	object
	columns []sqltext.Column
	token   string // changes with each DML
	err     error  // why nothing can be measured on it
}

// table is a checked table with the rules of every check that covers it, and what one pass learns of it.
type table struct {
	source
	label  string
	rules  []*rule
	others map[sqltext.Name]*source // what its rules compare it with
	memory *memory

	answers  map[string]answer   // by probe
	pasts    map[string][]bucket // by query
	learnt   map[seriesKey]float64
	explain  string
	leftover error // why a DMF that no rule wants is still attached
}

// rule is a configured rule on one table.
type rule struct {
	*config.Rule
	check *config.Check
	// subject identifies what is measured, series its history on one schedule, and id the rule itself. All
	// outlive a rebuild of the table, and a change of expectation.
	subject, series, id string
	other               *source
	due                 bool

	err      error
	measure  measure
	attached native.Attachment

	result     *Result // nil while there is nothing new to say
	measuredAt time.Time
}

// tables expands the checks, in the order of the file. A pattern that matches nothing stands as a table in error.
func (c *catalog) tables(ctx context.Context, env *config.Env) ([]*table, error) {
	var tables []*table
	byLabel := map[string]*table{}
	for i := range env.Checks {
		check := &env.Checks[i]
		names, err := c.expand(ctx, check)
		if err != nil {
			return nil, err
		}
		var found []*table
		for _, name := range names {
			object, err := c.lookUp(ctx, name)
			if err != nil {
				return nil, err
			}
			found = append(found, &table{source: source{name: name, object: object}, label: name.Display()})
		}
		if found == nil {
			nothing := errors.New("the pattern matches no table or view that the checker's role can see")
			found = []*table{{source: source{name: check.Table.Name, err: nothing}, label: check.Table.Display()}}
		}
		for _, t := range found {
			if byLabel[t.label] == nil {
				t.others, t.answers = map[sqltext.Name]*source{}, map[string]answer{}
				t.pasts, t.learnt = map[string][]bucket{}, map[seriesKey]float64{}
				byLabel[t.label], tables = t, append(tables, t)
			}
			if err := c.addRules(ctx, byLabel[t.label], check); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}

func (c *catalog) addRules(ctx context.Context, t *table, check *config.Check) error {
	for i := range check.Rules {
		r := &rule{Rule: &check.Rules[i], check: check}
		var compared []any
		if r.References != nil {
			name := r.References.Table.In(t.name.DB, t.name.Schema)
			object, err := c.lookUp(ctx, name)
			if err != nil {
				return err
			}
			if t.others[name] == nil {
				t.others[name] = &source{name: name, object: object}
			}
			r.other, compared = t.others[name], []any{name, r.References.Columns}
		}
		// Stored history is found by these digests, so what goes into them must never change.
		r.subject = digest(t.label, r.Metric, r.Columns, r.Accept, compared, r.SQL, r.Where, r.Window.Seconds())
		twins := 0
		for _, earlier := range t.rules {
			if earlier.subject == r.subject {
				twins++
			}
		}
		r.series, r.id = digest(r.subject, check.Schedule), digest(r.subject, twins)
		t.rules = append(t.rules, r)
	}
	return nil
}

func (t *table) dueRules() []*rule {
	return slices.DeleteFunc(slices.Clone(t.rules), func(r *rule) bool { return !r.due })
}

// describe reads the columns, and notes each rule that they do not fit.
func (t *table) describe(ctx context.Context, session *snowflake.Session) {
	t.source.describe(ctx, session)
	for _, other := range t.others {
		if t.err == nil {
			other.describe(ctx, session)
		}
	}
	for _, r := range t.rules {
		r.err = t.fits(r.Columns, r.ColumnKinds())
		if r.err == nil && r.other != nil {
			r.err = r.other.fits(r.References.Columns, r.ColumnKinds())
		}
		if r.err == nil && r.check.Timestamp != "" && (r.Window.Duration > 0 || r.Anomaly && r.System() == "ROW_COUNT") {
			r.err = t.fits([]sqltext.Ident{r.check.Timestamp}, timeKinds)
		}
	}
}

var timeKinds = []sqltext.Kind{sqltext.Date, sqltext.TimestampLTZ, sqltext.TimestampTZ, sqltext.TimestampNTZ}

func (s *source) describe(ctx context.Context, session *snowflake.Session) {
	if s.err != nil {
		return
	}
	if s.columns, s.err = session.Describe(ctx, s.name); snowflake.NotFound(s.err) {
		s.err = fmt.Errorf("%s is not a table or view that the checker's role can see (a stream is neither): correct the name, or grant SELECT on it to quality.role", s.name.Display())
	}
}

func (s *source) column(name sqltext.Ident) (sqltext.Column, bool) {
	i := slices.IndexFunc(s.columns, func(c sqltext.Column) bool { return c.Name == name })
	if i < 0 {
		return sqltext.Column{}, false
	}
	return s.columns[i], true
}

// fits says why the columns are not all there, each of one of the kinds.
func (s *source) fits(names []sqltext.Ident, kinds []sqltext.Kind) error {
	if s.err != nil {
		return s.err
	}
	for _, name := range names {
		column, ok := s.column(name)
		if !ok {
			return fmt.Errorf("%s has no column %s%s", s.name.Display(), name.Display(), s.didYouMean(name))
		}
		if kinds != nil && !slices.Contains(kinds, column.Type.Kind) {
			return fmt.Errorf("%s is %s, where the rule needs one of %s", name.Display(), column.Type.Kind,
				sqltext.List(kinds, func(kind sqltext.Kind) string { return string(kind) }))
		}
	}
	return nil
}

func (s *source) didYouMean(name sqltext.Ident) string {
	names := make([]string, len(s.columns))
	for i, column := range s.columns {
		names[i] = string(column.Name)
	}
	nearest, near := config.Nearest(string(name), names)
	if !near {
		return ""
	}
	if nearest = sqltext.Ident(nearest).Display(); strings.HasPrefix(nearest, `"`) {
		nearest = "'" + nearest + "'" // or YAML would take the double quotes away
	}
	return "; did you mean " + nearest + "?"
}

// version changes whenever the answer to a steady query could. It is empty where that cannot be known, as for a
// view, which may read the clock.
func (s *source) version() string {
	if !s.plain || s.token == "" {
		return ""
	}
	return digest(s.created.UnixNano(), s.token, s.rows, fmt.Sprint(s.columns))
}
