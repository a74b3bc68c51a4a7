package dialect

import (
	"fmt"
	"strings"
	"time"

	"firn/shared/sqltext"
)

// Catalog is what a translation asks of the session. Its methods Fail on an
// object that is missing or not granted.
type Catalog interface {
	// Read returns what stands for a table or view in a FROM clause.
	Read(name sqltext.Name) string
	// Write returns a table that the privileges allow to be changed.
	Write(name sqltext.Name, privileges ...string) Target
	// Describe lists the columns of a translated query.
	Describe(query string) []sqltext.Column
	// Call returns the Snowflake SQL that a function which only the session knows
	// stands for: an expression, or a query for a table function.
	Call(name sqltext.Name, arguments []Node) (sql string, known bool)
	Now() time.Time
}

// Target is a table that DML writes.
type Target struct {
	// SQL is its name in DuckDB.
	SQL     string
	Columns []Column
}

// Column is a column of a stored table.
type Column struct {
	sqltext.Column
	NotNull bool `json:",omitempty"`
	// Default is an expression in Snowflake SQL.
	Default string `json:",omitempty"`
	// Collation is nil where none was declared, so that the default applies.
	Collation *string `json:",omitempty"`
	Comment   string  `json:",omitempty"`
	// Policy is the name of a masking policy.
	Policy string `json:",omitempty"`
	// Tags holds values by the name of their tag. It is replaced, never changed.
	Tags map[string]string `json:",omitempty"`
}

// Translator rewrites one statement.
type Translator struct {
	Catalog Catalog

	// ctes holds the names that WITH has put in scope, and whether each was used.
	ctes      map[sqltext.Ident]*bool
	aliases   int
	inValues  bool
	generator bool
}

// Quote writes an identifier for DuckDB, to which "id" and "ID" are one name.
// A caret before each lower-case letter keeps them apart.
func Quote(name sqltext.Ident) string {
	var quoted strings.Builder
	for _, r := range string(name) {
		if r >= 'a' && r <= 'z' || r == '^' {
			quoted.WriteByte('^')
		}
		quoted.WriteRune(r)
	}
	return sqltext.Ident(quoted.String()).String()
}

var unescapeName = strings.NewReplacer("^^", "^", "^", "")

// Unquote recovers the Snowflake identifier from DuckDB's name for a column.
func Unquote(name string) sqltext.Ident { return sqltext.Ident(unescapeName.Replace(name)) }

// Literal writes a string for DuckDB.
func Literal(text string) string {
	literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\x00") {
		return "(" + strings.ReplaceAll(literal, "\x00", "' || chr(0) || '") + ")"
	}
	return literal
}

// Raised starts the message of an error that DuckDB raises on Snowflake's
// behalf. The code, state and text follow.
const Raised = "snowflake error "

func raise(code int, state, message string) string {
	return fmt.Sprintf("error('%s%d %s ' || %s)", Raised, code, state, message)
}

func (t *Translator) newAlias() string {
	t.aliases++
	return fmt.Sprintf("anonymous_%d", t.aliases)
}

func columnList(names []sqltext.Ident) string {
	if len(names) == 0 {
		return ""
	}
	return "(" + sqltext.List(names, Quote) + ")"
}

// numbered returns COLUMN1, COLUMN2 and so on.
func numbered(count int) []sqltext.Ident {
	names := make([]sqltext.Ident, count)
	for i := range names {
		names[i] = sqltext.Ident(fmt.Sprintf("COLUMN%d", i+1))
	}
	return names
}
