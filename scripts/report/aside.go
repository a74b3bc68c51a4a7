package report

import (
	"context"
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
	}, sqltext.Fill(`
		SELECT g.*, SUM(AMOUNT) OVER () AS TOTAL, COUNT(*) OVER () AS ALL_GROUPS
		FROM (
		{groups}
		) g
		ORDER BY AMOUNT DESC, 1, 2
		LIMIT {most}`,
		sqltext.Parts{"groups": query, "most": mostGroups}))
	a.Known = err == nil
	return err
}

// Unlisted counts the groups that are left out.
func (a *aside[T]) Unlisted() int64 { return a.AllGroups - int64(len(a.Groups)) }

// readAside reads what stands aside now. That takes event data, which the auditor's role cannot read. The report then
// says so, and tells what the ledger counted when the files were loaded.
func (p *loads) readAside(ctx context.Context, s Source) {
	err := p.readQuarantine(ctx, s)
	if !snowflake.NotFound(err) {
		p.couldNotRead("the quarantine", err)
		p.couldNotRead("the unmapped values", p.readUnmapped(ctx, s))
		return
	}
	p.lacks("what is in quarantine or unmapped now is not known: the loader has not run yet, or this role lacks %s",
		s.Env.OperatorRole().Display())
	for _, l := range p.Loads {
		if l.Quarantined > 0 {
			p.found(Warning, anchor("load", l.Name), "%s of %s went to quarantine in this period", counted(l.Quarantined, "record"), l.Name)
		}
		if l.Unmapped > 0 {
			p.found(Warning, anchor("load", l.Name), "%s of %s did not fit a column in this period", counted(l.Unmapped, "value"), l.Name)
		}
	}
}

// mostLines is how many line numbers are given for a file.
const mostLines = 5

// refusal is the records of one file that are in quarantine for one reason.
type refusal struct {
	Load, File, Reason string
	// Lines lists the first few line numbers. It is empty for a file that was refused whole.
	Lines   string
	Records int64
	Latest  time.Time
}

// HasMoreLines reports whether Lines leaves some out.
func (r refusal) HasMoreLines() bool { return r.Records > mostLines }

func (p *loads) readQuarantine(ctx context.Context, s Source) error {
	var names []string
	err := p.Quarantine.read(ctx, s.Session, func(row snowflake.Row) refusal {
		names = including(names, row.Text("LOAD_NAME"))
		return refusal{
			Load: row.Text("LOAD_NAME"), File: row.Text("FILE"), Reason: row.Text("CAUSE"),
			Lines: row.Text("FIRST_LINES"), Records: row.Int("AMOUNT"), Latest: row.Time("LATEST"),
		}
	}, sqltext.Fill(`
		SELECT LOAD_NAME, FILE, CAUSE, COUNT(*) AS AMOUNT, MAX(QUARANTINED_AT) AS LATEST,
		  LISTAGG(IFF(PLACE <= {most} AND NOT WHOLE_FILE, LINE::VARCHAR, NULL), ', ') WITHIN GROUP (ORDER BY LINE) AS FIRST_LINES
		FROM (
		  SELECT LOAD_NAME, FILE, LINE, WHOLE_FILE, QUARANTINED_AT, {cause} AS CAUSE,
		    ROW_NUMBER() OVER (PARTITION BY LOAD_NAME, FILE, {cause} ORDER BY LINE) AS PLACE
		  FROM {quarantine}
		)
		GROUP BY 1, 2, 3`, sqltext.Parts{
		"quarantine": s.Env.Schema(config.LoadsSchema).With("QUARANTINE"),
		"cause":      "REGEXP_REPLACE(REASON, ',? at byte [0-9]+ of the record', '')",
		"most":       mostLines,
	}))
	if p.Quarantine.Total > 0 {
		p.found(Attention, "quarantine", "Quarantine holds %s from %s", counted(p.Quarantine.Total, "record"), some(names))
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
		counts[i] = sqltext.Fill(`
			SELECT {name} AS TABLE_NAME, IFF(STARTSWITH(u.KEY, '$'), '', u.KEY) AS COLUMN_NAME, COUNT(*) AS AMOUNT,
			  MAX(t._LOADED_AT) AS LATEST
			FROM (SELECT _LOADED_AT, {unmapped} FROM {table} WHERE {unmapped} IS NOT NULL) t,
			  LATERAL FLATTEN(INPUT => t.{unmapped}) u
			GROUP BY 2`,
			sqltext.Parts{"name": sqltext.Literal(table.Display()), "unmapped": sqltext.Ident(column.Unmapped), "table": table})
	}
	var names []string
	err = p.Unmapped.read(ctx, s.Session, func(row snowflake.Row) misfit {
		names = including(names, row.Text("TABLE_NAME"))
		return misfit{row.Text("TABLE_NAME"), row.Text("COLUMN_NAME"), row.Int("AMOUNT"), row.Time("LATEST")}
	}, strings.Join(counts, "\nUNION ALL "))
	if p.Unmapped.Total > 0 {
		p.found(Warning, "unmapped", "%s did not fit a column of %s", counted(p.Unmapped.Total, "value"), some(names))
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
			expected[table] = p.Loads[i].Records > 0
			schemas[table.DB] = including(schemas[table.DB], string(table.Schema))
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
		}, sqltext.Fill(`
			SELECT TABLE_SCHEMA, TABLE_NAME, COUNT_IF(COLUMN_NAME IN ({unmapped}, '_LOADED_AT')) AS OWN
			FROM {database}.INFORMATION_SCHEMA.COLUMNS
			WHERE TABLE_SCHEMA IN ({schemas})
			GROUP BY 1, 2
			ORDER BY 1, 2`,
			sqltext.Parts{
				"unmapped": sqltext.Literal(column.Unmapped), "database": db,
				"schemas": sqltext.List(schemas[db], sqltext.Literal[string]),
			}))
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
	slices.Sort(hidden)
	if hidden != nil {
		p.lacks("unmapped values are not counted in %s, which this role cannot see or somebody dropped", some(hidden))
	}
	return found, nil
}
