package flatten

import (
	"firn/shared/column"
	"firn/shared/config"
	"firn/shared/load/decode"
)

// OptionsOf gathers the settings that say how a load's files become rows.
func OptionsOf(l *config.Load) Options {
	return Options{
		Decode: decode.Options{
			Format: l.Format, Records: l.Records, Encoding: l.Encoding, Separator: l.Separator, HeaderLine: l.HeaderLine,
			DecimalMark: l.DecimalMark, DateOrder: l.DateOrder, MaxBytes: int64(l.MaxFileSize),
		},
		Table: l.Table.Template + string(l.Table.Object), MaxTables: l.MaxTables, Key: l.Key,
		Columns: l.Columns, Drop: l.Drop, NoNewColumns: l.NewColumns == "unmapped", MaxColumns: l.MaxColumns,
		Naming: column.Naming(l.Naming),
	}
}
