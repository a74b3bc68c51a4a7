package sqltext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is a data type without its size, under the name that DESCRIBE prints.
type Kind string

// The kinds that firn tells apart. Others keep the name Snowflake gives them.
const (
	Number       Kind = "NUMBER"
	Float        Kind = "FLOAT"
	Varchar      Kind = "VARCHAR"
	Binary       Kind = "BINARY"
	Boolean      Kind = "BOOLEAN"
	Date         Kind = "DATE"
	Time         Kind = "TIME"
	TimestampLTZ Kind = "TIMESTAMP_LTZ"
	TimestampNTZ Kind = "TIMESTAMP_NTZ"
	TimestampTZ  Kind = "TIMESTAMP_TZ"
	Variant      Kind = "VARIANT"
	Object       Kind = "OBJECT"
	Array        Kind = "ARRAY"
)

// Type is a column's exact type.
type Type struct {
	Kind Kind
	// Size is a NUMBER's precision, a VARCHAR's or BINARY's length, or the
	// fractional digits of a TIME or timestamp.
	Size int
	// Scale is a NUMBER's digits after the point.
	Scale int
}

var (
	typePattern = regexp.MustCompile(`^\s*(DOUBLE\s+PRECISION|[A-Z_0-9]+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?\s*$`)

	// typeNames maps each way to spell a type to what it means without a size.
	typeNames = func() map[string]Type {
		names := map[string]Type{}
		for spellings, meaning := range map[string]Type{
			"NUMBER DECIMAL DEC NUMERIC INT INTEGER BIGINT SMALLINT TINYINT BYTEINT": {Kind: Number, Size: 38},
			"FLOAT FLOAT4 FLOAT8 DOUBLE DOUBLEPRECISION REAL":                        {Kind: Float},
			"VARCHAR STRING TEXT NVARCHAR":                                           {Kind: Varchar, Size: 16 << 20},
			"CHAR CHARACTER NCHAR":                                                   {Kind: Varchar, Size: 1},
			"BINARY VARBINARY":                                                       {Kind: Binary, Size: 8 << 20},
			"BOOLEAN":                                                                {Kind: Boolean},
			"DATE":                                                                   {Kind: Date},
			"TIME":                                                                   {Kind: Time, Size: 9},
			"TIMESTAMP_NTZ TIMESTAMPNTZ TIMESTAMP DATETIME": {Kind: TimestampNTZ, Size: 9},
			"TIMESTAMP_LTZ TIMESTAMPLTZ":                    {Kind: TimestampLTZ, Size: 9},
			"TIMESTAMP_TZ TIMESTAMPTZ":                      {Kind: TimestampTZ, Size: 9},
			"VARIANT":                                       {Kind: Variant},
			"OBJECT":                                        {Kind: Object},
			"ARRAY":                                         {Kind: Array},
		} {
			for _, spelling := range strings.Fields(spellings) {
				names[spelling] = meaning
			}
		}
		return names
	}()
)

// ParseType reads a type under any of its names, such as INT or NUMBER(10,2).
func ParseType(text string) (Type, error) {
	match := typePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return Type{}, unknownType(text)
	}
	t, known := typeNames[strings.Join(strings.Fields(match[1]), "")]
	if !known {
		return Type{}, unknownType(text)
	}
	if match[2] == "" {
		return t, nil
	}
	t.Size, _ = strconv.Atoi(match[2])
	t.Scale, _ = strconv.Atoi(match[3])
	var valid bool
	switch {
	case t.Kind == Number:
		valid = t.Size >= 1 && t.Size <= 38 && t.Scale <= min(t.Size, 37)
	case t.Kind == Varchar || t.Kind == Binary:
		valid = t.Size >= 1 && t.Size <= 128<<20 && match[3] == ""
	case t.Kind == Time || t.IsTimestamp():
		valid = t.Size <= 9 && match[3] == ""
	}
	if !valid {
		return Type{}, fmt.Errorf("%s cannot have the size given in %q", t.Kind, text)
	}
	return t, nil
}

func unknownType(text string) error {
	return fmt.Errorf("%q is not a type: use NUMBER(p,s), FLOAT, VARCHAR, BOOLEAN, DATE, TIMESTAMP_TZ, VARIANT or another of Snowflake's", text)
}

// TypeOf returns a kind at its default size.
func TypeOf(kind Kind) Type { return typeNames[string(kind)] }

// String writes the type for SQL, as DESCRIBE would print it.
func (t Type) String() string {
	switch {
	case t.Kind == Number:
		return fmt.Sprintf("NUMBER(%d,%d)", t.Size, t.Scale)
	case t.Kind == Varchar || t.Kind == Binary || t.Kind == Time || t.IsTimestamp():
		return fmt.Sprintf("%s(%d)", t.Kind, t.Size)
	default:
		return string(t.Kind)
	}
}

// IsTimestamp reports whether the type is one of the three timestamps.
func (t Type) IsTimestamp() bool {
	return t.Kind == TimestampLTZ || t.Kind == TimestampNTZ || t.Kind == TimestampTZ
}

// IsSemiStructured reports whether the type holds JSON.
func (t Type) IsSemiStructured() bool {
	return t.Kind == Variant || t.Kind == Object || t.Kind == Array
}

// MarshalText writes the String form.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what ParseType does.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Column is a column of a table, a view or a result.
type Column struct {
	Name Ident
	Type Type
}

// String writes the column as it stands in CREATE TABLE.
func (c Column) String() string { return c.Name.String() + " " + c.Type.String() }

// Columns returns columns of one kind, at its default size.
func Columns(kind Kind, names ...Ident) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: TypeOf(kind)}
	}
	return columns
}
