package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// Associations are a property of their table, so CREATE OR REPLACE discards them.
const (
	scheduleProperty     = "DATA_METRIC_SCHEDULE"
	associationsProperty = "DATA METRIC FUNCTIONS"
)

// association is a DMF on a table.
// https://docs.snowflake.com/en/sql-reference/sql/alter-table#label-alter-table-data-metric-function-action
type association struct {
	ID       string
	Added    time.Time
	Function sqltext.Name
	Columns  []sqltext.Ident
	// Lambda is the condition of ACCEPTED_VALUES, and Other the second table of a DMF that has one.
	Lambda       string          `json:",omitempty"`
	Other        sqltext.Name    `json:",omitzero"`
	OtherColumns []sqltext.Ident `json:",omitempty"`

	Filter, Role, Sensitivity string
	Anomalies, Suspended      bool
	Expectations              map[string]string
}

func associationsOf(o *object) (all []*association) {
	if text := o.Properties[associationsProperty]; text != "" {
		dialect.Check(json.Unmarshal([]byte(text), &all))
	}
	return all
}

func refuseMetric(format string, args ...any) {
	dialect.Fail(dialect.Errorf(510100, "42601", "SQL compilation error: "+format+".", args...))
}

// alterMetrics reports whether the ALTER was about DMFs.
func (s metrics) alterMetrics(c *dialect.Cursor) bool {
	kind := c.Choose(kindTable, kindView, "MATERIALIZED VIEW", "ICEBERG TABLE")
	if kind == "" || c.At("IF EXISTS") {
		return false
	}
	name := c.Name()
	action := c.Choose("SET "+scheduleProperty+" =", "ADD DATA METRIC FUNCTION", "DROP DATA METRIC FUNCTION", "MODIFY DATA METRIC FUNCTION")
	if action == "" {
		return false
	}
	s.define(false, func(changes change) {
		o := changes.edit(s.need(kindTable, s.qualify(kindTable, name), "SELECT"))
		s.require(s.engine.catalog.find(kindAccount, accountName), "EXECUTE DATA METRIC FUNCTION")
		if !strings.HasSuffix(kind, o.Kind) {
			refuseMetric("Object found is of type '%s', not specified type '%s'", o.Kind, kind)
		}
		// People report this refusal for other actions on an Iceberg table, so the sandbox assumes the worst.
		if o.Properties["IS_ICEBERG"] == "Y" && kind == kindTable {
			dialect.Fail(dialect.Errorf(91367, "42601", "SQL compilation error: the table is an Iceberg table. Use ALTER ICEBERG TABLE."))
		}
		if verb, _, _ := strings.Cut(action, " "); verb == "SET" {
			o.Properties[scheduleProperty] = c.Take(dialect.String).Text
			readMetricSchedule(o)
		} else {
			o.Properties[associationsProperty] = toJSON(s.changeAssociations(verb, o, c))
		}
		c.End()
	})
	return true
}

// readMetricSchedule is zero for a table whose schedule is set to nothing.
func readMetricSchedule(o *object) (schedule config.CheckSchedule) {
	text, set := o.Properties[scheduleProperty]
	if !set {
		text = "60 MINUTE"
	}
	if text == "" {
		return schedule
	}
	if schedule.UnmarshalText([]byte(text)) != nil || !strings.HasPrefix(text, "USING CRON ") && !strings.HasSuffix(text, " MINUTE") {
		refuseMetric("Invalid schedule '%s', or one that the sandbox does not know", text)
	}
	return schedule
}

func (s metrics) changeAssociations(verb string, o *object, c *dialect.Cursor) []*association {
	all, named := associationsOf(o), s.readAssociation(c)
	i := slices.IndexFunc(all, func(a *association) bool {
		return a.Function == named.Function && slices.Equal(a.Columns, named.Columns)
	})
	switch {
	case verb == "ADD" && i >= 0:
		refuseMetric("Table already has the data metric function %s on the same column(s)", named.Function.Display())
	case verb == "ADD":
		s.addAssociation(o, named, c)
		return append(all, named)
	case i < 0:
		refuseMetric("Table does not have the data metric function %s on these column(s)", named.Function.Display())
	}
	if !s.may(o, ownership) && !s.rolesOf(s.role)[all[i].Role] {
		s.require(o, ownership)
	}
	if verb == "DROP" {
		return slices.Delete(all, i, i+1)
	}
	all[i].modify(c)
	return all
}

