package config

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"firn/shared/column"
	"firn/shared/sqltext"
)

// LoadsSchema holds the loader's ledger and quarantine.
const LoadsSchema = "LOADS"

// The modes of a load.
const (
	Batch  = "batch"
	Direct = "direct"
	Stream = "stream"
)

// Load takes the files under one folder of the landing bucket to a table.
type Load struct {
	// The load's name.
	Name string `yaml:"name" jsonschema:"required"`
	// The table, which may be qualified, or a template over event fields such as "{{.type}}". By default the load's name.
	Table LoadTable `yaml:"table"`
	// How rows reach the table: flattened and staged, read by Snowflake itself, or inserted from a queue.
	Mode string `yaml:"mode" jsonschema:"default=batch,enum=batch,enum=direct,enum=stream"`
	// An existing bucket to load from, in place of the landing bucket. It must send its events to EventBridge.
	Bucket string `yaml:"bucket"`
	// The ARN of the KMS key that encrypts that bucket's files.
	KMSKey string `yaml:"kms_key"`
	// The folder of the bucket to load from. By default the load's name.
	Prefix string `yaml:"prefix"`
	// Patterns for files and folders to leave alone, such as "*.crc" or _temporary.
	Exclude []string `yaml:"exclude"`
	// ARNs of IAM roles, in any account, that may write to that folder, and in stream mode send to the queue.
	Writers []string `yaml:"writers"`

	// What a file does to the table: adds rows, changes the row of each key, or takes the place of all rows.
	Write string `yaml:"write" jsonschema:"default=append,enum=append,enum=merge,enum=replace"`
	// The field, or the fields, that identify a record. An append keeps the first record of each key, and a merge the newest.
	Key []string `yaml:"key"`
	// The field whose highest value marks the newest record of a key, in a merge. By default the last to be uploaded is.
	OrderBy string `yaml:"order_by"`
	// The records that delete the row of their key, in a merge.
	DeletedWhen *Marker `yaml:"deleted_when"`
	// How long after an event was appended its key is still recognised. It does not limit a merge.
	KeyWindow Duration `yaml:"key_window" jsonschema:"default=31d"`

	// The period in which all loads share one wake-up of the warehouse: 15m means the quarters of the hour. In stream mode, by default none.
	Every Duration `yaml:"every" jsonschema:"default=15m"`
	// Alert when no file has come for this long.
	ExpectEvery Duration `yaml:"expect_every"`
	// When to look for files that were never announced.
	Sweep Schedule `yaml:"sweep" jsonschema:"default=30 3 * * * UTC"`
	// The sweep leaves alone the files from before this date or time.
	Since Moment `yaml:"since"`
	// How long bad records stay in quarantine. By default, until they are replayed or discarded.
	KeepQuarantine Duration `yaml:"keep_quarantine"`

	// How fields become columns: firn's own way, or Jitsu Classic's, to go on loading the tables that it made.
	Naming string `yaml:"naming" jsonschema:"default=snake,enum=snake,enum=jitsu"`
	// Types for fields, by path or column name, in place of the inferred ones.
	Columns map[string]sqltext.Type `yaml:"columns"`
	// Fields never to store.
	Drop []string `yaml:"drop"`
	// Whether a new field gets a column, or goes to _UNMAPPED_DATA.
	NewColumns string `yaml:"new_columns" jsonschema:"default=add,enum=add,enum=unmapped"`
	// The most columns that a table may grow to.
	MaxColumns int `yaml:"max_columns" jsonschema:"default=1000"`
	// The most tables that a template may make.
	MaxTables int `yaml:"max_tables" jsonschema:"default=100"`

	// The files' format, where their content does not tell. With mode: direct, by default parquet.
	Format string `yaml:"format" jsonschema:"enum=json,enum=csv,enum=parquet"`
	// The field of a JSON wrapper that holds the records, such as batch or data.items.
	Records string `yaml:"records"`
	// The encoding of files that have no byte-order mark. The default is UTF-8.
	Encoding string `yaml:"encoding"`
	// The CSV separator.
	Separator string `yaml:"separator"`
	// The line of the CSV header, from 1.
	HeaderLine int `yaml:"header_line"`
	// Names for the columns of CSV files that have no header. With header_line, they replace that line's names.
	Header []string `yaml:"header"`
	// How CSV values escape a quote, a separator or a line end, besides RFC 4180's way. MySQL and Redshift use a backslash.
	Escape string `yaml:"escape" jsonschema:"enum=backslash"`
	// With none, a double quote in a CSV file is always text.
	Quote string `yaml:"quote" jsonschema:"enum=none"`
	// The decimal mark in CSV numbers.
	DecimalMark string `yaml:"decimal_mark"`
	// The order of day and month in dates.
	DateOrder string `yaml:"date_order" jsonschema:"enum=dmy,enum=mdy"`
	// The zone of timestamps that have no offset, such as Europe/Berlin. The default is UTC.
	Timezone string `yaml:"timezone"`
	// The largest file to load, uncompressed.
	MaxFileSize Size `yaml:"max_file_size" jsonschema:"default=4GiB"`
}

