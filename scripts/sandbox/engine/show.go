package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// lister answers SHOW and DESCRIBE, and stands in for INFORMATION_SCHEMA.
type lister struct{ *statement }

func (s *statement) lister() lister { return lister{s} }

// shown maps what SHOW can list to the kinds that it covers.
var shown = map[string][]string{
	"DATABASES": {kindDatabase}, "SCHEMAS": {kindSchema}, "TABLES": {kindTable}, "VIEWS": {kindView},
	"OBJECTS": {kindTable, kindView}, "STAGES": {kindStage}, "WAREHOUSES": {kindWarehouse},
	"USERS": {kindUser}, "ROLES": {kindRole}, "INTEGRATIONS": {kindIntegration}, "MONITORS": {kindMonitor},
}

// show has the columns that all its listings share, and not each one's many others.
func (s lister) show(c *dialect.Cursor) Result {
	c.Accept("TERSE")
	if c.Accept("GRANTS TO") {
		return s.showGrants(c)
	}
	if c.Accept("COLUMNS") {
		return s.showColumns(c)
	}
	// The sandbox has no semantic views, but a view with the property IS_SEMANTIC is listed as one.
	semantic := c.Accept("SEMANTIC")
	c.Accept("RESOURCE")
	what := c.Take(dialect.Word).Text
	if shown[what] == nil {
		dialect.Fail(dialect.Unsupported("SHOW %s", what))
	}
	like := regexp.MustCompile("")
	if c.Accept("LIKE") {
		like = regexp.MustCompile("(?is)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(c.Take(dialect.String).Text)) + "$")
	}
	in := s.readScope(c, shown[what][0])
	limit, after := 10_000, ""
	if c.Accept("LIMIT") {
		limit, _ = strconv.Atoi(c.Take(dialect.Number).Text)
		if c.Accept("FROM") {
			after = c.Take(dialect.String).Text
		}
	}
	c.End()

	result := listing(typeShow, "created_on:TIMESTAMP_LTZ, name, database_name, schema_name, kind, comment, rows:NUMBER, bytes:NUMBER, owner, origin, is_hybrid, is_dynamic, is_iceberg, is_materialized")
	switch what {
	case "WAREHOUSES":
		result.Columns = append(result.Columns, listing(typeShow, "auto_suspend:NUMBER, auto_resume").Columns...)
	case "MONITORS":
		result.Columns = append(result.Columns, listing(typeShow, "credit_quota, used_credits").Columns...)
	}
	for _, o := range s.engine.catalog.where(func(o *object) bool { return slices.Contains(shown[what], o.Kind) && o.within(in) }) {
		name := string(cmp.Or(o.Name.Object, o.Name.Schema, o.Name.DB))
		if !like.MatchString(name) || name <= after || len(result.Rows) == limit || !s.may(o, "") || semantic && o.Properties["IS_SEMANTIC"] != "Y" {
			continue
		}
		kind := o.Kind
		var rows, bytes any
		switch kind {
		case kindTable:
			rows = s.countRows(o)
			bytes = integer(rows) * 16 * int64(len(o.Columns))
		case kindDatabase:
			kind = "STANDARD"
		}
		row := []any{o.Created, name, string(o.Name.DB), string(o.Name.Schema), kind, o.Properties["COMMENT"], rows, bytes, o.Owner,
			o.Properties["ORIGIN"], cmp.Or(o.Properties["IS_HYBRID"], "N"), "N", cmp.Or(o.Properties["IS_ICEBERG"], "N"), "false"}
		switch kind {
		case kindMonitor: // the sandbox bills nothing, so a monitor has used what its property USED_CREDITS says
			row = append(row, o.Properties["CREDIT_QUOTA"], cmp.Or(o.Properties["USED_CREDITS"], "0.00"))
		case kindWarehouse:
			idle, _ := strconv.Atoi(cmp.Or(o.Properties["AUTO_SUSPEND"], "600"))
			row = append(row, idle, strconv.FormatBool(o.Properties["AUTO_RESUME"] != "FALSE"))
		}
		result.Rows = append(result.Rows, row)
	}
	return result
}

// readScope takes IN …. Without it, what lives in a schema is listed for the current database.
func (s lister) readScope(c *dialect.Cursor, listed string) sqltext.Name {
	if !c.Accept("IN") {
		if slices.Contains([]string{kindSchema, kindTable, kindView, kindStage}, listed) {
			return sqltext.Name{DB: s.db}
		}
		return sqltext.Name{}
	}
	kind := c.Choose(kindAccount, kindDatabase, kindSchema)
	switch kind {
	case kindAccount:
		return sqltext.Name{}
	case "":
		kind = kindSchema
	}
	name := s.qualify(kind, c.Name())
	for kind, name := range map[string]sqltext.Name{kindDatabase: {DB: name.DB}, kind: name} {
		if o := s.engine.catalog.find(kind, name); o == nil || !s.may(o, "") {
			dialect.Fail(errCannotPerform)
		}
	}
	return name
}

func (s lister) showGrants(c *dialect.Cursor) Result {
	grantee := s.readGrantee(c)
	c.End()
	result := listing(typeShow, "privilege, granted_on, name, granted_to, grantee_name")
	for _, o := range s.engine.catalog.where(func(*object) bool { return true }) {
		on, privileges := o.Kind, o.Grants[grantee]
		if o.Kind == kindRole && o.Name.Schema != "" {
			on = "DATABASE_ROLE"
			if strings.HasPrefix(string(o.Name.Object), "DATA_QUALITY_MONITORING_") {
				on = "APPLICATION_ROLE"
			}
		}
		if o.Owner == grantee {
			privileges = append(slices.Clone(privileges), ownership)
		}
		for _, privilege := range privileges {
			if !strings.HasPrefix(privilege, "FUTURE ") {
				result.Rows = append(result.Rows, []any{privilege, on, o.name().Display(), kindRole, grantee})
			}
		}
	}
	return result
}

func (s lister) describe(c *dialect.Cursor) Result {
	kind := readKind(c)
	o := s.need(kind, s.qualify(kind, c.Name()))
	c.End()
	if kind != kindTable && kind != kindView {
		result := listing(typeShow, "property, property_value")
		for _, property := range slices.Sorted(maps.Keys(o.Properties)) {
			result.Rows = append(result.Rows, []any{property, o.Properties[property]})
		}
		return result
	}
	result := listing(typeShow, "name, type, kind, null?, default, comment, policy name")
	for _, column := range o.Columns {
		nullable, fallback := "Y", any(nil)
		if column.NotNull {
			nullable = "N"
		}
		if column.Default != "" {
			fallback = column.Default
		}
		result.Rows = append(result.Rows, []any{string(column.Name), describedType(column), "COLUMN", nullable, fallback,
			textOrNull(column.Comment), textOrNull(column.Policy)})
	}
	return result
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
