package direct

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/sqltext"
)

// partition is one folder such as dt=2026-01-01, above one file that has rows.
type partition struct {
	column.Partition
	file *current
}

func (p planner) partitions() (found []partition) {
	for _, key := range slices.Sorted(maps.Keys(p.files)) {
		for _, folder := range column.Partitions(strings.TrimPrefix(key, p.Load.Prefix)) {
			taken := p.Load.Format == config.JSON && column.Name(folder.Field) == columnData
			if p.files[key].Rows > 0 && !taken {
				found = append(found, partition{folder, p.files[key]})
			}
		}
	}
	return found
}

// addPartition follows every call of add. A record's own field wins, and so it decides the type.
func (s *columnSet) addPartition(p partition) {
	c := s.columnOf(p.Field)
	if c == nil {
		return
	}
	c.folders[p.file.Key] = p.Value
	c.examples[sqltext.Varchar] = p.file.Key
	if len(c.fields) == 0 {
		c.census.AddMany(new(column.Conventions).Classify(column.Value{Text: []byte(p.Value), Kind: column.Cell}), p.file.Rows)
	}
}

// joinPartitions returns the copied records, each with FOLDERS if there are any: an object that has a text for each column.
func (p planner) joinPartitions(ctx context.Context, columns []*fileColumn) (from string, _ error) {
	byFile := map[string]map[string]string{}
	for _, c := range columns {
		for file, value := range c.folders {
			conventions := column.Conventions{Chosen: c.pinned}
			spelled, fits := conventions.Fit(nil, c.Type, column.Value{Text: []byte(value), Kind: column.Cell})
			if fits && !c.Type.IsSemiStructured() {
				value = string(spelled)
			}
			if byFile[file] == nil {
				byFile[file] = map[string]string{}
			}
			if value != "" {
				byFile[file][string(c.Name)] = value
			}
		}
	}
	if len(byFile) == 0 {
		return p.name().String(), nil
	}
	var rows [][]any
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		folders, err := json.Marshal(byFile[file])
		if err != nil {
			return "", err
		}
		rows = append(rows, []any{file, string(folders)})
	}
	name := p.Env.Schema(config.LoadsSchema).With("_PARTITIONS")
	create := fmt.Sprintf("CREATE OR REPLACE TEMPORARY TABLE %s (PARTITIONED VARCHAR COLLATE '', FOLDERS VARIANT)", name)
	if _, err := p.Session.Exec(ctx, create); err != nil {
		return "", err
	}
	declared := slices.Concat(sqltext.Columns(sqltext.Varchar, "PARTITIONED"), sqltext.Columns(sqltext.Variant, "FOLDERS"))
	_, err := p.Session.Insert(ctx, name, declared, rows)
	return fmt.Sprintf("%s LEFT JOIN %s ON PARTITIONED = FILE", p.name(), name), err
}
