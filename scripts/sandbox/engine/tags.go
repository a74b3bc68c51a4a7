package engine

import (
	"maps"
	"slices"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// tagger sets and reads tags, masking policies and comments.
type tagger struct{ *statement }

func (s *statement) tagger() tagger { return tagger{s} }

// The sandbox keeps tags and masking policies, and tells of them. It masks no value.
const (
	kindTag           = "TAG"
	kindMaskingPolicy = "MASKING POLICY"
)

// Any role may apply classificationTags. Snowflake lists them only for one with IMPORTED PRIVILEGES, and the sandbox for none.
var classificationTags = []string{"SNOWFLAKE.CORE.PRIVACY_CATEGORY", "SNOWFLAKE.CORE.SEMANTIC_CATEGORY"}

// readTags takes name = 'value' pairs, and returns a copy of tags with them.
func (s tagger) readTags(c *dialect.Cursor, tags map[string]string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, tags)
	for more := true; more; more = c.Accept(",") {
		tag := s.readApplied(c, kindTag)
		c.Expect("=")
		changed[tag] = c.Take(dialect.String).Text
	}
	return changed
}

// readApplied takes the name of a tag or a policy that the role may apply.
func (s tagger) readApplied(c *dialect.Cursor, kind string) string {
	name := s.qualify(kind, c.Name())
	if kind == kindTag && slices.Contains(classificationTags, name.Display()) {
		return name.Display()
	}
	return s.need(kind, name, "APPLY").name().Display()
}

// alterTags takes SET TAG or UNSET TAG, and reports whether one came next.
func (s tagger) alterTags(c *dialect.Cursor, tags *map[string]string) bool {
	switch c.Choose("SET TAG", "UNSET TAG") {
	case "SET TAG":
		*tags = s.readTags(c, *tags)
	case "UNSET TAG":
		*tags = maps.Clone(*tags)
		delete(*tags, s.readApplied(c, kindTag))
	default:
		return false
	}
	return true
}

// alterPolicy takes SET or UNSET MASKING POLICY, and reports whether one came next.
func (s tagger) alterPolicy(c *dialect.Cursor, column *dialect.Column) bool {
	switch c.Choose("SET MASKING POLICY", "UNSET MASKING POLICY") {
	case "SET MASKING POLICY":
		column.Policy = s.readApplied(c, kindMaskingPolicy)
	case "UNSET MASKING POLICY":
		column.Policy = ""
	default:
		return false
	}
	return true
}

// commentOn runs COMMENT ON COLUMN.
func (s tagger) commentOn(c *dialect.Cursor) Result {
	c.Expect("ON COLUMN")
	path := c.Until("IS")
	c.Expect("IS")
	comment := c.Take(dialect.String)
	c.End()
	if len(path) < 3 {
		dialect.Fail(dialect.Syntax("a column needs its table"))
	}
	table := path[:len(path)-2]
	column := path[len(path)-1]
	return s.definer().alter(dialect.Over(slices.Concat(
		dialect.Parse("TABLE"), table, dialect.Parse("ALTER COLUMN"), []dialect.Node{column}, dialect.Parse("COMMENT"), []dialect.Node{comment})))
}

// columnTags stands for docs.snowflake.com/en/sql-reference/functions/tag_references_all_columns.
func (s tagger) columnTags(arguments []dialect.Node) string {
	table := s.tableIn(dialect.Over(arguments))
	schema := s.container(kindTable, table.name())
	database := s.container(kindSchema, schema.name())
	rows := []string{"(NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR, NULL::VARCHAR)"} // VALUES needs a row
	for _, column := range table.Columns {
		seen := map[string]bool{} // the nearest setting of a tag wins
		for _, on := range []*object{{Kind: "COLUMN", Tags: column.Tags}, table, schema, database} {
			for _, tag := range slices.Sorted(maps.Keys(on.Tags)) {
				if seen[tag] || slices.Contains(classificationTags, tag) {
					continue
				}
				seen[tag] = true
				name, _ := sqltext.ParseName(tag)
				cells := []string{string(name.DB), string(name.Schema), string(name.Object), on.Tags[tag], on.Kind, string(column.Name)}
				rows = append(rows, "("+sqltext.List(cells, sqltext.Literal)+")")
			}
		}
	}
	return "SELECT * FROM (VALUES " + strings.Join(rows, ", ") +
		") t (TAG_DATABASE, TAG_SCHEMA, TAG_NAME, TAG_VALUE, LEVEL, COLUMN_NAME) WHERE TAG_NAME IS NOT NULL"
}

// tableDDL stands for docs.snowflake.com/en/sql-reference/functions/get_ddl, as it answers a role that may apply no tag or policy.
func (s tagger) tableDDL(arguments []dialect.Node) string {
	c := dialect.Over(arguments)
	if !strings.EqualFold(c.Take(dialect.String).Text, kindTable) {
		dialect.Fail(dialect.Syntax("the sandbox has GET_DDL only for a table"))
	}
	c.Expect(",")
	table := s.tableIn(c)
	var lines []string
	for _, column := range table.Columns {
		line := "\t" + column.Name.Display() + " " + column.Type.String()
		if column.Policy != "" {
			line += " WITH MASKING POLICY #UNKNOWN_POLICY"
		}
		if len(column.Tags) > 0 {
			line += " WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE')"
		}
		if column.Comment != "" {
			line += " COMMENT " + sqltext.Literal(column.Comment)
		}
		lines = append(lines, line)
	}
	return sqltext.Literal("create or replace TABLE " + table.Name.Object.Display() + " (\n" + strings.Join(lines, ",\n") + "\n);")
}

// tableIn takes a string that names a table.
func (s tagger) tableIn(c *dialect.Cursor) *object {
	text := c.Take(dialect.String).Text
	return s.need(kindTable, s.qualify(kindTable, dialect.Over(dialect.Parse(text)).Name()))
}
