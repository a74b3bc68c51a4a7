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
	session *snowflake.Session
	schemas map[sqltext.Name]map[sqltext.Ident]object
}

func newCatalog(session *snowflake.Session) *catalog {
	return &catalog{session, map[sqltext.Name]map[sqltext.Ident]object{}}
}

// Tables lists the tables that the checks name or match.
func Tables(ctx context.Context, session *snowflake.Session, env *config.Env) ([]sqltext.Name, error) {
	tables, err := newCatalog(session).tables(ctx, env)
	var names []sqltext.Name
	for _, t := range tables {
		if t.err == nil {
			names = append(names, t.name)
		}
	}
	return names, err
}

func (c *catalog) lookUp(ctx context.Context, name sqltext.Name) (object, error) {
	objects, err := c.list(ctx, name.With(""))
	return objects[name.Object], err
}

// list finds a schema that is missing, or hidden from the role, empty.
func (c *catalog) list(ctx context.Context, schema sqltext.Name) (map[sqltext.Ident]object, error) {
	if objects, ok := c.schemas[schema]; ok {
		return objects, nil
	}
	objects := map[sqltext.Ident]object{}
	for from, rows := "", showLimit; rows == showLimit; {
		rows = 0
		err := c.session.Each(ctx, func(row snowflake.Row) error {
			rows, from = rows+1, " FROM "+sqltext.Literal(row.Text("name"))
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

// unanswered reports whether a listing failed in a way that says nothing of what is there.
func unanswered(err error) bool { return failsRun(err) || timedOut(err) }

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
func (c *catalog) expand(ctx context.Context, check *config.Check) ([]sqltext.Name, error) {
	pattern := check.Table
	if !pattern.IsWild() {
		return []sqltext.Name{pattern.Name}, nil
	}
	schemas := []sqltext.Ident{pattern.Schema}
	if pattern.WildSchema {
		var err error
		schemas, err = snowflake.Collect(ctx, c.session, func(row snowflake.Row) sqltext.Ident { return sqltext.Ident(row.Text("name")) },
			"SHOW SCHEMAS IN DATABASE "+pattern.DB.String())
		if unanswered(err) {
			return nil, fmt.Errorf("list %s: %w", pattern.DB.Display(), err)
		}
	}
	var names []sqltext.Name
	for _, name := range schemas {
		if pattern.WildSchema && (name == "INFORMATION_SCHEMA" || !pattern.MatchSchema(name)) {
			continue
		}
		schema := sqltext.Name{DB: pattern.DB, Schema: name}
		objects, err := c.list(ctx, schema)
		if err != nil {
			return nil, err
		}
		for _, object := range slices.Sorted(maps.Keys(objects)) {
			if table := schema.With(object); check.Covers(table) && !isScratch(object) {
				names = append(names, table)
			}
		}
	}
	return names, nil
}

// isScratch reports whether dbt made the table for the length of a build.
func isScratch(name sqltext.Ident) bool {
	upper := strings.ToUpper(string(name))
	return strings.HasSuffix(upper, "__DBT_TMP") || strings.HasSuffix(upper, "__DBT_BACKUP")
}
