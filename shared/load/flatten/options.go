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
			Header: l.Header, Backslash: l.Escape == "backslash", NoQuotes: l.Quote == "none",
		},
		Zone: l.Zone(), Prefix: l.Prefix,
		Table: l.Table.Template + string(l.Table.Object), MaxTables: l.MaxTables,
		Key: l.Key, Merge: l.Write == config.Merge, OrderBy: l.OrderBy, DeleteField: l.DeleteField(),
		Columns: l.Columns, Drop: l.Drop, NoNewColumns: l.NewColumns == "unmapped", MaxColumns: l.MaxColumns,
		Naming: column.Naming(l.Naming),
	}
}

// Conventions returns the settings by which the load's values are read.
func (o Options) Conventions() column.Conventions {
	return column.Conventions{
		DecimalMark: o.Decode.DecimalMark, DateOrder: o.Decode.DateOrder, Zone: o.Zone, Jitsu: o.Naming == column.Jitsu,
	}
}
