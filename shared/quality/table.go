package quality

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"firn/shared/config"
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

// table is a checked table, with the rules of every check that covers it.
type table struct {
	source
	// label is the name under which its results are stored. For a pattern that matches nothing, it is the pattern.
	label  string
	rules  []*rule
	others map[sqltext.Name]*source // the tables that its rules compare it with
	memory *memory
}

// errSkipped means that a rule with if_column_exists does not apply to a table.
var errSkipped = errors.New("the table lacks the rule's column")

var timeKinds = []sqltext.Kind{sqltext.Date, sqltext.TimestampLTZ, sqltext.TimestampTZ, sqltext.TimestampNTZ}

// describe reads the columns of the table, and of those that it is compared with.
func (t *table) describe(ctx context.Context, session *snowflake.Session) {
	t.source.describe(ctx, session)
	if t.err != nil {
		return
	}
	for _, other := range t.others {
		other.describe(ctx, session)
	}
}

// checkColumns returns an error if a rule cannot be measured on the table's columns.
func (t *table) checkColumns(r *rule) error {
	if t.err != nil {
		return t.err
	}
	if r.IfColumnExists && slices.ContainsFunc(slices.Concat(r.Columns, r.GroupBy), t.lacks) {
		return errSkipped
	}
	err := cmp.Or(t.fits(r.Columns, r.ColumnKinds()), t.fits(r.GroupBy, groupKinds))
	if err == nil && r.References != nil {
		err = t.others[r.other].fits(r.References.Columns, r.ColumnKinds())
	}
	if err == nil && r.check.Timestamp != "" && (r.Window.Duration > 0 || r.Anomaly && r.System() == "ROW_COUNT") {
		err = t.fits([]sqltext.Ident{r.check.Timestamp}, timeKinds)
	}
	return err
}

func (s *source) describe(ctx context.Context, session *snowflake.Session) {
	if s.err != nil {
		return
	}
	s.columns, s.err = session.Describe(ctx, s.name)
	if snowflake.NotFound(s.err) {
		s.err = fmt.Errorf("%s is not a table or view that the checker's role can see (a stream is neither): "+
			"correct the name, or grant SELECT on it to quality.role", s.name.Display())
	}
}

func (s *source) column(name sqltext.Ident) (sqltext.Column, bool) {
	i := slices.IndexFunc(s.columns, func(c sqltext.Column) bool { return c.Name == name })
	if i < 0 {
		return sqltext.Column{}, false
	}
	return s.columns[i], true
}

func (s *source) lacks(name sqltext.Ident) bool {
	_, found := s.column(name)
	return !found
}

// fits returns an error unless every column is there, with one of the kinds.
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
	spelt := sqltext.Ident(nearest).Display()
	if strings.HasPrefix(spelt, `"`) {
		spelt = "'" + spelt + "'" // or YAML would take the double quotes away
	}
	return "; did you mean " + spelt + "?"
}

// hasToken reports whether Snowflake keeps a time of last change for the object.
func (s *source) hasToken() bool { return s.err == nil && !s.view && !s.hybrid && s.rows != "" }

// version changes whenever the answer to a steady query could. It is empty where that cannot be known, as for a
// view, which may read the clock.
func (s *source) version() string {
	if !s.plain || s.token == "" {
		return ""
	}
	return digest(s.created.UnixNano(), s.token, s.rows, fmt.Sprint(s.columns))
}

func (s *source) tokenProbe() probe {
	return probe{expr: "SYSTEM$LAST_CHANGE_COMMIT_TIME(" + sqltext.Literal(s.name.String()) + ")"}
}
