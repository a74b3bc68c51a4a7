package config

import (
	"maps"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// The formats that a direct load reads.
const (
	Parquet = "parquet"
	JSON    = "json"
)

func (l *Load) resolveDirect(at place) {
	if l.Mode != Direct {
		if l.Format == Parquet {
			at.key("format").mistake("only Snowflake reads Parquet: set mode: direct")
			l.Format = ""
		}
		return
	}
	const (
		onlyBatch = "has no meaning with mode: direct, "
		notText   = onlyBatch + "which reads Parquet, or JSON in UTF-8"
		oneColumn = onlyBatch + "which keeps each JSON record whole in the column DATA"
	)
	refused := map[string]string{
		"records":       onlyBatch + "in which Snowflake takes each top-level value, or each item of a top-level array, as a record",
		"max_file_size": onlyBatch + "in which firn never opens a file",
		"max_tables":    onlyBatch + "which loads one table",
		"naming":        onlyBatch + "since Jitsu's names are those of flattened events",
		"encoding":      notText, "separator": notText, "header_line": notText, "decimal_mark": notText, "date_order": notText,
		"header": notText, "escape": notText, "quote": notText,
		"timezone": onlyBatch + "in which Snowflake reads the timestamps",
	}
	switch l.Format {
	case JSON:
		maps.Copy(refused, map[string]string{"columns": oneColumn, "drop": oneColumn, "new_columns": oneColumn, "max_columns": oneColumn})
	case Parquet, "":
		l.Format = Parquet
		l.checkTopLevel(at)
	default:
		refused["format"] = "mode: direct reads parquet or json: load CSV in batch mode"
	}
	if l.Table.Template != "" {
		refused["table"] = "cannot be a template with mode: direct, in which firn sees no record to choose a table by"
	}
	for _, key := range slices.Sorted(maps.Keys(refused)) {
		if at.key(key).given() {
			at.key(key).mistake("%s", refused[key])
		}
	}
}

// checkTopLevel refuses a path, which would match nothing, and so in silence keep what was to go.
func (l *Load) checkTopLevel(at place) {
	check := func(key string, fields ...string) {
		if i := slices.IndexFunc(fields, func(field string) bool { return strings.Contains(field, ".") }); i >= 0 {
			at.key(key).mistake("%s is a path, but mode: direct keeps nested values whole: name a column of the file, with _ for any dot in its name", fields[i])
		}
	}
	check("key", l.Key...)
	check("order_by", l.OrderBy)
	check("deleted_when", l.DeleteField())
	check("drop", l.Drop...)
	check("columns", slices.Sorted(maps.Keys(l.Columns))...)
}

// DirectLoads lists the loads whose files Snowflake reads itself.
func (e *Env) DirectLoads() (loads []*Load) {
	for i := range e.Loads {
		if e.Loads[i].Mode == Direct {
			loads = append(loads, &e.Loads[i])
		}
	}
	return loads
}

// FolderURL is a load's folder, as Snowflake spells it.
func (e *Env) FolderURL(l *Load) string {
	return strings.ToLower(e.StorageProvider()) + "://" + e.BucketOf(l) + "/" + l.Prefix
}

// FolderStage names the stage over a direct load's folder. The name changes with
// the folder, so a loader that was deployed before set-up cannot read the wrong one.
func (e *Env) FolderStage(l *Load) sqltext.Name {
	return e.stage(LoadsSchema, sqltext.Ident(column.Name(l.Name)+"_"+shortDigest(e.FolderURL(l))))
}
