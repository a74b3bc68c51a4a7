package ledger

import (
	"context"
	"encoding/json"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Erased is the table that remembers each erased cell, by its row's identity and its column's name.
func (l Ledger) Erased() sqltext.Name { return l.batches.With("ERASED") }

func (l Ledger) createErased() string {
	return sqltext.Fill(`
		CREATE TABLE IF NOT EXISTS {erased} (
		  ID VARCHAR, RUN_ID VARCHAR, ERASURE_ID VARCHAR,
		  VIEW_NAME VARCHAR COLLATE '', COLUMN_NAME VARCHAR COLLATE '', ROW_ID VARCHAR COLLATE '', ROW_KEY VARIANT
		) COMMENT = 'The cells that firn erase has blanked, so that the source does not fill them again.'`, sqltext.Parts{"erased": l.Erased()})
}

// ErasedColumn says that a column has been erased in some rows, which are known in the source by the columns of Key.
type ErasedColumn struct {
	Name sqltext.Ident
	Key  []sqltext.Ident
	// Cells is a query that gives each row's ROW_KEY.
	Cells string
}

// ErasedColumns lists them by view.
func (l Ledger) ErasedColumns(ctx context.Context, session *snowflake.Session) (map[sqltext.Ident][]ErasedColumn, error) {
	columns := map[sqltext.Ident][]ErasedColumn{}
	parts := sqltext.Parts{"erased": l.Erased(), "key": "COALESCE(TO_JSON(OBJECT_KEYS(ROW_KEY)), '[]')"}
	err := session.Each(ctx, func(row snowflake.Row) error {
		view, name, key := row.Text("VIEW_NAME"), row.Text("COLUMN_NAME"), row.Text("KEY_COLUMNS")
		c := ErasedColumn{Name: sqltext.Ident(name)}
		c.Cells = sqltext.Fill(`SELECT ROW_KEY FROM {erased} WHERE VIEW_NAME = {view} AND COLUMN_NAME = {name} AND {key} = {columns}`,
			parts.With(sqltext.Parts{"view": sqltext.Literal(view), "name": sqltext.Literal(name), "columns": sqltext.Literal(key)}))
		var names []string
		err := json.Unmarshal([]byte(key), &names)
		for _, name := range names {
			c.Key = append(c.Key, sqltext.Ident(name))
		}
		columns[sqltext.Ident(view)] = append(columns[sqltext.Ident(view)], c)
		return err
	}, sqltext.Fill(`SELECT DISTINCT VIEW_NAME, COLUMN_NAME, {key} AS KEY_COLUMNS FROM {erased} ORDER BY 1, 2, 3`, parts))
	if err != nil && !snowflake.NotFound(err) {
		return nil, l.readError(err)
	}
	return columns, nil
}

// ErasedIDs is a query for the _ROW_ID of each row of a view that has an erased cell.
func (l Ledger) ErasedIDs(view sqltext.Ident) string {
	return sqltext.Fill(`SELECT ROW_ID FROM {erased} WHERE VIEW_NAME = {view} AND ROW_ID IS NOT NULL`,
		sqltext.Parts{"erased": l.Erased(), "view": sqltext.Literal(string(view))})
}

// ErasedBy counts the archived rows that one erasure has noted, by view and column.
func (l Ledger) ErasedBy(ctx context.Context, session *snowflake.Session, id string) (map[sqltext.Ident]map[sqltext.Ident]int64, error) {
	counts := map[sqltext.Ident]map[sqltext.Ident]int64{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		view := sqltext.Ident(row.Text("VIEW_NAME"))
		if counts[view] == nil {
			counts[view] = map[sqltext.Ident]int64{}
		}
		counts[view][sqltext.Ident(row.Text("COLUMN_NAME"))] = row.Int("N")
		return nil
	}, sqltext.Fill(`
		SELECT VIEW_NAME, COLUMN_NAME, COUNT(DISTINCT ROW_ID) AS N
		FROM {erased}
		WHERE ERASURE_ID = ? AND ROW_ID IS NOT NULL
		GROUP BY 1, 2`, sqltext.Parts{"erased": l.Erased()}), id)
	if err != nil && !snowflake.NotFound(err) {
		return nil, l.readError(err)
	}
	return counts, nil
}

// ErasedRows is a relation with the rows of a view that one erasure has noted: each one's ERASED$ID, and its ERASED$COLUMNS as an array.
func (l Ledger) ErasedRows(id string, view sqltext.Ident) string {
	return sqltext.Fill(`
		(SELECT ROW_ID AS ERASED$ID, ARRAY_AGG(COLUMN_NAME) AS ERASED$COLUMNS
		  FROM {erased}
		  WHERE ERASURE_ID = {id} AND VIEW_NAME = {view}
		  GROUP BY ROW_ID) noted`, sqltext.Parts{"erased": l.Erased(), "id": sqltext.Literal(id), "view": sqltext.Literal(string(view))})
}
