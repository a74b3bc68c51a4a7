package engine

import (
	"maps"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// definer runs CREATE, ALTER and DROP.
type definer struct{ *statement }

func (s *statement) definer() definer { return definer{s} }

// readKind takes the kind of object that a statement names.
func readKind(c *dialect.Cursor) string {
	switch kind := c.Choose(kindDatabase, kindSchema, kindTable, kindView, kindStage, kindFileFormat, kindWarehouse, kindUser, kindRole,
		kindIntegration, kindMonitor, kindTag, kindMaskingPolicy, "STORAGE INTEGRATION", "MATERIALIZED VIEW"); kind {
	case "":
		dialect.Fail(dialect.Unsupported("this statement on a %.40s", dialect.Source(c.Rest)))
		return ""
	case "STORAGE INTEGRATION":
		return kindIntegration
	case "MATERIALIZED VIEW":
		return kindView
	default:
		return kind
	}
}

func (s definer) create(c *dialect.Cursor) (result Result) {
	replace := c.Accept("OR REPLACE")
	temporary := c.Choose("TEMPORARY", "TEMP") != ""
	c.Choose("TRANSIENT", "SECURE")
	kind := readKind(c)
	optional, name := c.Accept("IF NOT EXISTS"), s.qualify(kind, c.Name())
	if replace && optional {
		dialect.Fail(dialect.Syntax("OR REPLACE and IF NOT EXISTS exclude each other"))
	}
	s.define(temporary, func(changes change) {
		container := s.container(kind, name)
		existing := s.temporary[key(kind, name)]
		if !temporary || kind == kindFileFormat {
			s.require(container, "CREATE "+kind)
		}
		if !temporary {
			existing = s.engine.catalog.find(kind, name)
		}
		switch {
		case existing == nil:
		case optional && (container.Kind == kindAccount || s.may(existing, "")):
			result = status("%s already exists, statement succeeded.", name.Display())
			return
		case !replace || existing.Kind != kind:
			dialect.Fail(dialect.Errorf(2002, "42710", "SQL compilation error: Object '%s' already exists.", name.Display()))
		default:
			s.require(existing, ownership)
		}

		o := s.newObject(kind, name)
		o.temporary = temporary
		inheritGrants(o, container)
		switch kind {
		case kindTable:
			s.defineTable(o, c)
		case kindView:
			s.defineView(o, c)
		case kindMaskingPolicy:
			o.Query = dialect.Source(c.Until())
		case kindIntegration:
			o.Properties["STORAGE_AWS_IAM_USER_ARN"] = "arn:aws:iam::000000000000:user/sandbox"
			o.Properties["STORAGE_GCP_SERVICE_ACCOUNT"] = "snowflake@sandbox.iam.gserviceaccount.com"
			fallthrough
		default:
			c.Accept("WITH")
			maps.Copy(o.Properties, readProperties(c))
			if !c.At("TRIGGERS") {
				c.End()
			}
		}
		if existing != nil {
			s.remove(existing, changes)
		}
		changes.put(o)
		if kind == kindDatabase {
			changes.put(s.newObject(kindSchema, sqltext.Name{DB: name.DB, Schema: public}))
		}
		result = status("%s %s successfully created.", title(kind), name.Display())
	})
	return result
}

// readProperties takes NAME = value pairs. A list keeps its text.
func readProperties(c *dialect.Cursor) map[string]string {
	properties := map[string]string{}
	for c.Peek(1).Is("=") {
		name := c.Take(dialect.Word).Text
		c.Next()
		if value := c.Next(); value.Kind == dialect.Parens {
			properties[name] = dialect.Source(value.Children)
		} else {
			properties[name] = value.Text
		}
		c.Accept(",")
	}
	return properties
}

// existing takes [IF EXISTS] name, and runs DDL on what it names.
func (s definer) existing(kind string, c *dialect.Cursor, work func(*object, change)) {
	optional, name := c.Accept("IF EXISTS"), s.qualify(kind, c.Name())
	s.define(s.temporary[key(kind, name)] != nil, func(changes change) {
		if !optional || s.lookUp(kind, name) != nil {
			work(s.need(kind, name, ownership), changes)
		}
	})
}

func (s definer) drop(c *dialect.Cursor) Result {
	kind := readKind(c)
	s.existing(kind, c, func(o *object, changes change) {
		c.Choose("CASCADE", "RESTRICT")
		c.End()
		if o.Kind != kind {
			dialect.Fail(dialect.Errorf(2203, "42601", "SQL compilation error: Object found is of type '%s', not specified type '%s'.", o.Kind, kind))
		}
		s.remove(o, changes)
	})
	return done()
}

// remove drops an object, and what it contains.
func (s definer) remove(o *object, changes change) {
	doomed := []*object{o}
	if o.Kind == kindDatabase || o.Kind == kindSchema {
		doomed = s.engine.catalog.where(func(inner *object) bool { return inner.within(o.name()) })
	}
	for _, each := range doomed {
		changes[each.key()] = nil
		if each.Kind == kindTable {
			s.exec("DROP TABLE IF EXISTS " + each.storage())
		}
	}
	if o.Kind == kindRole || o.Kind == kindUser {
		s.forgetGrantee(o, changes)
	}
}

func (s definer) alter(c *dialect.Cursor) Result {
	if c.Accept("SESSION SET") {
		maps.Copy(s.parameters, readProperties(c))
		c.End()
		if zone := s.parameters["TIMEZONE"]; zone != "" && !strings.HasSuffix(zone, "UTC") {
			s.parameters["TIMEZONE"] = "UTC"
			dialect.Fail(dialect.Unsupported("a session time zone other than UTC"))
		}
		return done()
	}
	s.existing(readKind(c), c, func(o *object, changes change) {
		o = changes.edit(o)
		switch {
		case s.tagger().alterTags(c, &o.Tags):
		case o.Kind == kindTag && c.Choose("SET MASKING POLICY", "UNSET MASKING POLICY") != "":
			s.tagger().readApplied(c, kindMaskingPolicy) // only a role that may apply it could see it there
		case c.Accept("SET"):
			maps.Copy(o.Properties, readProperties(c))
		case c.Accept("UNSET"):
			for _, property := range dialect.Split(c.Until()) {
				delete(o.Properties, dialect.Source(property))
			}
		case o.Kind == kindWarehouse && c.Accept("SUSPEND"):
			o.Properties["STATE"] = "SUSPENDED"
		case o.Kind == kindWarehouse && c.Choose("RESUME IF SUSPENDED", "RESUME") != "":
			o.Properties["STATE"] = "STARTED"
		case o.Kind == kindTable || o.Kind == kindView:
			s.alterTable(o, c, changes)
		}
		c.End()
	})
	return done()
}
