package engine

import (
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

// collate gives a new text column that declares no collation the nearest DEFAULT_DDL_COLLATION.
func (s definer) collate(table *object, column *dialect.Column) {
	if column.Type.Kind != sqltext.Varchar || column.Collation != nil {
		return
	}
	schema := s.engine.catalog.find(kindSchema, table.name().With(""))
	database := s.engine.catalog.find(kindDatabase, sqltext.Name{DB: table.Name.DB})
	for _, o := range []*object{table, schema, database} {
		if o == nil {
			continue
		}
		if collation, set := o.Properties["DEFAULT_DDL_COLLATION"]; set {
			column.Collation = &collation
			return
		}
	}
}

func collationOf(column dialect.Column) string {
	if column.Collation == nil {
		return ""
	}
	return *column.Collation
}

// duckCollation keeps only what a collation says about case and accents.
func duckCollation(column dialect.Column) string {
	var kept []string
	for specifier := range strings.SplitSeq(strings.ToLower(collationOf(column)), "-") {
		switch specifier {
		case "ci", "upper", "lower":
			kept = append(kept, "NOCASE")
		case "ai":
			kept = append(kept, "NOACCENT")
		}
	}
	if kept == nil {
		return ""
	}
	return " COLLATE " + strings.Join(kept, ".")
}

// describedType is a column's type as DESCRIBE prints it.
func describedType(column dialect.Column) string {
	if collationOf(column) == "" {
		return column.Type.String()
	}
	return column.Type.String() + " COLLATE " + sqltext.Literal(*column.Collation)
}
