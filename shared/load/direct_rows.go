package load

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

var (
	errUnnamedColumn = &decode.Error{Reason: "the file has a column with no name, whose values Snowflake cannot address: name it, and upload the file again"}
	errKeyDoesNotFit = &decode.Error{Reason: "a key does not fit its column, so no later copy could be matched with it: retype that column and replay the file"}
)

// layout says how the copied records become rows of the table.
type layout struct {
	// query gives FILE, LINE and UNMAPPED, and the columns' values as C1, C2 and so on.
	query   string
	columns []sqltext.Column
	// keyAt is the position of the column that has the key, from 1. keyIn gives the key, or NULL, from its value.
	keyAt int
	keyIn func(value string) string
}

// layOut works out the table's share of the batch. A file that cannot have a part in it is refused, and leaves no column behind.
func (l *loader) layOut(ctx context.Context, b *batch, files map[string]*current) error {
	table := flatten.Table{Name: string(l.Table.Object), Unmapped: map[string]int64{}}
	had, err := l.describe(ctx, l.Table.Name)
	if err != nil {
		return err
	}
	refused := map[*current]error{}
	if l.Format == config.JSON {
		b.layout, err = l.layOutJSON(had)
	} else {
		b.layout, err = l.layOutParquet(ctx, had, files, refused)
	}
	if err == nil && len(refused) == 0 {
		err = l.tally(ctx, b.layout, &table, files, refused)
	}
	if err != nil {
		return err
	}
	if len(refused) > 0 {
		var gone []*current
		for c, reason := range refused {
			c.Outcome, gone = flatten.Outcome{Err: reason}, append(gone, c)
		}
		if err := l.discard(ctx, gone); err != nil {
			return err
		}
		return l.layOut(ctx, b, files)
	}

	for _, c := range b.layout.columns {
		_, exists := had[c.Name]
		table.Columns = append(table.Columns, flatten.Column{
			Name: string(c.Name), Type: c.Type, New: !exists,
		})
	}
	if table.Rows > 0 {
		b.staged.Tables, b.described = []flatten.Table{table}, map[string]columnTypes{table.Name: had}
	}
	return nil
}

func (l *loader) layOutJSON(had columnTypes) (*layout, error) {
	data := sqltext.Column{Name: columnData, Type: sqltext.TypeOf(sqltext.Variant)}
	if t, exists := had[data.Name]; exists && t != data.Type {
		return nil, fmt.Errorf("%s has a column %s, which must be a VARIANT to hold the records: rename it, or choose another table", l.Table.Display(), columnData)
	}
	laid := &layout{query: fmt.Sprintf("SELECT FILE, LINE, NULL::VARIANT AS UNMAPPED, DATA AS %s FROM %s", field(1), l.own.copied), columns: []sqltext.Column{data}}
	if l.Key != "" {
		laid.keyAt, laid.keyIn = 1, func(value string) string {
			for step := range strings.SplitSeq(l.Key, ".") {
				value = fmt.Sprintf("GET(%s, %s)", value, sqltext.Literal(step))
			}
			return "NULLIF(" + value + "::VARCHAR, '')"
		}
	}
	return laid, nil
}

