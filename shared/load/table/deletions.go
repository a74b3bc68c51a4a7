package table

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// rememberDeletionsSQL adds to LOADS.DELETIONS each delete that is the batch's newest record of its key. It only
// inserts, which locks no other load out. The values are kept as JSON, by name, so they follow a column that widens.
func (m merger) rememberDeletionsSQL() string {
	var pairs []string
	add := func(f batch.Field, value string) {
		pairs = append(pairs, sqltext.Literal(string(f.Name)), AsVariant(value, f.Type))
	}
	for i, f := range m.share.Rows.Key {
		add(f, keyAlias(i))
	}
	if order := m.share.Rows.Order; order != nil {
		add(*order, "ORDER_VALUE")
	}
	return m.fill(`
		INSERT INTO {deletions} (TABLE_NAME, LOAD_TABLE, FIELDS, FILE, LINE, UPLOADED_AT)
		SELECT {table}, {loadTable}, TO_VARIANT(OBJECT_CONSTRUCT({pairs})), FILE, LINE, UPLOADED_AT
		FROM (
		    {incoming}) c
		QUALIFY {isNewest} AND DELETES`, sqltext.Parts{
		"deletions": tablesOf(m.Conn.Env).deletions,
		"table":     sqltext.Literal(m.share.Table.Display()),
		"loadTable": sqltext.Literal(m.Load.Table.Display()),
		"pairs":     strings.Join(pairs, ", "),
	})
}

// deletedRivals is the part of mergeSQL's rivals that earlier deletes make up.
func (m merger) deletedRivals() string {
	if m.share.Rows.Deletes == "" {
		return ""
	}
	var deleted key
	for _, f := range m.share.Rows.Key {
		deleted = append(deleted, batch.Field{Stored: deletedValue(f)})
	}
	order := "0"
	if m.share.Rows.Order != nil {
		order = deletedValue(*m.share.Rows.Order)
	}
	return "\n    " + sqltext.Fill(`
		UNION ALL
		    SELECT {changedKey}, {order},
		      d.FILE, d.UPLOADED_AT, 0, d.LINE, NULL, NULL, 0
		    FROM {deletions} d
		    JOIN changed c ON {isChanged}
		    WHERE d.TABLE_NAME = {table}`, sqltext.Parts{
		"changedKey": deleted.each("c.{alias}", ", "),
		"order":      order,
		"deletions":  tablesOf(m.Conn.Env).deletions,
		"isChanged":  deleted.each("c.{alias} = {stored}", " AND "),
		"table":      sqltext.Literal(m.share.Table.Display()),
	})
}

// deletedValue gives a field of a deletion d, in the type that its column has now.
func deletedValue(f batch.Field) string {
	value := fmt.Sprintf("GET(d.FIELDS, %s)", sqltext.Literal(string(f.Name)))
	if !Convertible(f.Type) {
		return OfKind(value, f.Type.Kind)
	}
	return Convert(value, variantType, f.Type)
}

// forgetDeletions takes out those of the load's deletions whose FILE meets a condition.
func (w Writer) forgetDeletions(ctx context.Context, condition string) error {
	if w.Load.Write != config.Merge {
		return nil
	}
	_, err := w.Conn.Session.Exec(ctx, "DELETE "+w.fromDeletions(condition))
	return err
}

// CountDeletions counts the deletes that are remembered from some files.
func (w Writer) CountDeletions(ctx context.Context, files batch.Selection) (int64, error) {
	return snowflake.One(ctx, w.Conn.Session, readCount, "SELECT COUNT(*) AS N "+w.fromDeletions(selected(files, "FILE")))
}

// fromDeletions goes by the setting `table`, which outlasts both a load's name and a table that is dropped.
func (w Writer) fromDeletions(condition string) string {
	return sqltext.Fill(`
		FROM {deletions}
		WHERE LOAD_TABLE = {loadTable} AND {condition}`, sqltext.Parts{
		"deletions": tablesOf(w.Conn.Env).deletions, "loadTable": sqltext.Literal(w.Load.Table.Display()), "condition": condition,
	})
}
