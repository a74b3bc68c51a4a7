package engine

import (
	"fmt"
	"strings"

	"firn/scripts/sandbox/dialect"
)

// modifier runs INSERT, UPDATE, DELETE, MERGE and TRUNCATE.
type modifier struct{ *statement }

func (s *statement) modifier() modifier { return modifier{s} }

func (s modifier) modify(verb string, c *dialect.Cursor) Result {
	changed := func(sql string) (count int64) {
		s.write(func() { count = s.exec(sql) })
		return count
	}
	switch t := s.translator(); verb {
	case "INSERT":
		overwrite := c.Accept("OVERWRITE")
		c.Expect("INTO")
		var count int64
		if overwrite {
			count = s.overwrite(c)
		} else {
			count = changed(t.Insert(c))
		}
		return listing(typeInsert, "number of rows inserted:NUMBER", []any{count})
	case "UPDATE":
		return listing(typeUpdate, "number of rows updated:NUMBER, number of multi-joined rows updated:NUMBER", []any{changed(t.Update(c)), 0})
	case "DELETE":
		c.Expect("FROM")
		return listing(typeDelete, "number of rows deleted:NUMBER", []any{changed(t.Delete(c))})
	case "MERGE":
		c.Expect("INTO")
		return s.merge(t.Merge(c))
	default:
		return s.truncate(c)
	}
}

// overwrite deletes the old rows last, since the query may read them.
func (s modifier) overwrite(c *dialect.Cursor) (count int64) {
	ahead := *c
	table := s.Write(ahead.Name(), "DELETE").SQL
	insert := s.translator().Insert(c)
	s.write(func() {
		s.exec("CREATE TEMPORARY TABLE overwritten AS SELECT rowid AS id FROM " + table)
		count = s.exec(insert)
		s.exec("DELETE FROM " + table + " WHERE rowid IN (SELECT id FROM overwritten); DROP TABLE overwritten")
	})
	return count
}

func (s modifier) merge(merge dialect.Merge) Result {
	counts := map[string]int64{}
	s.write(func() {
		if merge.Ambiguous != "" && len(s.rows(merge.Ambiguous)) > 0 {
			dialect.Fail(dialect.Errorf(100090, "42P18", "Duplicate row detected during DML action"))
		}
		if len(merge.Actions) == 1 {
			counts[merge.Actions[0]] = s.exec(merge.SQL)
			return
		}
		for _, row := range s.rows(merge.SQL + " RETURNING merge_action") {
			counts[fmt.Sprint(row[0])]++
		}
	})
	var columns []string
	var row []any
	for _, action := range merge.Actions {
		columns = append(columns, "number of rows "+strings.TrimSuffix(strings.ToLower(action), "e")+"ed:NUMBER")
		row = append(row, counts[action])
	}
	return listing(typeMerge, strings.Join(columns, ", "), row)
}

// truncate also erases the table's load history, which DELETE does not.
func (s modifier) truncate(c *dialect.Cursor) Result {
	c.Accept("TABLE")
	optional, name := c.Accept("IF EXISTS"), s.qualify(kindTable, c.Name())
	c.End()
	if table := s.lookUp(kindTable, name); table != nil || !optional {
		target := s.Write(name, "TRUNCATE")
		s.write(func() {
			s.exec(fmt.Sprintf("DELETE FROM %s; DELETE FROM load_history WHERE id = %d", target.SQL, table.ID))
		})
	}
	return done()
}
