package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// mostGroups is how many groups of quarantined records, or of unmapped values, are listed.
const mostGroups = 100

// aside is what loads have set aside, in groups, the largest first. It holds counts and never the data.
type aside[T any] struct {
	// Known is unset if it could not be read, which is not to be taken for none.
	Known  bool
	Groups []T
	// Total and AllGroups also count the groups that are not listed.
	Total, AllGroups int64
}

// read runs a query whose rows are groups, each with its size as AMOUNT.
func (a *aside[T]) read(ctx context.Context, session *snowflake.Session, group func(snowflake.Row) T, query string) (err error) {
	a.Groups, err = snowflake.Collect(ctx, session, func(row snowflake.Row) T {
		a.Total, a.AllGroups = row.Int("TOTAL"), row.Int("ALL_GROUPS")
		return group(row)
	}, fmt.Sprintf("SELECT g.*, SUM(AMOUNT) OVER () AS TOTAL, COUNT(*) OVER () AS ALL_GROUPS FROM (\n%s\n) g ORDER BY AMOUNT DESC, 1, 2 LIMIT %d", query, mostGroups))
	a.Known = err == nil
	return err
}

// Unlisted counts the groups that are left out.
func (a *aside[T]) Unlisted() int64 { return a.AllGroups - int64(len(a.Groups)) }

// refusal is the records of one load that are in quarantine for one reason.
type refusal struct {
	Load, Reason, LatestFile string
	Records, Files           int64
	Latest                   time.Time
}

func (p *loads) readQuarantine(ctx context.Context, s Source) error {
	var names []string
	err := p.Quarantine.read(ctx, s.Session, func(row snowflake.Row) refusal {
		names = including(names, row.Text("LOAD_NAME"))
		return refusal{row.Text("LOAD_NAME"), row.Text("CAUSE"), row.Text("LATEST_FILE"), row.Int("AMOUNT"), row.Int("SOURCES"), row.Time("LATEST")}
	}, fmt.Sprintf(`SELECT LOAD_NAME, REGEXP_REPLACE(REASON, ',? at byte [0-9]+ of the record', '') AS CAUSE, COUNT(*) AS AMOUNT,
  COUNT(DISTINCT FILE) AS SOURCES, MAX(QUARANTINED_AT) AS LATEST, MAX_BY(FILE, QUARANTINED_AT) AS LATEST_FILE
FROM %s GROUP BY 1, 2`, s.Env.Schema(config.LoadsSchema).With("QUARANTINE")))
	if p.Quarantine.Total > 0 {
		p.found(Attention, "Quarantine holds %s from %s", counted(p.Quarantine.Total, "record"), some(names))
	}
	return err
}

// misfit is the values of one table that are in _UNMAPPED_DATA under one column's name.
type misfit struct {
	// Column is empty for those that are under a path, which may spell out an event's content.
	Table, Column string
	Values        int64
	Latest        time.Time
}

// readUnmapped counts in the tables themselves, since `firn retype` moves values and leaves the ledger as it was.
func (p *loads) readUnmapped(ctx context.Context, s Source) error {
	doubts := len(p.Incomplete)
	tables, err := p.loadedTables(ctx, s)
	whole := len(p.Incomplete) == doubts
	if err != nil || len(tables) == 0 {
		p.Unmapped.Known = err == nil && whole
		return err
	}
	counts := make([]string, len(tables))
	for i, table := range tables {
		counts[i] = fmt.Sprintf(`SELECT %s AS TABLE_NAME, IFF(STARTSWITH(u.KEY, '$'), '', u.KEY) AS COLUMN_NAME, COUNT(*) AS AMOUNT, MAX(t._LOADED_AT) AS LATEST
FROM (SELECT _LOADED_AT, %[2]s FROM %[3]s WHERE %[2]s IS NOT NULL) t, LATERAL FLATTEN(INPUT => t.%[2]s) u GROUP BY 2`,
			sqltext.Literal(table.Display()), sqltext.Ident(column.Unmapped), table)
	}
	var names []string
	err = p.Unmapped.read(ctx, s.Session, func(row snowflake.Row) misfit {
		names = including(names, row.Text("TABLE_NAME"))
		return misfit{row.Text("TABLE_NAME"), row.Text("COLUMN_NAME"), row.Int("AMOUNT"), row.Time("LATEST")}
	}, strings.Join(counts, "\nUNION ALL "))
	if p.Unmapped.Total > 0 {
		p.found(Warning, "%s did not fit a column of %s", counted(p.Unmapped.Total, "value"), some(names))
	} else if !whole {
		p.Unmapped.Known = false
	}
	return err
}

// loadedTables lists the loads' tables that can hold unmapped values, with a statement for each database.
func (p *loads) loadedTables(ctx context.Context, s Source) (found []sqltext.Name, _ error) {
	// expected is true for a table that must exist, since its load has taken records.
	expected, schemas := map[sqltext.Name]bool{}, map[sqltext.Ident][]string{}
	for i, l := range s.Env.Loads {
		tables, listed := s.Templated[l.Name]
		if l.Table.Template == "" {
			tables = []sqltext.Name{l.Table.Name}
		} else if !listed {
			p.lacks("the tables of the load %s could not be listed from S3", l.Name)
		}
		for _, table := range tables {
			expected[table], schemas[table.DB] = p.Loads[i].Records > 0, including(schemas[table.DB], string(table.Schema))
		}
	}
	for _, db := range slices.Sorted(maps.Keys(schemas)) {
		err := s.Session.Each(ctx, func(row snowflake.Row) error {
			table := sqltext.Name{DB: db, Schema: sqltext.Ident(row.Text("TABLE_SCHEMA")), Object: sqltext.Ident(row.Text("TABLE_NAME"))}
			if _, loaded := expected[table]; loaded && row.Int("OWN") == 2 {
				found = append(found, table)
			}
			delete(expected, table)
			return nil
		}, fmt.Sprintf(`SELECT TABLE_SCHEMA, TABLE_NAME, COUNT_IF(COLUMN_NAME IN (%s, '_LOADED_AT')) AS OWN
FROM %s.INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA IN (%s) GROUP BY 1, 2 ORDER BY 1, 2`,
			sqltext.Literal(column.Unmapped), db, sqltext.List(schemas[db], sqltext.Literal[string])))
		if err != nil && !snowflake.NotFound(err) {
			return nil, err
		}
	}
	var hidden []string
	for table, missing := range expected {
		if missing {
			hidden = append(hidden, table.Display())
		}
	}
	if slices.Sort(hidden); hidden != nil {
		p.lacks("unmapped values are not counted in %s, which this role cannot see or somebody dropped", some(hidden))
	}
	return found, nil
}
