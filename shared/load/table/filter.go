package table

import (
	"slices"
	"time"

	"firn/shared/load/batch"
	"firn/shared/sqltext"
)

// Filter is a condition that chooses some of a load's rows in quarantine.
type Filter string

// Named chooses what came from some files, each named with or without the load's prefix. No files mean all.
func (q Quarantine) Named(files []string) Filter {
	if len(files) == 0 {
		return "TRUE"
	}
	keys := slices.Clone(files)
	for _, file := range files {
		keys = append(keys, q.Load.Prefix+file)
	}
	return FromFiles(keys)
}

// FromFiles chooses what came from the files.
func FromFiles(files batch.Selection) Filter { return Filter(selected(files, "FILE")) }

// FromFolder chooses what came from the keys that start with a prefix.
func FromFolder(prefix string) Filter {
	return Filter("STARTSWITH(" + uncollated("FILE") + ", " + sqltext.Literal(prefix) + ")")
}

// RefusedFiles chooses those of the files that were quarantined whole.
func RefusedFiles(files batch.Selection) Filter { return "WHOLE_FILE AND " + FromFiles(files) }

// RefusedBefore chooses the files that earlier batches quarantined whole, and that were uploaded no later than f.
func RefusedBefore(b *batch.Batch, f *batch.File) Filter {
	return Filter(sqltext.Fill(`WHOLE_FILE AND UPLOADED_AT <= {uploaded} AND NOT STARTSWITH(ID, {batch})`,
		sqltext.Parts{"uploaded": sqltext.Literal(b.Uploaded(f)), "batch": sqltext.Literal(b.ID + "-")}))
}

// ReasonRejected starts the reason of a file that was quarantined whole although firn could read it.
const ReasonRejected = "the table rejected the file's rows: "

// Rejected chooses those files.
func Rejected() Filter { return RefusedFiles(nil) + " AND " + wasRejected() }

// Unreadable chooses the other files that were quarantined whole.
func Unreadable() Filter { return RefusedFiles(nil) + " AND NOT " + wasRejected() }

func wasRejected() Filter {
	return Filter("STARTSWITH(REASON, " + sqltext.Literal(ReasonRejected) + ")")
}

// Before chooses what was first quarantined before a time.
func Before(moment time.Time) Filter { return Filter("QUARANTINED_AT < " + sqltext.Literal(moment)) }
