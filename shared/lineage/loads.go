package lineage

import (
	"slices"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// loads adds the edges from the landing bucket, which Snowflake never sees: firn
// stages the files first. In a bounded period, only loads that took a file count.
func (f *fetch) loads(b *builder) {
	var active []string
	if !f.period.Unbounded() && len(f.Env.Loads) > 0 {
		query := sqltext.Fill("SELECT DISTINCT LOAD_NAME FROM {files} WHERE {inPeriod}", sqltext.Parts{
			"files": f.Env.Schema(config.LoadsSchema).With("FILES"), "inPeriod": f.period.Overlaps("LOADED_AT", "LOADED_AT"),
		})
		f.each(query, func(row snowflake.Row) { active = append(active, row.Text("LOAD_NAME")) })
	}
	for _, load := range f.Env.Loads {
		if !f.period.Unbounded() && !slices.Contains(active, load.Name) {
			continue
		}
		targets := []sqltext.Name{load.Table.Name}
		if load.Table.Template != "" {
			targets = f.Templated[load.Name]
		}
		for _, table := range targets {
			b.keep(Edge{
				Source: Ref{Object: "s3://" + f.Env.BucketOf(&load) + "/" + load.Prefix}, SourceDomain: locationDomain,
				Target: RefOf(table, ""), TargetDomain: tableDomain, Kind: Load,
			})
		}
	}
}
