// Package chain is the evidence as it lies in S3 or in an exported folder: data files, and
// manifests that each hold the SHA-256 of the one before. It knows nothing of Snowflake.
package chain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Version is that of the manifests which this release writes.
const Version = 1

// Manifest is what one run added to the evidence. It holds no row's content.
type Manifest struct {
	Version int   `json:"version"`
	Number  int64 `json:"number"`
	// Previous is the SHA-256 of the manifest before. The first has none.
	Previous string    `json:"previous_sha256,omitempty"`
	RunID    string    `json:"run_id"`
	SealedAt time.Time `json:"sealed_at"`
	Changes  []Change  `json:"changes,omitempty"`
	Receipts []Receipt `json:"receipts,omitempty"`
}

// Receipt is the record of an erasure.
type Receipt struct {
	ID      string          `json:"id"`
	Erasure json.RawMessage `json:"erasure"`
}

// Head names the newest manifest, and so vouches for all of the evidence. It is zero before the first.
type Head struct {
	Number   int64     `json:"manifest"`
	SHA256   string    `json:"sha256"`
	SealedAt time.Time `json:"sealed_at"`
}

func (h Head) String() string {
	if h.Number == 0 {
		return "nothing is sealed yet"
	}
	return fmt.Sprintf("manifest %d of %s, SHA-256 %s", h.Number, h.SealedAt.UTC().Format(time.RFC3339), h.SHA256)
}

// Change is one step in the life of a table's evidence.
type Change struct {
	Table sqltext.Name `json:"table"`
	// Number counts the table's changes, so that none is applied twice.
	Number int64 `json:"number"`
	// Reason is the purpose of the ledger's batch, or one of the constants below.
	Reason string `json:"reason"`
	Batch  int64  `json:"batch,omitempty"`
	// Removed counts the rows that the batch deleted.
	Removed int64 `json:"rows_removed,omitempty"`
	// Shape is set when the table's columns have changed.
	Shape *Shape `json:"shape,omitempty"`
	// Files are added, and Dropped names the files that no longer count.
	Files   []File   `json:"files,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	Expiry  *Expiry  `json:"expiry,omitempty"`
	// Waiting adds periods to those that need work, and Renewed lists those that no longer do.
	Waiting
	Renewed []Period `json:"renewed,omitempty"`
	// Runs lists the runs whose rows of a ledger table are sealed.
	Runs []string `json:"runs,omitempty"`
	// Differences is what a comparison found, or what a restore has undone.
	Differences []Difference `json:"differences,omitempty"`
}

// The reasons for a change that is no batch.
const (
	Begun    = "begin"
	Sealed   = "seal"
	Compared = "compare"
	Restored = "restore"
	Purge    = "purge"
	Rewrote  = "rewrite"
	// GaveUp means that rows which were never sealed were left out, since somebody else had written to the table.
	GaveUp = "unproven"
)

// Waiting lists the periods of a table whose files are not yet as they should be.
type Waiting struct {
	// Backlog holds rows from before sealing began. They are sealed as they are found.
	Backlog []Period `json:"backlog,omitempty"`
	// Unsealed holds rows that were committed while sealing failed.
	Unsealed []Period `json:"unsealed,omitempty"`
	// Stale periods have files with versions of rows that must go, because they were erased or have expired.
	Stale []Period `json:"stale,omitempty"`
}

// File is a data file: gzip NDJSON, with a line for each version of a row.
type File struct {
	Key    string `json:"key"`
	SHA256 string `json:"sha256"`
	Rows   int64  `json:"rows"`
	Period Period `json:"period"`
}

// Expiry says that keep deleted the rows that were older than a time, of those that earlier batches had written.
type Expiry struct {
	Column sqltext.Ident `json:"column"`
	Before time.Time     `json:"before"`
	Batch  int64         `json:"batch"`
}

// Shape says how to read a table's lines.
type Shape struct {
	Columns []Column `json:"columns"`
	// Identity tells rows apart, and Time sorts them into periods.
	Identity []sqltext.Ident `json:"identity"`
	Time     sqltext.Ident   `json:"time,omitempty"`
	// Lasting is set if a row says something of the time after its own, as a state view's version does.
	Lasting bool `json:"lasting,omitempty"`
	// Daily is set if a period is a day, and not a month.
	Daily bool `json:"daily,omitempty"`
	// Retyped lists, in order, the _FORMER_ columns that changes of type have left since sealing began.
	// A line's _retypes says how many of them came before it.
	Retyped []sqltext.Ident `json:"retyped,omitempty"`
}

// Column is one of a table's columns.
type Column struct {
	Name sqltext.Ident `json:"name"`
	Type string        `json:"type"`
}

func manifestKey(number int64) string {
	return fmt.Sprintf("%s%010d.json", config.EvidenceManifests, number)
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
