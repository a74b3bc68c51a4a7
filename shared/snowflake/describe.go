package snowflake

import (
	"context"
	"strings"

	"firn/shared/sqltext"
)

// Describe lists the columns of a table or view, in order. It reads metadata
// only. A type that ParseType does not know, such as GEOGRAPHY, becomes a Kind
// of its own.
func (s *Session) Describe(ctx context.Context, table sqltext.Name) ([]sqltext.Column, error) {
	return Collect(ctx, s, func(row Row) sqltext.Column {
		text, _, _ := strings.Cut(row.Text("type"), " COLLATE ")
		t, err := sqltext.ParseType(text)
		if err != nil {
			t = sqltext.Type{Kind: sqltext.Kind(text)}
		}
		return sqltext.Column{Name: sqltext.Ident(row.Text("name")), Type: t}
	}, "DESCRIBE TABLE "+table.String())
}
