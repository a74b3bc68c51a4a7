package config

import (
	"fmt"

	"firn/shared/sqltext"
)

// Path is DB, DB.SCHEMA, DB.SCHEMA.OBJECT or DB.SCHEMA.OBJECT.COLUMN.
type Path struct {
	Name   sqltext.Name
	Column sqltext.Ident
}

// UnmarshalText reads one to four identifiers, separated by dots.
func (p *Path) UnmarshalText(text []byte) error {
	parts, err := sqltext.ParsePath(string(text))
	if err != nil {
		return err
	}
	if len(parts) > 4 {
		return fmt.Errorf("%q has %d parts, but a name is at most DB.SCHEMA.OBJECT.COLUMN", text, len(parts))
	}
	parts = append(parts, "", "", "")
	*p = Path{sqltext.Name{DB: parts[0], Schema: parts[1], Object: parts[2]}, parts[3]}
	return nil
}

func (p Path) String() string {
	if p.Column == "" {
		return p.Name.Display()
	}
	return p.Name.Display() + "." + p.Column.Display()
}

// MarshalText writes the String form.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }
