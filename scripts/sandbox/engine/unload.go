package engine

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/scripts/sandbox/dialect"
)

// unloadOptions is the one way to unload that the sandbox has.
var unloadOptions = map[string]string{"FILE_FORMAT": "TYPE = JSON COMPRESSION = GZIP", "DETAILED_OUTPUT": "TRUE"}

// unload is COPY INTO @stage FROM (query) PARTITION BY (expression). It writes a file for each partition.
func (s copier) unload(c *dialect.Cursor) Result {
	location := s.readLocation(c)
	c.Expect("FROM")
	query := s.translator().Query(c.Take(dialect.Parens).Children)
	c.Expect("PARTITION BY")
	partition := s.translator().Expression(c.Take(dialect.Parens).Children)
	options := readProperties(c)
	c.End()
	delete(options, "MAX_FILE_SIZE")
	if !maps.Equal(options, unloadOptions) {
		dialect.Fail(dialect.Unsupported("unloading with other options than %v", unloadOptions))
	}
	if columns := s.Describe(query); len(columns) != 1 || !columns[0].Type.IsSemiStructured() {
		dialect.Fail(errOneColumn)
	}
	s.useWarehouse()

	lines := map[string][]string{}
	for _, row := range s.rows(fmt.Sprintf("WITH unloaded AS MATERIALIZED (%s) SELECT %s, #1::VARCHAR FROM unloaded", query, partition)) {
		folder := fmt.Sprint(cmp.Or(row[0], "_NULL_"))
		lines[folder] = append(lines[folder], dialect.WithoutTypes(fmt.Sprint(row[1])))
	}
	result := listing(typeCopy, "FILE_NAME, FILE_SIZE:NUMBER, ROW_COUNT:NUMBER")
	id := strings.ToLower(rand.Text())
	for _, folder := range slices.Sorted(maps.Keys(lines)) {
		name, content := folder+"/data_"+id+"_0_0_0.json.gz", pack(lines[folder])
		if err := s.engine.Files.Put(s.ctx, location+name, content); err != nil {
			dialect.Fail(dialect.Errorf(91003, "22000", "Failure using stage area. Cause: %v", err))
		}
		result.Rows = append(result.Rows, []any{name, len(content), len(lines[folder])})
	}
	return result
}

func pack(lines []string) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)     // the level is valid
	_, _ = w.Write([]byte(strings.Join(lines, "\n") + "\n")) // a buffer cannot fail
	_ = w.Close()
	return packed.Bytes()
}