func (s metrics) readAssociation(c *dialect.Cursor) *association {
	a := &association{Function: s.qualify(kindFunction, c.Name()), Expectations: map[string]string{}}
	c.Expect("ON")
	for _, argument := range dialect.Split(c.Take(dialect.Parens).Children) {
		item := dialect.Over(argument)
		switch {
		case item.Accept("TABLE"):
			other := dialect.Over(item.Take(dialect.Parens).Children)
			a.Other, a.OtherColumns = s.qualify(kindTable, other.Name()), other.Idents()
		case item.Peek(1).Is("->"):
			a.Lambda = dialect.Source(item.Rest[2:])
			item.Rest = nil
		default:
			a.Columns = append(a.Columns, item.Ident())
		}
		item.End()
	}
	return a
}

func (s metrics) addAssociation(o *object, a *association, c *dialect.Cursor) {
	a.ID, a.Added = fmt.Sprintf("%d-%d", s.engine.catalog.newID(), time.Now().UnixNano()), s.Now()
	if c.Accept("FILTER") {
		a.Filter = dialect.Source(c.Take(dialect.Parens).Children)
	}
	if c.Accept("EXPECTATION") {
		a.readExpectations(c, false)
	}
	if c.Accept("EXECUTE AS ROLE") {
		a.Role = c.Ident().Display()
	}
	if a.Role == "" || !s.rolesOf(s.role)[a.Role] {
		s.require(o, ownership)
	}
	a.readAnomalySettings(c)

	f, found := s.metricFunction(a.Function)
	if !found || len(a.Columns) > 0 && !f.takes(s.Describe(s.translator().Query(dialect.Parse(a.queries(o)[0])))) {
		dialect.Fail(notFound(kindFunction, a.Function))
	}
	if f.Body != "" {
		s.Describe(s.translator().Query(dialect.Parse(a.value(o, f, s.Now(), 0))))
	}
}

func (a *association) modify(c *dialect.Cursor) {
	switch action := c.Choose("SUSPEND", "RESUME", "FILTER", "SET", "ADD EXPECTATION", "MODIFY EXPECTATION", "DROP EXPECTATION"); action {
	case "SUSPEND", "RESUME":
		a.Suspended = action == "SUSPEND"
	case "FILTER":
		a.Filter = dialect.Source(c.Take(dialect.Parens).Children)
	case "SET":
		a.readAnomalySettings(c)
	case "ADD EXPECTATION", "MODIFY EXPECTATION":
		a.readExpectations(c, action == "MODIFY EXPECTATION")
	case "DROP EXPECTATION":
		name := string(c.Ident())
		if a.Expectations[name] == "" {
			refuseMetric("Expectation '%s' does not exist", name)
		}
		delete(a.Expectations, name)
	default:
		c.Unexpected()
	}
}

func (a *association) readExpectations(c *dialect.Cursor, existing bool) {
	for more := true; more; more = c.Accept(",") {
		name := string(c.Ident())
		if _, exists := a.Expectations[name]; exists != existing {
			refuseMetric("Expectation '%s' already exists, or does not exist", name)
		}
		a.Expectations[name] = dialect.Source(c.Take(dialect.Parens).Children)
	}
}

func (a *association) readAnomalySettings(c *dialect.Cursor) {
	if c.Accept("ANOMALY_DETECTION =") {
		a.Anomalies = c.Take(dialect.Word).Is("TRUE")
	}
	if c.Accept("SENSITIVITY =") {
		a.Sensitivity = c.Take(dialect.String).Text
	}
	if a.Anomalies && a.Function.Object != "ROW_COUNT" && a.Function.Object != "FRESHNESS" {
		refuseMetric("Anomaly detection is only for ROW_COUNT and FRESHNESS")
	}
}
