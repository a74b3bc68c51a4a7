package engine

import (
	"slices"
	"strconv"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

func (s *statement) translator() *dialect.Translator { return &dialect.Translator{Catalog: s} }

// Now is the sandbox's clock.
func (s *statement) Now() time.Time { return s.engine.Now() }

// qualify turns a name as it was parsed into the one that the catalog has.
func (s *statement) qualify(kind string, name sqltext.Name) sqltext.Name {
	db, schema := s.db, s.schema
	if s.owner != nil {
		db, schema = s.owner.Name.DB, s.owner.Name.Schema
	}
	switch kind {
	case kindDatabase:
		return sqltext.Name{DB: name.Object}
	case kindSchema:
		name = sqltext.Name{DB: name.Schema, Schema: name.Object}
	case kindAccount, kindWarehouse, kindUser, kindRole, kindIntegration, kindMonitor:
		return name
	}
	name = name.In(db, schema)
	if name.DB == "" || name.Schema == "" {
		dialect.Fail(dialect.Errorf(90105, "22000", "Cannot perform this operation. This session does not have a current database or schema. Use a qualified name."))
	}
	return name
}

// lookUp finds an object by its qualified name. It returns nil for one that is
// absent or hidden from the role, and fails if that is so of what contains it.
func (s *statement) lookUp(kind string, name sqltext.Name) *object {
	if o := s.temporary[key(kind, name)]; o != nil {
		return o
	}
	s.container(kind, name)
	if o := s.engine.catalog.find(kind, name); o != nil && s.may(o, "") {
		return o
	}
	return nil
}

// container returns the account, database or schema that holds an object.
func (s *statement) container(kind string, name sqltext.Name) *object {
	switch {
	case name.DB == "" || kind == kindDatabase:
		return s.engine.catalog.find(kindAccount, accountName)
	case kind == kindSchema:
		return s.need(kindDatabase, sqltext.Name{DB: name.DB}, "USAGE")
	default:
		return s.need(kindSchema, name.With(""), "USAGE")
	}
}

// need returns an object on which the role has all the privileges.
func (s *statement) need(kind string, name sqltext.Name, privileges ...string) *object {
	o := s.lookUp(kind, name)
	if o == nil {
		dialect.Fail(notFound(kind, name))
	}
	s.require(o, privileges...)
	return o
}

// Read implements dialect.Catalog.
func (s *statement) Read(name sqltext.Name) string {
	for _, builtIn := range []func(sqltext.Name) (string, bool){s.lister().dictionaryView, s.metrics().dataMetricView} {
		if sql, known := builtIn(name); known {
			return "(" + s.translator().Query(dialect.Parse(sql)) + ")"
		}
	}
	o := s.need(kindTable, s.qualify(kindTable, name), "SELECT")
	if o.Kind == kindTable {
		s.useWarehouse()
		return s.rowsOf(o)
	}
	s.depth++
	if s.depth > 50 {
		dialect.Fail(dialect.Errorf(2037, "42601", "SQL compilation error: view %s refers to itself.", o.name().Display()))
	}
	outer := s.owner
	defer func() { s.owner, s.depth = outer, s.depth-1 }()
	s.owner = o
	return "(SELECT * FROM (" + s.translator().Query(dialect.Parse(o.Query)) + ") AS definition(" +
		sqltext.List(o.Columns, func(column dialect.Column) string { return dialect.Quote(column.Name) }) + "))"
}

// Write implements dialect.Catalog. UPDATE and DELETE lock the table, and INSERT does not.
func (s *statement) Write(name sqltext.Name, privileges ...string) dialect.Target {
	name = s.qualify(kindTable, name)
	o := s.need(kindTable, name, privileges...)
	if o.Kind != kindTable {
		dialect.Fail(dialect.Errorf(2203, "42601", "SQL compilation error: %s is a view, and cannot be changed.", name.Display()))
	}
	s.useWarehouse()
	if !o.temporary && slices.ContainsFunc(privileges, func(privilege string) bool { return privilege != "INSERT" }) {
		s.lock(o)
	}
	s.store(o)
	s.touch(o)
	return dialect.Target{SQL: o.storage(), Columns: o.Columns}
}

// Call implements dialect.Catalog.
func (s *statement) Call(name sqltext.Name, arguments []dialect.Node) (string, bool) {
	if value, known := map[string]string{
		"CURRENT_USER": s.user, "CURRENT_ROLE": s.role, "CURRENT_WAREHOUSE": string(s.warehouse),
		"CURRENT_DATABASE": string(s.db), "CURRENT_SCHEMA": string(s.schema), "CURRENT_ACCOUNT": string(accountName.Object),
	}[name.Display()]; known {
		return "NULLIF(" + sqltext.Literal(value) + ", '')", true
	}
	if name.Display() == "CURRENT_SECONDARY_ROLES" {
		return sqltext.Literal(s.currentSecondaryRoles()), true
	}
	if name.Display() == "SYSTEM$LAST_CHANGE_COMMIT_TIME" {
		text := dialect.Over(arguments).Take(dialect.String).Text
		o := s.need(kindTable, s.qualify(kindTable, dialect.Over(dialect.Parse(text)).Name()), "SELECT")
		return strconv.FormatInt(s.engine.catalog.lastChange(o), 10), true
	}
	if name.Schema == "INFORMATION_SCHEMA" && name.Object == "TAG_REFERENCES_ALL_COLUMNS" {
		return s.tagger().columnTags(arguments), true
	}
	if name.Display() == "GET_DDL" {
		return s.tagger().tableDDL(arguments), true
	}
	if name.Display() == "INFER_SCHEMA" {
		return s.copier().inferSchema(arguments), true
	}
	if sql, known := s.lister().recentHistory(name, arguments); known {
		return sql, true
	}
	return s.metrics().dataMetricCall(name, arguments)
}
