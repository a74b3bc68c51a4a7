package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// listAssociations stands for the table functions DATA_METRIC_FUNCTION_REFERENCES and _EXPECTATIONS.
func (s metrics) listAssociations(function sqltext.Ident, arguments map[string][]dialect.Node) (string, bool) {
	listed, ok := strings.CutPrefix(string(function), "DATA_METRIC_FUNCTION_")
	if !ok || listed != "REFERENCES" && listed != "EXPECTATIONS" {
		return "", false
	}
	text := dialect.Over(arguments["REF_ENTITY_NAME"]).Take(dialect.String).Text
	dialect.Over(arguments["REF_ENTITY_DOMAIN"]).Take(dialect.String)
	o := s.need(kindTable, s.qualify(kindTable, dialect.Over(dialect.Parse(text)).Name()), "SELECT")
	s.useWarehouse()

	var references, expectations [][]string
	for _, a := range associationsOf(o) {
		shared := []string{string(a.Function.DB), string(a.Function.Schema), string(a.Function.Object), string(o.Name.Object), a.ID, toJSON(a.arguments())}
		for _, name := range slices.Sorted(maps.Keys(a.Expectations)) {
			expectations = append(expectations, append(slices.Clone(shared), name, a.Expectations[name]))
		}
		anomalies, sensitivity := "", ""
		if a.Anomalies {
			anomalies = "TRAINING_IN_PROGRESS"
			sensitivity = cmp.Or(a.Sensitivity, "MEDIUM")
		}
		properties := map[string]any{"filter": nil, "within_group": nil}
		if a.Filter != "" {
			properties["filter"] = a.Filter
		}
		references = append(references,
			append(shared, readMetricSchedule(o).String(), s.scheduleStatus(a), anomalies, sensitivity, a.Role, toJSON(properties)))
	}
	const shared = "METRIC_DATABASE_NAME METRIC_SCHEMA_NAME METRIC_NAME REF_ENTITY_NAME REF_ID REF_ARGUMENTS:VARIANT "
	if listed == "EXPECTATIONS" {
		return selectTexts(shared+"EXPECTATION_NAME EXPECTATION_EXPRESSION", expectations), true
	}
	return selectTexts(shared+"SCHEDULE SCHEDULE_STATUS ANOMALY_DETECTION_STATUS ANOMALY_DETECTION_SENSITIVITY_LEVEL USE_ROLE PROPERTIES:VARIANT", references), true
}

func (a *association) arguments() []map[string]string {
	arguments := []map[string]string{}
	add := func(domain string, names ...sqltext.Ident) {
		for _, name := range names {
			if name != "" {
				arguments = append(arguments, map[string]string{"domain": domain, "name": string(name)})
			}
		}
	}
	add("COLUMN", a.Columns...)
	add("VALUES", sqltext.Ident(a.Lambda))
	add("TABLE", a.Other.Object)
	add("COLUMN", a.OtherColumns...)
	return arguments
}

func (s metrics) scheduleStatus(a *association) string {
	switch {
	case a.Suspended:
		return "SUSPENDED"
	case !isSystemFunction(a.Function) && s.engine.catalog.find(kindFunction, a.Function) == nil:
		return "SUSPENDED_DATA_METRIC_FUNCTION_DOES_NOT_EXIST_OR_NOT_AUTHORIZED"
	default:
		return "STARTED"
	}
}

// dataMetricView returns the Snowflake SQL that a view of DMF results stands for.
//
// Nothing runs in the background, so the results hold only each association's latest scheduled run, measured on the
// rows as they are now. Anomaly detection never finishes training, but a table can be created in a view's place.
func (s metrics) dataMetricView(name sqltext.Name) (string, bool) {
	if name.DB != "SNOWFLAKE" || name.Schema != "LOCAL" || s.engine.catalog.find(kindTable, name) != nil {
		return "", false
	}
	const shared = "REFERENCE_ID TABLE_DATABASE TABLE_SCHEMA TABLE_NAME METRIC_NAME SCHEDULED_TIME:TIMESTAMP_LTZ MEASUREMENT_TIME:TIMESTAMP_LTZ VALUE:VARIANT"
	if s.user != Admin && !s.rolesOf(s.role)["SNOWFLAKE.DATA_QUALITY_MONITORING_VIEWER"] {
		dialect.Fail(notFound(kindView, name))
	}
	s.useWarehouse()
	switch name.Object {
	case "DATA_QUALITY_MONITORING_RESULTS":
		return selectTexts(shared, s.runAssociations()), true
	case "DATA_QUALITY_MONITORING_ANOMALY_DETECTION_STATUS":
		return selectTexts(shared+" IS_ANOMALY:BOOLEAN LOWERBOUND:NUMBER UPPERBOUND:NUMBER FORECAST:NUMBER", nil), true
	default:
		return "", false
	}
}

