package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

const (
	kindAccount     = "ACCOUNT"
	kindDatabase    = "DATABASE"
	kindSchema      = "SCHEMA"
	kindTable       = "TABLE"
	kindView        = "VIEW"
	kindStage       = "STAGE"
	kindFileFormat  = "FILE FORMAT"
	kindWarehouse   = "WAREHOUSE"
	kindUser        = "USER"
	kindRole        = "ROLE"
	kindIntegration = "INTEGRATION"
	kindMonitor     = "RESOURCE MONITOR"
)

var accountName = sqltext.Name{Object: "SANDBOX"}

// object is anything that has a name in Snowflake. Once in the catalog it never
// changes: change.edit makes a copy.
type object struct {
	// ID is new after CREATE OR REPLACE, and stays through a rename.
	ID   int64
	Kind string
	// A database is Name{DB}, a schema Name{DB, Schema}, and what belongs to the
	// account Name{Object}.
	Name    storedName
	Owner   string
	Created time.Time
	Format  int `json:",omitempty"`

	Properties map[string]string `json:",omitempty"`
	// Grants lists the privileges of each grantee. To hold a role is USAGE on it.
	Grants  map[string][]string `json:",omitempty"`
	Columns []dialect.Column    `json:",omitempty"`
	// Tags holds values by the name of their tag. It is replaced, never changed.
	Tags map[string]string `json:",omitempty"`
	// Query is a view's definition, in Snowflake SQL.
	Query string `json:",omitempty"`

	temporary bool
}

// storedName keeps its three parts apart in JSON, which the text of a
// sqltext.Name does not do for a database or schema.
type storedName struct{ DB, Schema, Object sqltext.Ident }

func (o *object) name() sqltext.Name { return sqltext.Name(o.Name) }

// storage is a table's name in DuckDB.
func (o *object) storage() string { return fmt.Sprintf("t%d", o.ID) }

func (o *object) key() string { return key(o.Kind, o.name()) }

func key(kind string, name sqltext.Name) string {
	if kind == kindView {
		kind = kindTable // they share their names
	}
	return kind + " " + name.String()
}

type catalog struct {
	mu      sync.RWMutex
	objects map[string]*object
	// changed holds each table's change token, by id.
	changed map[int64]int64
	lastID  int64
	// held remembers rolesOf until the next DDL.
	held map[string]map[string]bool
}

func (c *catalog) find(kind string, name sqltext.Name) *object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.objects[key(kind, name)]
}

// where lists the objects that match, by name.
func (c *catalog) where(match func(*object) bool) []*object {
	c.mu.RLock()
	all := slices.Collect(maps.Values(c.objects))
	c.mu.RUnlock()
	all = slices.DeleteFunc(all, func(o *object) bool { return !match(o) })
	slices.SortFunc(all, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.Name.DB, b.Name.DB), cmp.Compare(a.Name.Schema, b.Name.Schema), cmp.Compare(a.Name.Object, b.Name.Object))
	})
	return all
}

func (c *catalog) newID() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.lastID
}

// within reports whether the object is, or lies in, a database or schema.
func (o *object) within(container sqltext.Name) bool {
	return container.DB == "" || o.Name.DB == container.DB && (container.Schema == "" || o.Name.Schema == container.Schema)
}

func (s *statement) loadCatalog() {
	c := &s.engine.catalog
	c.objects, c.changed, c.held = map[string]*object{}, map[int64]int64{}, map[string]map[string]bool{}
	for _, row := range s.rows("SELECT object FROM catalog") {
		var o object
		dialect.Check(json.Unmarshal([]byte(fmt.Sprint(row[0])), &o))
		c.objects[o.key()] = &o
		c.lastID = max(c.lastID, o.ID)
	}
	// A temporary table leaves its load history behind, which a later table with its id would inherit.
	c.lastID = max(c.lastID, integer(s.rows("SELECT max(id) FROM load_history")[0][0]))
	surplus := int64(0)
	for _, row := range s.rows("SELECT id, max(token), count(*) FROM changes GROUP BY id") {
		id := integer(row[0])
		c.changed[id] = integer(row[1])
		c.lastID = max(c.lastID, id)
		surplus += integer(row[2]) - 1
	}
	if surplus > 10_000 {
		s.exec("CREATE OR REPLACE TABLE changes AS SELECT id, max(token) AS token FROM changes GROUP BY id")
	}
}

// change is what one DDL statement does to the catalog, by key. Nil drops.
type change map[string]*object

func (c change) put(o *object) { c[o.key()] = o }

// edit returns a copy of an object, which takes its place.
func (c change) edit(o *object) *object {
	if edited := c[o.key()]; edited != nil && edited.ID == o.ID {
		return edited
	}
	edited := *o
	edited.Columns = slices.Clone(o.Columns)
	edited.Properties, edited.Grants = map[string]string{}, map[string][]string{}
	maps.Copy(edited.Properties, o.Properties)
	maps.Copy(edited.Grants, o.Grants)
	c.put(&edited)
	return &edited
}

// define runs DDL. As in Snowflake it first commits the open transaction, and
// cannot be rolled back.
func (s *statement) define(temporary bool, work func(change)) {
	s.commit()
	if !temporary {
		s.engine.ddl.Lock()
		defer s.engine.ddl.Unlock()
	}
	changes := change{}
	s.begin()
	work(changes)

	var keys, rows []string
	for key, o := range changes {
		if temporary {
			break
		}
		keys = append(keys, dialect.Literal(key))
		if o != nil {
			stored, err := json.Marshal(o)
			dialect.Check(err)
			rows = append(rows, "("+dialect.Literal(key)+", "+dialect.Literal(string(stored))+")")
		}
	}
	if s.engine.Path != "" && len(keys) > 0 {
		s.exec("DELETE FROM catalog WHERE key IN (" + strings.Join(keys, ", ") + ")")
		if len(rows) > 0 {
			s.exec("INSERT INTO catalog VALUES " + strings.Join(rows, ", "))
		}
	}
	s.commit()

	s.engine.catalog.mu.Lock()
	defer s.engine.catalog.mu.Unlock()
	objects := s.engine.catalog.objects
	if temporary {
		objects = s.temporary
	} else {
		clear(s.engine.catalog.held)
	}
	maps.Copy(objects, changes)
	maps.DeleteFunc(objects, func(_ string, o *object) bool { return o == nil })
}

func (s *statement) newObject(kind string, name sqltext.Name) *object {
	return &object{
		ID: s.engine.catalog.newID(), Kind: kind, Name: storedName(name), Owner: s.role, Created: s.Now(),
		Properties: map[string]string{}, Grants: map[string][]string{},
	}
}
