package lineage

import (
	"context"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Reader answers questions from the archive and its edges. It only reads.
type Reader struct {
	Session *snowflake.Session
	Env     *config.Env
	Now     time.Time
	// Templated holds the tables that each load with a template has made, by the load's name.
	Templated map[string][]sqltext.Name

	// cache holds results by what was asked. If it is nil, each call reads for itself.
	cache map[string]any
}

// Cached returns a reader that reads only once what questions have in common, such as the ledger and the archive's
// columns. It does not see later changes to those, and serves one goroutine.
func (r Reader) Cached() Reader {
	if r.cache == nil {
		r.cache = map[string]any{}
	}
	return r
}

// once returns what read last gave under a key. An error is not kept.
func once[T any](r Reader, key string, read func() (T, error)) (T, error) {
	if result, kept := r.cache[key].(T); kept {
		return result, nil
	}
	result, err := read()
	if err == nil && r.cache != nil {
		r.cache[key] = result
	}
	return result, err
}

// each runs a query whose result is small enough to keep.
func (r Reader) each(ctx context.Context, visit func(snowflake.Row) error, query string) error {
	result, err := once(r, query, func() (snowflake.Table, error) { return r.Session.Query(ctx, query) })
	if err != nil {
		return err
	}
	return result.Each(visit)
}

// Holdings reads the archive's ledger.
func (r Reader) Holdings(ctx context.Context) (ledger.Holdings, error) {
	return once(r, "holdings", func() (ledger.Holdings, error) { return ledger.Of(r.Env).Holdings(ctx, r.Session, r.Now) })
}

// Columns lists those of a view's table in the archive. There are none if the view is not archived.
func (r Reader) Columns(ctx context.Context, name sqltext.Ident) ([]sqltext.Column, error) {
	view, configured := r.Env.Archive.View(name)
	if !configured {
		return nil, nil
	}
	schema := view.Table.With("")
	tables, err := once(r, "columns in "+schema.String(), func() (map[sqltext.Ident][]sqltext.Column, error) {
		return noneIfAbsent(r.Session.DescribeSchema(ctx, schema))
	})
	if err != nil || tables[view.Table.Object] != nil {
		return tables[view.Table.Object], err
	}
	return r.describe(ctx, view.Table)
}

// describe lists a table's columns. There are none if it does not exist.
func (r Reader) describe(ctx context.Context, table sqltext.Name) ([]sqltext.Column, error) {
	return once(r, "columns of "+table.String(), func() ([]sqltext.Column, error) {
		return noneIfAbsent(r.Session.Describe(ctx, table))
	})
}

func noneIfAbsent[T any](result T, err error) (T, error) {
	if snowflake.NotFound(err) {
		return result, nil
	}
	return result, err
}
