package quality

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// showLimit is the most rows that a SHOW gives at once.
const showLimit = 10_000

// object is what Snowflake lists of a table or view. It is zero for one that is not listed.
type object struct {
	listed, view, hybrid bool
	// plain is set for a table whose rows change only by DML, which is what moves its change token.
	plain       bool
	created     time.Time
	rows, bytes string
}

// catalog lists each schema once. SHOW needs no warehouse.
type catalog struct {
	session       *snowflake.Session
	schemas       map[sqltext.Name]map[sqltext.Ident]object
	semanticViews map[sqltext.Name][]sqltext.Ident
}

func newCatalog(session *snowflake.Session) *catalog {
	return &catalog{session, map[sqltext.Name]map[sqltext.Ident]object{}, map[sqltext.Name][]sqltext.Ident{}}
}

func (c *catalog) lookUp(ctx context.Context, name sqltext.Name) (object, error) {
	objects, err := c.list(ctx, name.With(""))
	return objects[name.Object], err
}

// list returns a schema's objects. A schema that is missing, or hidden from the role, has none.
func (c *catalog) list(ctx context.Context, schema sqltext.Name) (map[sqltext.Ident]object, error) {
	if objects, ok := c.schemas[schema]; ok {
		return objects, nil
	}
	objects := map[sqltext.Ident]object{}
	for from, rows := "", showLimit; rows == showLimit; {
		rows = 0
		err := c.session.Each(ctx, func(row snowflake.Row) error {
			rows++
			from = " FROM " + sqltext.Literal(row.Text("name"))
			objects[sqltext.Ident(row.Text("name"))] = readObject(row)
			return nil
		}, fmt.Sprintf("SHOW OBJECTS IN SCHEMA %s LIMIT %d%s", schema, showLimit, from))
		if unanswered(err) {
			return nil, fmt.Errorf("list %s: %w", schema.Display(), err)
		}
	}
	c.schemas[schema] = objects
	return objects, nil
}

func readObject(row snowflake.Row) object {
	is := func(column string) bool { return row.Has(column) && row.Text(column) == "Y" }
	o := object{
		listed: true, view: row.Text("kind") == "VIEW", hybrid: is("is_hybrid"),
		created: row.Time("created_on"), rows: row.Text("rows"), bytes: row.Text("bytes"),
	}
	// An external table has no row count. Whether that is listed as NULL or 0 is not documented, and an empty table
	// costs nothing to scan.
	o.plain = !o.view && !o.hybrid && !is("is_dynamic") && !is("is_iceberg") && o.rows != "" && o.rows != "0"
	return o
}

// expand lists the tables that a check covers. A plain name stands whether or not it exists.
func (c *catalog) expand(ctx context.Context, check *config.Check) ([]source, error) {
	pattern := check.Table
	if !pattern.IsWild() {
		object, err := c.lookUp(ctx, pattern.Name)
		return []source{{name: pattern.Name, object: object}}, err
	}
	schemas, err := c.schemasOf(ctx, pattern)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, schema := range schemas {
		objects, err := c.list(ctx, schema)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			s := source{name: schema.With(name), object: objects[name]}
			if !check.Covers(s.name) || isScratch(name) {
				continue
			}
			semantic, err := c.isSemanticView(ctx, s)
			if err != nil {
				return nil, err
			}
			if !semantic {
				sources = append(sources, s)
			}
		}
	}
	return sources, nil
}

func (c *catalog) schemasOf(ctx context.Context, pattern config.TablePattern) ([]sqltext.Name, error) {
	if !pattern.WildSchema {
		return []sqltext.Name{pattern.With("")}, nil
	}
	names, err := c.names(ctx, "SHOW SCHEMAS IN DATABASE", sqltext.Name{DB: pattern.DB})
	var schemas []sqltext.Name
	for _, name := range names {
		if name != "INFORMATION_SCHEMA" && pattern.MatchSchema(name) {
			schemas = append(schemas, sqltext.Name{DB: pattern.DB, Schema: name})
		}
	}
	return schemas, err
}

// isSemanticView finds the objects that SHOW OBJECTS lists as views, though they have no rows to measure.
func (c *catalog) isSemanticView(ctx context.Context, s source) (bool, error) {
	if !s.view {
		return false, nil
	}
	schema := s.name.With("")
	if _, listed := c.semanticViews[schema]; !listed {
		names, err := c.names(ctx, "SHOW SEMANTIC VIEWS IN SCHEMA", schema)
		if err != nil {
			return false, err
		}
		c.semanticViews[schema] = names
	}
	return slices.Contains(c.semanticViews[schema], s.name.Object), nil
}

// names runs a SHOW. A container that is missing, or hidden from the role, has no names.
func (c *catalog) names(ctx context.Context, show string, in sqltext.Name) ([]sqltext.Ident, error) {
	names, err := snowflake.Collect(ctx, c.session, func(row snowflake.Row) sqltext.Ident { return sqltext.Ident(row.Text("name")) },
		show+" "+in.String())
	if unanswered(err) {
		return nil, fmt.Errorf("list %s: %w", in.Display(), err)
	}
	return names, nil
}

// isScratch reports whether dbt made the table for the length of a build.
func isScratch(name sqltext.Ident) bool {
	upper := strings.ToUpper(string(name))
	return strings.HasSuffix(upper, "__DBT_TMP") || strings.HasSuffix(upper, "__DBT_BACKUP")
}
