package snowflake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"firn/shared/sqltext"
)

// useFirstRole changes to the first of the roles that the user holds.
func (s *Session) useFirstRole(ctx context.Context, roles []sqltext.Ident) (err error) {
	for _, role := range roles {
		_, err = s.Exec(ctx, "USE ROLE "+role.String())
		if err == nil || Retryable(err) || Is(err, codeRestrictedSession) {
			return err
		}
	}
	return lacksRole(roles, err)
}

// lacksRole names the last of the roles, which is the one that gives least.
func lacksRole(roles []sqltext.Ident, err error) error {
	role := roles[len(roles)-1].Display()
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.fix = fmt.Sprintf("once `firn setup` has run, ask for GRANT ROLE %s TO USER your_name", role)
	}
	return fmt.Errorf("you cannot use the role %s: %w", role, err)
}

// useNoSecondaryRoles limits the session to its primary role. By default all of a user's roles are active. A session
// that a token restricts may refuse any USE statement about roles. That is harmless only if no secondary role is active.
func (s *Session) useNoSecondaryRoles(ctx context.Context) error {
	_, refusal := s.Exec(ctx, "USE SECONDARY ROLES NONE")
	if refusal == nil {
		return nil
	}
	var active struct{ Roles string }
	text, err := One(ctx, s, func(row Row) string { return row.Text("ACTIVE") }, "SELECT CURRENT_SECONDARY_ROLES() AS ACTIVE")
	if err == nil {
		err = json.Unmarshal([]byte(text), &active)
	}
	if err != nil || active.Roles != "" {
		return fmt.Errorf("your secondary roles could not be switched off; set DEFAULT_SECONDARY_ROLES = () on your user, "+
			"or sign in another way: %w", refusal)
	}
	return nil
}

// useDefaults chooses the options' warehouse, database and schema, as far as the role may use them.
// The auditor may not use the schema of the loaded tables.
func (s *Session) useDefaults(ctx context.Context, options Options) error {
	for _, statement := range []string{
		"USE WAREHOUSE " + options.Warehouse.String(),
		"USE DATABASE " + options.DB.String(),
		"USE SCHEMA " + sqltext.Name{DB: options.DB, Schema: options.Schema}.String(),
	} {
		_, err := s.Exec(ctx, statement)
		if err != nil && !NotFound(err) && !Is(err, CodeNoPrivilege) {
			return err
		}
	}
	return nil
}
