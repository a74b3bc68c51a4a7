package direct

import (
	"context"
	"maps"
	"slices"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// finding is the values of one type that a field has in the copied files.
type finding struct {
	field   string
	kind    sqltext.Kind
	example string // a file
	profile column.Profile
	count   int64
}

// survey finds the top-level fields that meet a condition on f.KEY.
func (p planner) survey(ctx context.Context, chosen string) ([]finding, error) {
	return snowflake.Collect(ctx, p.Session, readFinding, sqltext.Fill(`
		SELECT f.KEY AS FIELD, TYPEOF(f.VALUE) AS KIND, MIN(c.FILE) AS FILE, COUNT(*) AS N,
		  MAX(IFF(TYPEOF(f.VALUE) = 'DECIMAL', LENGTH(SPLIT_PART(TO_JSON(f.VALUE), '.', 2)), 0)) AS DECIMALS,
		  MAX(IFF(ABS({integer}) > {largestExact}, 1, 0)) AS HAS_LONG,
		  MAX(IFF(REGEXP_LIKE(AS_VARCHAR(f.VALUE), '0[0-9]+'), 1, 0)) AS HAS_CODE
		FROM {copied} c, LATERAL FLATTEN(INPUT => c.DATA) f
		WHERE {chosen}
		GROUP BY 1, 2
		ORDER BY 1, 2`, sqltext.Parts{
		"copied": p.name(), "chosen": chosen, "integer": table.OfKind("f.VALUE", kindInteger), "largestExact": int64(1) << 53,
	}))
}

func readFinding(row snowflake.Row) finding {
	f := finding{field: row.Text("FIELD"), kind: sqltext.Kind(row.Text("KIND")), example: row.Text("FILE"), count: row.Int("N")}
	held := sqltext.TypeOf(f.kind)
	held.Scale = int(row.Int("DECIMALS"))
	if held.Kind == sqltext.Number && row.Int("HAS_LONG") == 0 {
		held.Size = 1 // any size that FLOAT holds
	}
	f.profile = column.ProfileOf(held)
	if row.Int("HAS_CODE") > 0 {
		f.profile |= column.Code
	}
	return f
}

// columnSet gives the fields of a batch their columns.
type columnSet struct {
	load    *config.Load
	had     batch.Columns
	names   *column.Namer
	columns []*fileColumn
	// dropped lists the fields that the files have, and that the load drops.
	dropped []string
}

func newColumnSet(load *config.Load, had batch.Columns, remembered map[string]string) *columnSet {
	var existing []string
	for name := range had {
		existing = append(existing, string(name))
	}
	s := &columnSet{load: load, had: had}
	s.names = column.NewNamer(s.nameOf, existing, remembered)
	return s
}

// nameOf names a column as batch mode does.
func (s *columnSet) nameOf(field string) string {
	name := column.Name(field)
	for table.IsOwnColumn(sqltext.Ident(name)) || s.load.Write == config.Merge && name == table.ColumnUploadedAt {
		name = "_" + name
	}
	return name
}

// separateTwins gives a column each to the fields of one name that stand side by side in a file.
func (p planner) separateTwins(ctx context.Context, found []finding, set *columnSet) error {
	byName := map[string][]string{}
	for _, f := range found {
		name := set.nameOf(f.field)
		byName[name] = appendNew(byName[name], f.field)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if len(byName[name]) == 1 {
			continue
		}
		byFile := map[string][]string{}
		err := p.Session.Each(ctx, func(row snowflake.Row) error {
			byFile[row.Text("FILE")] = append(byFile[row.Text("FILE")], column.FieldKey(row.Text("FIELD")))
			return nil
		}, sqltext.Fill(`
			SELECT DISTINCT c.FILE, f.KEY AS FIELD
			FROM {copied} c, LATERAL FLATTEN(INPUT => c.DATA) f
			WHERE f.KEY IN ({fields})
			ORDER BY 2`, sqltext.Parts{"copied": p.name(), "fields": sqltext.List(byName[name], sqltext.Literal)}))
		if err != nil {
			return err
		}
		for _, file := range slices.Sorted(maps.Keys(byFile)) {
			if len(byFile[file]) > 1 {
				set.names.Separate(byFile[file])
			}
		}
	}
	return nil
}

// add gives a column to a field that has values.
func (s *columnSet) add(f finding) {
	if f.kind == kindNull {
		return
	}
	if c := s.columnOf(f.field); c != nil {
		c.fields = appendNew(c.fields, f.field)
		c.examples[f.kind] = f.example
		c.census.AddMany(f.profile, f.count)
	}
}

// columnOf returns nil for a field that the load drops.
func (s *columnSet) columnOf(field string) *fileColumn {
	id := column.FieldKey(field)
	twins := s.names.Twins(id)
	if column.NewFields(s.nameOf, s.load.Drop).Names(id, twins) {
		s.dropped = appendNew(s.dropped, field)
		return nil
	}
	name := sqltext.Ident(s.names.Column(id))
	if i := slices.IndexFunc(s.columns, func(c *fileColumn) bool { return c.Name == name }); i >= 0 {
		return s.columns[i]
	}
	c := &fileColumn{Column: sqltext.Column{Name: name}, examples: map[sqltext.Kind]string{}, folders: map[string]string{}}
	if s.load.Format == config.Parquet {
		c.isKey = slices.ContainsFunc(s.load.Key, func(part string) bool { return s.columnNamed(part) == name })
		c.isOrder = s.columnNamed(s.load.OrderBy) == name
	}
	c.Type, c.pinned = s.load.Columns[string(name)]
	if entry, found := column.NewFields(s.nameOf, slices.Sorted(maps.Keys(s.load.Columns))).Entry(id, twins); found && !c.pinned {
		c.Type, c.pinned = s.load.Columns[entry], true
	}
	s.columns = append(s.columns, c)
	return c
}

func (s *columnSet) columnNamed(field string) sqltext.Ident {
	return sqltext.Ident(s.names.ColumnOfSetting(field))
}

// describe fills in what a share says of its columns, once they have their types.
func (s *columnSet) describe(share *batch.Share) {
	for _, c := range s.columns {
		if c.Type.Kind == "" {
			continue
		}
		share.Survey(c.Name, c.census, c.pinned)
		if c.isKey {
			share.Keys = append(share.Keys, c.Name)
		}
		if c.isOrder {
			share.Order = c.Name
		}
		if _, exists := s.had[c.Name]; !exists && len(c.fields) > 0 {
			s.names.Claim(column.FieldKey(c.fields[0]))
		}
	}
	share.Fields = s.names.Remembered()
}
