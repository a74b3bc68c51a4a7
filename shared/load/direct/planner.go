package direct

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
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
	total, err := p.countRows(ctx, laid)
	if err != nil {
		return nil, err
	}
	if total.Bad > 0 {
		p.batch.BadRecords = p.badRecords(laid, set.dropped)
	}
	share := &batch.Share{
		Table: p.Load.Table.Name, Had: had, Records: total.Rows,
		Columns: laid.columns, Rows: laid.rows(table.StagedIn(p.Env)),
	}
	set.describe(share)
	if total.Unmapped > 0 {
		share.Unmapped, err = p.countUnmapped(ctx, laid, share, refused)
	}
	if total.Rows == 0 {
		return nil, err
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
	laid := layOutFields(from, set.columns, nil)
	laid.ranking = rankParquet(set, laid.columns)
	return laid, nil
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

// countRows holds the records of each file to COPY's count, and tells the bad from the good.
// The total's Unmapped counts the records that have an unmapped value.
func (p planner) countRows(ctx context.Context, laid *layout) (total flatten.Outcome, err error) {
	query := sqltext.Fill(`
		SELECT FILE, COUNT(*) AS N, COUNT(IFF({hasKey}, 1, NULL)) AS KEYED, COUNT(UNMAPPED) AS MISFITS,
		  COUNT(FLAW) AS BAD, MIN_BY('line ' || LINE::VARCHAR || ': ' || FLAW, IFF(FLAW IS NULL, NULL, LINE)) AS FIRST_BAD
		FROM (SELECT r.*, {flaw} AS FLAW FROM ({rows}) r) r
		GROUP BY FILE`, sqltext.Parts{"hasKey": laid.hasKey(), "flaw": cmp.Or(laid.flaw, "NULL::VARCHAR"), "rows": laid.query})
	found := map[*current]int64{}
	err = p.eachFile(ctx, query, func(c *current, row snowflake.Row) {
		found[c] = row.Int("N")
		total.Unmapped += row.Int("MISFITS")
		bad := row.Int("BAD")
		// This also forgets an earlier try's counts.
		c.Outcome = flatten.Outcome{Rows: c.Rows + c.Bad - bad, Bad: bad, FirstBad: row.Text("FIRST_BAD"), Err: c.Err}
		if len(p.Load.Key) > 0 && laid.flaw == "" && row.Int("KEYED") == 0 {
			c.Notes = []string{fmt.Sprintf("no record has the key %s, so all are kept", strings.Join(p.Load.Key, " and "))}
		}
	})
	if err != nil {
		return total, err
	}
	for _, c := range p.files {
		if copied := c.Rows + c.Bad; found[c] != copied {
			return total, fmt.Errorf("COPY reported %d rows of %s and loaded %d, so the batch will be tried again", copied, c.Key, found[c])
		}
		total.Rows += c.Rows
		total.Bad += c.Bad
	}
	return total, nil
}

// countUnmapped counts, by column, the values that fit none. It notes the keys and orders among them.
func (p planner) countUnmapped(ctx context.Context, laid *layout, share *batch.Share, refused refusals) (map[string]int64, error) {
	query := sqltext.Fill(`
		SELECT r.FILE, u.KEY AS NAME, COUNT(IFF({isSound}, 1, NULL)) AS N
		FROM ({rows}) r, LATERAL FLATTEN(INPUT => r.UNMAPPED) u
		GROUP BY 1, 2`, sqltext.Parts{"rows": laid.query, "isSound": laid.isSound()})
	unmapped := map[string]int64{}
	err := p.eachFile(ctx, query, func(c *current, row snowflake.Row) {
		name := batch.ColumnName{Table: share.Table, Column: sqltext.Ident(row.Text("NAME"))}
		switch {
		case name.Column == share.Order:
			p.batch.MisfitOrders = map[batch.ColumnName]column.Profile{name: share.Censuses[name.Column].Profile}
		case slices.Contains(share.Keys, name.Column):
			p.batch.MisfitKeys = appendNew(p.batch.MisfitKeys, name)
			if laid.flaw == "" { // a merge refuses only the record
				refused[c] = errKeyDoesNotFit
			}
		}
		if count := row.Int("N"); count > 0 {
			c.Unmapped += count
			unmapped[string(name.Column)] += count
		}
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
