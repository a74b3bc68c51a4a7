package direct

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	errUnnamedColumn = &decode.Error{
		Reason: "the file has a column with no name, whose values Snowflake cannot address: name it, and upload the file again",
	}
	errKeyDoesNotFit = &decode.Error{
		Reason: "a key does not fit its column, so no later copy could be matched with it: retype that column and replay the file",
	}
)

// planner works out the table's share from the copied records.
type planner struct {
	copied
	tables Tables
	files  map[string]*current
	batch  *batch.Batch
}

// refusals holds the files that can have no part in the share, with the reason for each.
type refusals map[*current]error

// plan returns no share if there is no row. It starts again after it refuses a file, so that the file leaves no column behind.
func (p planner) plan(ctx context.Context) ([]*batch.Share, error) {
	for {
		refused := refusals{}
		shares, err := p.try(ctx, refused)
		if err != nil || len(refused) == 0 {
			return shares, err
		}
		for c, reason := range refused {
			c.Outcome = flatten.Outcome{Err: reason}
		}
		if err := p.discard(ctx, slices.Collect(maps.Keys(refused))); err != nil {
			return nil, err
		}
	}
}

func (p planner) try(ctx context.Context, refused refusals) ([]*batch.Share, error) {
	had, err := p.tables.Describe(ctx, p.Load.Table.Name)
	if err != nil {
		return nil, err
	}
	set := newColumnSet(p.Load, had, p.tables.Recall(p.Load.Table.Name).Fields)
	laid, err := p.layOut(ctx, set, refused)
	if err != nil || len(refused) > 0 {
		return nil, err
	}
	rows, misfits, err := p.countRows(ctx, laid)
	if err != nil || rows == 0 {
		return nil, err
	}
	share := &batch.Share{Table: p.Load.Table.Name, Had: had, Columns: laid.columns, Rows: laid.rows(table.StagedIn(p.Env))}
	set.describe(share)
	if misfits > 0 {
		share.Unmapped, err = p.countUnmapped(ctx, laid, share.Keys, refused)
	}
	return []*batch.Share{share}, err
}

func (p planner) layOut(ctx context.Context, set *columnSet, refused refusals) (*layout, error) {
	partitions := p.partitions()
	found, err := p.findFields(ctx, partitions)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(found, func(f finding) bool { return f.field == "" && f.kind != kindNull }) {
		query := fmt.Sprintf("SELECT DISTINCT c.FILE FROM %s c, LATERAL FLATTEN(INPUT => c.DATA) f WHERE f.KEY = ''", p.name())
		return nil, p.eachFile(ctx, query, func(c *current, _ snowflake.Row) { refused[c] = errUnnamedColumn })
	}
	if err := p.separateTwins(ctx, found, set); err != nil {
		return nil, err
	}
	for _, f := range found {
		set.add(f)
	}
	for _, partition := range partitions {
		set.addPartition(partition)
	}
	if err := p.chooseTypes(ctx, set.columns, set.had); err != nil {
		return nil, err
	}
	from, err := p.joinPartitions(ctx, set.columns)
	if err != nil {
		return nil, err
	}
	if p.Load.Format == config.JSON {
		return layOutJSON(p.Load, from, set)
	}
	return layOutFields(from, set.columns, nil), nil
}

// findFields surveys the fields that get columns. In JSON those are only the ones that a partition folder names too.
func (p planner) findFields(ctx context.Context, partitions []partition) ([]finding, error) {
	if p.Load.Format == config.Parquet {
		return p.survey(ctx, "TRUE")
	}
	var fields []string
	for _, partition := range partitions {
		fields = appendNew(fields, partition.Field)
	}
	if len(fields) == 0 {
		return nil, nil
	}
	return p.survey(ctx, "f.KEY IN ("+sqltext.List(fields, sqltext.Literal)+")")
}

// countRows holds the rows of each file to COPY's count. It also counts the rows that have an unmapped value.
func (p planner) countRows(ctx context.Context, laid *layout) (rows, misfits int64, err error) {
	key := "NULL"
	if laid.keyAt > 0 {
		key = laid.keyIn(alias(laid.keyAt))
	}
	query := sqltext.Fill(`
		SELECT FILE, COUNT(*) AS N, COUNT({key}) AS KEYED, COUNT(UNMAPPED) AS MISFITS
		FROM ({rows})
		GROUP BY FILE`, sqltext.Parts{"key": key, "rows": laid.query})
	found := map[*current]int64{}
	err = p.eachFile(ctx, query, func(c *current, row snowflake.Row) {
		found[c] = row.Int("N")
		misfits += row.Int("MISFITS")
		c.Outcome = flatten.Outcome{Rows: c.Rows, Err: c.Err} // forgets an earlier try's counts
		if p.Load.Key != "" && row.Int("KEYED") == 0 {
			c.Notes = []string{fmt.Sprintf("no record has the key %s, so all are kept", p.Load.Key)}
		}
	})
	if err != nil {
		return 0, 0, err
	}
	for _, c := range p.files {
		if found[c] != c.Rows {
			return 0, 0, fmt.Errorf("COPY reported %d rows of %s and loaded %d, so the batch will be tried again", c.Rows, c.Key, found[c])
		}
		rows += c.Rows
	}
	return rows, misfits, nil
}

// countUnmapped counts, by column, the values that fit none.
func (p planner) countUnmapped(ctx context.Context, laid *layout, keys []sqltext.Ident, refused refusals) (map[string]int64, error) {
	query := sqltext.Fill(`
		SELECT r.FILE, u.KEY AS NAME, COUNT(*) AS N
		FROM ({rows}) r, LATERAL FLATTEN(INPUT => r.UNMAPPED) u
		GROUP BY 1, 2`, sqltext.Parts{"rows": laid.query})
	unmapped := map[string]int64{}
	err := p.eachFile(ctx, query, func(c *current, row snowflake.Row) {
		name := row.Text("NAME")
		if slices.Contains(keys, sqltext.Ident(name)) {
			refused[c] = errKeyDoesNotFit
			p.batch.MisfitKeys = appendNew(p.batch.MisfitKeys, batch.ColumnName{Table: p.Load.Table.Name, Column: sqltext.Ident(name)})
		}
		c.Unmapped += row.Int("N")
		unmapped[name] += row.Int("N")
	})
	return unmapped, err
}

// eachFile runs a query whose rows each name a FILE of the batch.
func (p planner) eachFile(ctx context.Context, query string, visit func(*current, snowflake.Row)) error {
	return p.Session.Each(ctx, func(row snowflake.Row) error {
		c := p.files[row.Text("FILE")]
		if c == nil {
			return fmt.Errorf("COPY read %s, which it was not asked for: check that the stage %s points at %s",
				row.Text("FILE"), p.Env.FolderStage(p.Load).Display(), p.Env.FolderURL(p.Load))
		}
		visit(c, row)
		return nil
	}, query)
}