func (s metrics) runAssociations() (rows [][]string) {
	for _, o := range s.engine.catalog.where(func(o *object) bool { return o.Properties[associationsProperty] != "" }) {
		scheduled := lastFiring(readMetricSchedule(o), s.Now())
		for _, a := range associationsOf(o) {
			if a.Suspended || !scheduled.After(a.Added) {
				continue
			}
			// As in Snowflake, a run that fails leaves no result.
			if value, err := s.runAssociation(o, a, scheduled); err == nil {
				at := scheduled.Format(sqltext.TimeLayout)
				rows = append(rows, []string{a.ID, string(o.Name.DB), string(o.Name.Schema), string(o.Name.Object), string(a.Function.Object), at, at, value})
			}
		}
	}
	return rows
}

func (s metrics) runAssociation(o *object, a *association, scheduled time.Time) (value string, err error) {
	defer dialect.Catch(&err)
	defer func(role string) { s.role = role }(s.role)
	s.role = cmp.Or(a.Role, o.Owner)
	f, _ := s.metricFunction(a.Function)
	query := "SELECT COALESCE((" + a.value(o, f, scheduled, s.engine.catalog.lastChange(o)) + ")::VARCHAR, 'null')"
	return fmt.Sprint(s.rows(s.translator().Query(dialect.Parse(query)))[0][0]), nil
}

// value writes the query that one run of the association stands for.
func (a *association) value(o *object, f metricFunction, scheduled time.Time, lastChange int64) string {
	if a.Function.Object == "FRESHNESS" && len(a.Columns) == 0 {
		return fmt.Sprint("SELECT ", scheduled.Unix()-time.Unix(0, lastChange).Unix())
	}
	if a.Function.Object == "REFERENTIAL_INTEGRITY_COUNT" && len(a.Columns) > 1 {
		dialect.Fail(dialect.Unsupported("an attached REFERENTIAL_INTEGRITY_COUNT of several columns"))
	}
	f.Body = strings.ReplaceAll(f.Body, scheduledTime, sqltext.Literal(scheduled))
	return f.on(a.queries(o))
}

func (a *association) queries(o *object) []string {
	columns := cmp.Or(a.Lambda, sqltext.List(a.Columns, sqltext.Ident.String), "1")
	queries := []string{fmt.Sprintf("SELECT %s FROM %s WHERE %s", columns, o.name(), cmp.Or(a.Filter, "TRUE"))}
	if a.Other.Object != "" {
		queries = append(queries, fmt.Sprintf("SELECT %s FROM %s", sqltext.List(a.OtherColumns, sqltext.Ident.String), a.Other))
	}
	return queries
}

// lastFiring is zero if the schedule has not fired for a year.
func lastFiring(schedule config.CheckSchedule, now time.Time) (last time.Time) {
	for back := time.Hour; last.IsZero() && back < 400*config.Day && !schedule.IsZero(); back *= 2 {
		for at := schedule.Next(now.Add(-back)); !at.After(now); at = schedule.Next(at) {
			last = at
		}
	}
	return last
}

// selectTexts writes rows as a query. A column is NAME or NAME:TYPE, and an empty cell is NULL.
func selectTexts(columns string, rows [][]string) string {
	var items []string
	for i, column := range strings.Fields(columns) {
		name, kind, _ := strings.Cut(column, ":")
		cell := fmt.Sprintf("NULLIF(COLUMN%d, '')", i+1)
		if kind == "VARIANT" {
			cell = "PARSE_JSON(" + cell + ")"
		} else if kind != "" {
			cell += "::" + kind
		}
		items = append(items, cell+" AS "+name)
	}
	values := sqltext.List(append(rows, make([]string, len(items))), func(row []string) string {
		return "(" + sqltext.List(row, sqltext.Literal) + ")"
	})
	// VALUES needs a row, so an empty one is added and left out again.
	return "SELECT " + strings.Join(items, ", ") + " FROM VALUES " + values + " WHERE COLUMN1 != ''"
}
