// Package flatten turns event files into typed rows, and hands those to a [Sink].
//
// No value is rounded, cut or dropped on the way: each goes to its column, to _UNMAPPED_DATA, or with its whole record
// to quarantine. docs/file-formats.md states the rules.
package flatten

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"firn/shared/column"
	"firn/shared/load/decode"
	"firn/shared/sqltext"
)

// Defaults for the caps in [Options].
const (
	DefaultMaxColumns = 1000
	DefaultMaxTables  = 100
)

// The fields of a staged row, counted from 1 as COPY counts them.
const (
	FieldTable    = 1 // Table.Number, or 0 for a bad record
	FieldFile     = 2 // the file's index, from 0
	FieldName     = 3
	FieldLine     = 4
	FieldOffset   = 5 // orders and identifies the records of a file
	FieldUnmapped = 6
	FieldColumns  = 7 // the first of Table.Columns

	FieldReason  = 6 // these three are a bad record's
	FieldRaw     = 7
	FieldContext = 8
)

// ErrTableRefused, wrapped in an error from [Options.Describe], makes a table's records bad rather than fail the batch.
var ErrTableRefused = errors.New("the table cannot be loaded")

// Options are a load's settings, and the functions through which a batch reaches tables and its sink.
type Options struct {
	Decode decode.Options
	Zone   *time.Location // of times that have no offset; nil means UTC
	Prefix string         // of the files' names; partition folders come after it

	Table     string   // an unqualified name, or a template such as {{.type}}
	Tables    []string // the tables that the template has made already
	MaxTables int      // counts those of Tables that still exist too

	Naming       column.Naming
	Key          []string                // the fields that identify a record
	Merge        bool                    // a record must have all of Key, and OrderBy
	OrderBy      string                  // the field that orders the records of a key
	DeleteField  string                  // the field that marks a delete
	Columns      map[string]sqltext.Type // types for new columns, by field or column name
	Drop         []string                // fields never to store
	NoNewColumns bool                    // add no columns except those of Key, OrderBy and Columns
	MaxColumns   int                     // counts existing and reserved columns too
	Reserved     []string                // the loader's own columns, which no field may take

	// Describe returns a table's columns, or nil if there is no such table. It is called at most once for each.
	Describe func(ctx context.Context, table string) (map[string]sqltext.Type, error)
	// Recall, which may be nil, is called after Describe has found a table.
	Recall func(table string) Memory
	// Sink receives the rows.
	Sink Sink
}

// Memory is what has been stored about a table beside its columns.
type Memory struct {
	Fields map[string]string // the Table.Fields of its last batch
	Chosen map[string]bool   // the columns whose type a person chose
}

// File is an object to read, or a quarantined record to read again.
type File struct {
	Name   string
	Open   func() (io.ReadCloser, error) // may be called more than once
	UTF8   bool                          // the file is UTF-8 whatever the load's encoding, as a message from SQS is
	Replay *decode.Fragment              // in place of Open
}

// Batch says what was staged.
type Batch struct {
	Rows   int64     // in the sink, bad records included
	Width  int       // no row has more fields
	Files  []Outcome // in the order given
	Tables []Table   // those with rows, by name
	Gone   []string  // those of Options.Tables that were found to exist no longer
	// MisfitKeys names the columns for which a record was refused, as its key did not fit.
	MisfitKeys []ColumnName
	// MisfitOrders does the same for Options.OrderBy, and says what the values were like.
	MisfitOrders map[ColumnName]column.Profile
}

// ColumnName is a column of one table.
type ColumnName struct{ Table, Column string }

// Table is one table's share of a batch.
type Table struct {
	Number   int
	Name     string
	Rows     int64
	Columns  []Column          // those that the batch touches, in the order of their staged fields
	Key      []string          // the columns of Options.Key, if some row has each; NULL and '' there mean no key
	Order    string            // the column of Options.OrderBy
	Marker   string            // the column of Options.DeleteField, which may be missing from Columns
	Unmapped map[string]int64  // values, by column name; past maxUnmappedNames, the rest count under ""
	Fields   map[string]string // to be stored, for Memory.Fields
	Waiting  []string          // new columns that were not made, as their values were all blank; null markers wait in _UNMAPPED_DATA
}

// Column is a column whose every staged value is a valid and exact spelling for its type.
type Column struct {
	Name   string
	Type   sqltext.Type
	New    bool
	Pinned bool
	Hinted bool          // an event chose the type of this new column
	Census column.Census // all the batch's values for it, whether or not they fit
}

// Outcome is what became of one file. Its texts hold no event values, so they may go in logs and alerts.
type Outcome struct {
	Rows, Bad, Unmapped int64
	FirstBad            string
	Cut                 bool // a bad record was too long to stage, so only the file has all of it
	Notes               []string
	// Err means that the file left nothing in the batch. It is a [*decode.Error] if the file is at fault, and
	// otherwise what Open or Read returned.
	Err error
}

// Stage reads the files in order, on every core and in bounded memory, and hands their rows to opts.Sink.
//
// It writes each value before it knows the rest of the batch. In the rare case that the rest proves it wrong, because
// a large file turns out corrupt, a field turns out to have a twin, or a new column's type is hinted or spells values
// differently, it starts again with what it learned.
func Stage(ctx context.Context, files []File, opts Options) (*Batch, error) {
	opts.MaxColumns = cmp.Or(opts.MaxColumns, DefaultMaxColumns)
	opts.MaxTables = cmp.Or(opts.MaxTables, DefaultMaxTables)
	rules, err := newRules(opts)
	if err != nil {
		return nil, err
	}
	known := &findings{described: map[string]*description{}, failed: map[int]error{}}
	for {
		opts.Sink.restart()
		p := newPass(files, rules, known)
		if err := p.run(ctx); err != nil {
			return nil, err
		}
		if p.settle() {
			return p.batch(), nil
		}
	}
}

// findings are what one pass hands to the next.
type findings struct {
	described map[string]*description
	failed    map[int]error // by file
}
