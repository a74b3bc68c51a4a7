package audit

import (
	"context"

	"firn/shared/lineage"
	"firn/shared/snowflake"
)

// querier sends the statements that a question needs before its own can be written. After its first error
// it sends nothing more, so a caller looks at err only once, at the end.
type querier struct {
	ctx    context.Context
	reader lineage.Reader
	err    error
}

// fetch returns what read gives, or the zero value if an error came before.
func fetch[T any](db *querier, read func(context.Context, lineage.Reader) (T, error)) (result T) {
	if db.err == nil {
		result, db.err = read(db.ctx, db.reader)
	}
	return result
}

// each visits the rows of a query.
func (db *querier) each(query string, visit func(snowflake.Row)) {
	if db.err == nil {
		db.err = db.reader.Session.Each(db.ctx, func(row snowflake.Row) error {
			visit(row)
			return nil
		}, query)
	}
}

// eachDerived is each for lineage's tables. If they do not exist yet, the answer's coverage says so.
func (db *querier) eachDerived(query string, visit func(snowflake.Row)) {
	if db.err != nil {
		return
	}
	db.each(query, visit)
	if snowflake.NotFound(db.err) {
		db.err = nil
	}
}
