package engine

import (
	"encoding/json"
	"strings"

	"firn/scripts/sandbox/dialect"
)

// startsWithSecondaryRoles reports whether a user's sessions begin with all of the user's roles active, which is
// the default: docs.snowflake.com/en/release-notes/bcr-bundles/2024_08/bcr-1692. Admin is the exception, so that a
// person can try out one role with USE ROLE.
func startsWithSecondaryRoles(user *object) bool {
	if roles, set := user.Properties["DEFAULT_SECONDARY_ROLES"]; set {
		return strings.EqualFold(roles, "'ALL'")
	}
	return user.Name.Object != Admin
}

func (s *statement) useSecondaryRoles(c *dialect.Cursor) Result {
	choice := c.Choose("ALL", "NONE")
	if choice == "" {
		dialect.Fail(dialect.Unsupported("a list of secondary roles"))
	}
	c.End()
	s.secondaryRoles = choice == "ALL"
	return done()
}

// secondaryRolesMay reports whether a secondary role has a privilege. Only the primary role can create an object.
func (s *statement) secondaryRolesMay(o *object, privilege string) bool {
	return s.secondaryRoles && !strings.HasPrefix(privilege, "CREATE ") && s.holds(userGrantee(s.user), o, privilege)
}

// currentSecondaryRoles is the value of CURRENT_SECONDARY_ROLES().
func (s *statement) currentSecondaryRoles() string {
	if !s.secondaryRoles {
		return `{"roles":"","value":""}`
	}
	var names []string
	granted := func(o *object) bool { return o.Kind == kindRole && o.Grants[userGrantee(s.user)] != nil }
	for _, role := range s.engine.catalog.where(granted) {
		if name := role.name().Display(); name != s.role {
			names = append(names, name)
		}
	}
	text, err := json.Marshal(map[string]string{"roles": strings.Join(names, ","), "value": "ALL"})
	dialect.Check(err)
	return string(text)
}
