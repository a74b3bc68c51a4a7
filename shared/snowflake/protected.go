package snowflake

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// ProtectedError means that a column was left as it is, since replacing it could drop a tag or a policy, or store masked values.
type ProtectedError struct {
	Column sqltext.Ident
	// By names the tag or the policy, as in "the tag DB.SCHEMA.PII".
	By string
	// Inherited is set for a tag of the table, schema or database.
	Inherited bool
}

func (e *ProtectedError) Error() string {
	if e.Inherited {
		return fmt.Sprintf("%s inherits %s, and firn cannot see whether that masks its values", e.Column.Display(), e.By)
	}
	return fmt.Sprintf("%s has %s: unset it, change the column's type, and set it again", e.Column.Display(), e.By)
}

// ColumnTraits is what DESCRIBE says of a column besides its type.
type ColumnTraits struct {
	Name                sqltext.Ident
	Comment, Policy     string
	NotNull, HasDefault bool
}

// DescribeTraits lists them for each column of a table. It reads metadata only.
func (s *Session) DescribeTraits(ctx context.Context, table sqltext.Name) ([]ColumnTraits, error) {
	return Collect(ctx, s, func(row Row) ColumnTraits {
		return ColumnTraits{
			Name: sqltext.Ident(row.Text("name")), Comment: row.Text("comment"), Policy: row.Text("policy name"),
			NotNull: row.Text("null?") == "N", HasDefault: row.Text("default") != "",
		}
	}, "DESCRIBE TABLE "+table.String())
}

// Check returns a column's traits, or a *ProtectedError if it or one of r.AlsoWrites has a policy or a tag.
// Any tag may bring a masking policy, and Snowflake tells of that only a role that may apply the policy.
func (r ColumnReplacer) Check(ctx context.Context, column sqltext.Ident) (traits ColumnTraits, _ error) {
	rewritten := append([]sqltext.Ident{column}, r.AlsoWrites...)
	described, err := r.Session.DescribeTraits(ctx, r.Table)
	if err != nil {
		return traits, err
	}
	for _, c := range described {
		if c.Policy != "" && slices.Contains(rewritten, c.Name) {
			return traits, &ProtectedError{Column: c.Name, By: "the policy " + c.Policy}
		}
		if c.Name == column {
			traits = c
		}
	}
	tags, err := Collect(ctx, r.Session, readTag, sqltext.Fill(`
		SELECT COLUMN_NAME, TAG_DATABASE, TAG_SCHEMA, TAG_NAME, LEVEL
		FROM TABLE({db}.INFORMATION_SCHEMA.TAG_REFERENCES_ALL_COLUMNS({table}, 'TABLE'))
		ORDER BY LEVEL <> 'COLUMN', TAG_NAME`, sqltext.Parts{"db": r.Table.DB, "table": sqltext.Literal(r.Table.String())}))
	if err != nil {
		return traits, fmt.Errorf("read the tags of %s: %w", r.Table.Display(), err)
	}
	for _, tag := range tags {
		// The new column inherits the same tags, and a column that is kept still has every value.
		harmless := tag.Inherited && (r.Unmasked || r.KeepOld)
		if slices.Contains(rewritten, tag.Column) && !harmless {
			return traits, tag
		}
	}
	return traits, r.checkDefinition(ctx, rewritten)
}

// checkDefinition finds what Snowflake does not list for the session's role, such as the tags of its data
// classification. GET_DDL gives each column a line, which shows a tag or a policy even where it withholds the name.
func (r ColumnReplacer) checkDefinition(ctx context.Context, columns []sqltext.Ident) error {
	query := fmt.Sprintf("SELECT GET_DDL('TABLE', %s) AS DDL", sqltext.Literal(r.Table.String()))
	ddl, err := One(ctx, r.Session, func(row Row) string { return row.Text("DDL") }, query)
	if err != nil {
		return fmt.Errorf("read the definition of %s: %w", r.Table.Display(), err)
	}
	for line := range strings.Lines(ddl) {
		definition, _, _ := strings.Cut(strings.TrimSpace(line), " COMMENT '")
		for _, column := range columns {
			isOwn := strings.HasPrefix(definition, column.Display()+" ") || strings.HasPrefix(definition, column.String()+" ")
			if isOwn && protection.MatchString(definition) {
				return &ProtectedError{Column: column, By: "a tag or a policy that firn's role may not read, such as a classification"}
			}
		}
	}
	return nil
}

var protection = regexp.MustCompile(` WITH (TAG|[A-Z]+ POLICY)\b`)

func readTag(row Row) *ProtectedError {
	ident := func(column string) sqltext.Ident { return sqltext.Ident(row.Text(column)) }
	tag := sqltext.Name{DB: ident("TAG_DATABASE"), Schema: ident("TAG_SCHEMA"), Object: ident("TAG_NAME")}
	return &ProtectedError{Column: ident("COLUMN_NAME"), By: "the tag " + tag.Display(), Inherited: row.Text("LEVEL") != "COLUMN"}
}