func (l *loader) layOutParquet(ctx context.Context, had columnTypes, files map[string]*current, refused map[*current]error) (*layout, error) {
	columns, err := l.survey(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(columns, func(c *fed) bool { return slices.Contains(c.fields, "") }) {
		return nil, l.eachCopied(ctx, files, func(c *current, _ snowflake.Row) { refused[c] = errUnnamedColumn },
			fmt.Sprintf("SELECT DISTINCT c.FILE FROM %s c, LATERAL FLATTEN(INPUT => c.DATA) f WHERE f.KEY = ''", l.own.copied))
	}
	if err := l.chooseTypes(ctx, columns, had); err != nil {
		return nil, err
	}

	laid := &layout{}
	picked, fitted := []string{"FILE", "LINE"}, []string{"p.*"}
	var misfits []string
	misfit := func(name, value string) { misfits = append(misfits, sqltext.Literal(name), value) }
	pick := func(value string) string {
		alias := fmt.Sprintf("V%d", len(picked))
		picked = append(picked, value+" AS "+alias)
		return alias
	}
	for _, c := range columns {
		// Of fields with one column the first that has a value wins, and the others go under their paths.
		value := memberOf(c.fields[0])
		for _, rival := range c.fields[1:] {
			misfit("$."+rival, pick(fmt.Sprintf("IFF(%s IS NULL, NULL, %s)", value, memberOf(rival))))
			value = fmt.Sprintf("COALESCE(%s, %s)", value, memberOf(rival))
		}
		if value = pick(value); c.Type.Kind == "" {
			misfit(string(c.Name), c.spelt(value))
			continue
		}
		laid.columns = append(laid.columns, c.Column)
		fit, sure := c.fit(value)
		alias := field(len(laid.columns))
		if fitted = append(fitted, fit+" AS "+alias); !sure {
			misfit(string(c.Name), fmt.Sprintf("IFF(%s IS NULL, %s, NULL)", alias, c.spelt(value)))
		}
		if l.isKey(c.Name) {
			laid.keyAt, laid.keyIn = len(laid.columns), func(value string) string { return value }
			if c.Type.Kind == sqltext.Varchar {
				laid.keyIn = func(value string) string { return "NULLIF(" + value + ", '')" }
			}
		}
	}
	unmapped := "NULL::VARIANT"
	if len(misfits) > 0 { // OBJECT_CONSTRUCT leaves out a pair whose value is NULL
		unmapped = fmt.Sprintf("TO_VARIANT(NULLIF(OBJECT_CONSTRUCT(%s), OBJECT_CONSTRUCT()))", strings.Join(misfits, ", "))
	}
	laid.query = fmt.Sprintf("SELECT f.*, %s AS UNMAPPED FROM (SELECT %s FROM (SELECT %s FROM %s) p) f",
		unmapped, strings.Join(fitted, ", "), strings.Join(picked, ", "), l.own.copied)
	return laid, nil
}

func memberOf(field string) string {
	return fmt.Sprintf("STRIP_NULL_VALUE(GET(DATA, %s))", sqltext.Literal(field))
}

// tally holds the rows of each file to COPY's count, and counts what fits no column.
func (l *loader) tally(ctx context.Context, laid *layout, table *flatten.Table, files map[string]*current, refused map[*current]error) error {
	key, misfits := "NULL", int64(0)
	if laid.keyAt > 0 {
		key = laid.keyIn(field(laid.keyAt))
	}
	found := map[*current]int64{}
	err := l.eachCopied(ctx, files, func(c *current, row snowflake.Row) {
		found[c], misfits, c.Unmapped, c.Notes = row.Int("N"), misfits+row.Int("MISFITS"), 0, nil
		if l.Key != "" && row.Int("KEYED") == 0 {
			c.Notes = []string{fmt.Sprintf("no record has the key %s, so all are kept", l.Key)}
		}
	}, fmt.Sprintf("SELECT FILE, COUNT(*) AS N, COUNT(%s) AS KEYED, COUNT(UNMAPPED) AS MISFITS FROM (%s) GROUP BY FILE", key, laid.query))
	if err != nil {
		return err
	}
	for _, c := range files {
		if table.Rows += c.Rows; found[c] != c.Rows {
			return fmt.Errorf("COPY reported %d rows of %s and loaded %d, so the batch will be tried again", c.Rows, c.Key, found[c])
		}
	}
	if misfits == 0 {
		return nil
	}
	return l.eachCopied(ctx, files, func(c *current, row snowflake.Row) {
		name := row.Text("NAME")
		if c.Unmapped += row.Int("N"); l.isKey(sqltext.Ident(name)) {
			refused[c] = errKeyDoesNotFit
		}
		if rival, isPath := strings.CutPrefix(name, "$."); isPath {
			name = string(columnFor(rival))
		}
		table.Unmapped[name] += row.Int("N")
	}, fmt.Sprintf("SELECT r.FILE, u.KEY AS NAME, COUNT(*) AS N FROM (%s) r, LATERAL FLATTEN(INPUT => r.UNMAPPED) u GROUP BY 1, 2", laid.query))
}

// eachCopied runs a query whose rows each name a FILE of the batch.
func (l *loader) eachCopied(ctx context.Context, files map[string]*current, visit func(*current, snowflake.Row), query string) error {
	return l.session.Each(ctx, func(row snowflake.Row) error {
		c := files[row.Text("FILE")]
		if c == nil {
			return fmt.Errorf("COPY read %s, which it was not asked for: check that the stage %s points at %s",
				row.Text("FILE"), l.run.Env.FolderStage(l.Load).Display(), l.run.Env.FolderURL(l.Load))
		}
		visit(c, row)
		return nil
	}, query)
}

// insertCopiedSQL is insertRowsSQL for a direct batch, in which s is the file's row in the batch's list.
func (l *loader) insertCopiedSQL(laid *layout, condition string, now time.Time) string {
	names := []sqltext.Ident{columnFile, columnLine, columnLoadedAt, columnUnmapped}
	values := []string{"r.FILE", "r.LINE", sqltext.Literal(now), "r.UNMAPPED"}
	for i, c := range laid.columns {
		names, values = append(names, c.Name), append(values, "r."+field(i+1))
	}
	if laid.keyAt > 0 {
		stored, key := laid.keyIn("t."+laid.columns[laid.keyAt-1].Name.String()), laid.keyIn("r."+field(laid.keyAt))
		condition += l.firstOfEachKey(l.Table.Name, stored, key, only(fileRows, flatten.FieldFile)+"::NUMBER(38,0), r.LINE", now)
	}
	return fmt.Sprintf("INSERT INTO %s (%s)\n\t\tSELECT %s\n\t\tFROM (%s) r\n\t\tJOIN %s s ON s.%s = r.FILE WHERE s.%s = '%s' AND s.%s IS NOT NULL%s",
		l.Table.Name, sqltext.List(names, sqltext.Ident.String), strings.Join(values, ", "), laid.query,
		l.own.staged, field(flatten.FieldName), field(flatten.FieldTable), fileRows, field(fieldSHA256), condition)
}