// Load names become part of S3 keys.
var loadName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

var writerForm = newForm(`arn:[a-z-]+:iam::\d{12}:(root|(role|user)/[\w+=,.@/-]+)`, "an IAM role's ARN")

func (e resolver) resolveLoads(at place) {
	for i := range e.Loads {
		l, at := &e.Loads[i], at.item(i)
		if !loadName.MatchString(l.Name) {
			at.key("name").mistake("is up to 64 letters, digits, dots, hyphens and underscores")
			continue
		}
		l.resolveSource(at)
		l.resolveStream(at, e.Env)
		l.resolveBucket(at, e.Env)
		l.resolveDirect(at)
		l.resolveTable(at, e.Env)
		l.resolveWrite(at)
		for _, earlier := range e.Loads[:i] {
			l.checkApart(at, earlier)
		}
	}
}

func (l *Load) resolveSource(at place) {
	if !at.key("prefix").given() {
		l.Prefix = l.Name
	}
	if strings.Contains(l.Prefix, "://") || strings.Contains(l.Prefix, "*") {
		at.key("prefix").mistake("is a folder, such as web/, with no wildcard; the name of an existing bucket goes in bucket")
	}
	l.Prefix = strings.Trim(l.Prefix, "/")
	if l.Prefix != "" {
		l.Prefix += "/"
	}
	writerForm.checkEach(at.key("writers"), l.Writers)
	if len(l.Writers) > 0 && strings.ContainsAny(l.Prefix, "?$") {
		at.key("prefix").mistake("cannot hold ? or $ when there are writers: a bucket policy would read them as wildcards")
	}
	for i, pattern := range l.Exclude {
		if _, err := path.Match(pattern, ""); err != nil {
			at.key("exclude").item(i).mistake("%q is not a pattern: use *, ? and [a-z], and close each bracket", pattern)
		}
	}
}

func (l *Load) resolveTable(at place, e *Env) {
	if !at.key("table").given() {
		l.Table.Object = sqltext.Ident(column.Name(l.Name))
	}
	l.Table.Name = l.Table.In(e.Snowflake.DB, e.Snowflake.Schema)
	if schema := l.Table.With(""); schema == e.Schema(LoadsSchema) {
		at.key("table").mistake("%s holds firn's own tables: choose another schema", schema.Display())
	}
	l.checkFields(at)
	l.checkText(at)
	for key, positive := range map[string]bool{
		"keep_quarantine": l.KeepQuarantine.Duration > 0 || !at.key("keep_quarantine").given(),
		"key_window":      l.KeyWindow.Duration > 0,
		"max_columns":     l.MaxColumns > 0, "max_tables": l.MaxTables > 0, "max_file_size": l.MaxFileSize > 0,
	} {
		if !positive {
			at.key(key).mistake("must be more than 0")
		}
	}
}

// checkApart keeps a file to one load, and a table to one writer.
func (l *Load) checkApart(at place, other Load) {
	switch {
	case !loadName.MatchString(other.Name):
	case strings.EqualFold(l.Name, other.Name):
		at.key("name").mistake("another load is called %s", other.Name)
	case l.Bucket == other.Bucket && (strings.HasPrefix(l.Prefix, other.Prefix) || strings.HasPrefix(other.Prefix, l.Prefix)):
		at.key("prefix").mistake("%q overlaps %q of the load %s: a file belongs to one load", l.Prefix, other.Prefix, other.Name)
	case l.Table == other.Table:
		at.key("table").mistake("the load %s has the same table: a table belongs to one load", other.Name)
	}
}

// Load finds a load by name.
func (e *Env) Load(name string) (*Load, error) {
	var names []string
	for i := range e.Loads {
		if strings.EqualFold(e.Loads[i].Name, name) {
			return &e.Loads[i], nil
		}
		names = append(names, e.Loads[i].Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the environment %s has no loads: add one to firn.yaml, as in `loads: [{name: %s}]`", e.Name, name)
	}
	return nil, fmt.Errorf("there is no load %q; %s", name, suggest(name, names))
}

// Takes reports whether an object of its bucket is one of the load's files.
// A key that ends in a slash is the console's marker for a folder.
func (l *Load) Takes(key string) bool {
	if !strings.HasPrefix(key, l.Prefix) || strings.HasSuffix(key, "/") {
		return false
	}
	parts, above := strings.Split(key, "/"), strings.Count(l.Prefix, "/")
	return !slices.ContainsFunc(l.Exclude, func(pattern string) bool {
		pattern = strings.Trim(strings.TrimPrefix(pattern, "**/"), "/")
		length := strings.Count(pattern, "/") + 1
		for end := max(length, above+1); end <= len(parts); end++ {
			if matched, _ := path.Match(pattern, strings.Join(parts[end-length:end], "/")); matched {
				return true
			}
		}
		return false
	})
}
