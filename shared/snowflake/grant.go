package snowflake

import (
	"fmt"

	"firn/shared/sqltext"
)

// Grant is something that a job's role needs. `firn setup` gives it and
// `firn doctor` looks for it.
type Grant struct {
	// Privilege is USAGE, CREATE TABLE, SELECT and the like. It is empty where
	// the grant is of a role.
	Privilege string
	// On is the kind of object: ACCOUNT, DATABASE, SCHEMA, TABLE, STAGE,
	// INTEGRATION, WAREHOUSE, ROLE, DATABASE ROLE or APPLICATION ROLE.
	On string
	// Name is the object, with the parts that it has: a schema is Name{DB, Schema},
	// a database role Name{DB: …, Object: …}, a warehouse Name{Object: …}.
	Name sqltext.Name
}

// To writes the statement that gives the grant to a role.
func (g Grant) To(role sqltext.Ident) string {
	switch {
	case g.Privilege == "":
		return fmt.Sprintf("GRANT %s %s TO ROLE %s", g.On, g.Name, role)
	case g.On == "ACCOUNT":
		return fmt.Sprintf("GRANT %s ON ACCOUNT TO ROLE %s", g.Privilege, role)
	default:
		return fmt.Sprintf("GRANT %s ON %s %s TO ROLE %s", g.Privilege, g.On, g.Name, role)
	}
}
