package engine

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

var accountUsage = sqltext.Name{DB: "SNOWFLAKE", Schema: "ACCOUNT_USAGE"}

//go:embed account_usage.txt
var accountUsageText string

type usageView struct {
	name    sqltext.Ident
	readers []string
	columns []dialect.Column
}

var usageViews = sync.OnceValue(func() (views []usageView) {
	for c := dialect.Over(dialect.Parse(accountUsageText)); !c.Done(); {
		view := usageView{name: c.Ident()}
		for c.Peek(0).Kind == dialect.Word {
			view.readers = append(view.readers, "SNOWFLAKE."+c.Next().Text)
		}
		if view.readers == nil {
			view.readers = []string{public}
		}
		view.columns = new(statement).definer().readColumns(c.Next().Children)
		views = append(views, view)
	}
	return views
})

// offerViews gives the account the views of ACCOUNT_USAGE that it has not had yet, so one
// that was dropped stays dropped. They are tables, so that a scenario can be typed into them.
func (s *statement) offerViews() {
	const property = "OFFERED_VIEWS"
	account := s.engine.catalog.find(kindAccount, accountName)
	offered := strings.Fields(account.Properties[property])
	if len(offered) >= len(usageViews()) {
		return
	}
	s.define(false, func(changes change) {
		for _, view := range usageViews() {
			if slices.Contains(offered, string(view.name)) {
				continue
			}
			offered = append(offered, string(view.name))
			table := s.newObject(kindTable, accountUsage.With(view.name))
			table.Owner = accountAdmin
			table.Columns = view.columns
			for _, reader := range view.readers {
				table.Grants[reader] = []string{"SELECT"}
			}
			if s.engine.catalog.find(kindTable, table.name()) == nil {
				changes.put(table)
			}
		}
		changes.edit(account).Properties[property] = strings.Join(offered, " ")
	})
}

// unstored reports whether DuckDB has no table for this one yet. Most views of ACCOUNT_USAGE
// stay empty, so they get theirs with their first change, which keeps a new account quick.
func (s *statement) unstored(table *object) bool {
	return table.Kind == kindTable && !table.temporary && s.engine.catalog.lastChange(table) == 0 && !s.transaction.written[table.ID]
}

// store must come before a table's first change.
func (s *statement) store(table *object) {
	if s.unstored(table) {
		s.exec("CREATE TABLE IF NOT EXISTS " + table.storage() + " (" + sqltext.List(table.Columns, storedColumn) + ")")
	}
}

// rowsOf is the relation from which DuckDB reads a table.
func (s *statement) rowsOf(table *object) string {
	if !s.unstored(table) {
		return table.storage()
	}
	nulls := sqltext.List(table.Columns, func(column dialect.Column) string {
		return "NULL::" + storedType(column) + " AS " + dialect.Quote(column.Name)
	})
	return "(SELECT " + nulls + " WHERE FALSE)"
}

func (s *statement) countRows(table *object) any {
	if s.unstored(table) {
		return int64(0)
	}
	return s.rows("SELECT count(*) FROM " + table.storage())[0][0]
}
