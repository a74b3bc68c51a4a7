package snowflake

import (
	"context"
	"encoding/json"
	"fmt"
)

// RoleRefused reports whether a sign-in failed because its role is not granted to the user, or does not exist.
func RoleRefused(err error) bool {
	const notGranted, unknown Code = 390186, 390189
	return Is(err, notGranted, unknown)
}

// useNoSecondaryRoles limits the session to its primary role. A session that a token restricts may refuse any USE
// statement about roles. That is harmless only if no secondary role is active.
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
