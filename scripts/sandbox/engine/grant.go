package engine

import (
	"slices"
	"strings"

	"firn/scripts/sandbox/dialect"
	"firn/shared/sqltext"
)

const ownership = "OWNERSHIP"

// A grantee is a role's display name, or this.
func userGrantee(user string) string { return "user " + user }

// rolesOf returns a grantee with all the roles that it holds, however indirectly.
func (s *statement) rolesOf(grantee string) map[string]bool {
	c := &s.engine.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.held[grantee]; held != nil {
		return held
	}
	held := map[string]bool{grantee: true, public: true}
	for size := 0; size != len(held); {
		size = len(held)
		for _, role := range c.objects {
			for holder := range role.Grants {
				if role.Kind == kindRole && held[holder] {
					held[role.name().Display()] = true
				}
			}
		}
	}
	c.held[grantee] = held
	return held
}

// may reports whether the statement has a privilege on an object; any privilege,
// if it is empty.
func (s *statement) may(o *object, privilege string) bool {
	role := s.role
	if s.owner != nil {
		role = s.owner.Owner
	}
	unrestricted := role == accountAdmin || role == public && (s.user == Admin || s.owner != nil)
	return unrestricted || o.temporary || s.holds(role, o, privilege) || s.owner == nil && s.secondaryRolesMay(o, privilege)
}

func (s *statement) holds(role string, o *object, privilege string) bool {
	roles := s.rolesOf(role)
	if roles[o.Owner] && o.Kind != kindAccount {
		return true
	}
	reading := privilege == "" || privilege == "SELECT" || privilege == "USAGE"
	if roles[Reader] && reading && o.Name.DB != "" && o.Kind != kindStage {
		return true
	}
	for grantee, privileges := range o.Grants {
		if roles[grantee] && (privilege == "" || slices.Contains(privileges, privilege) || privilege != ownership && slices.Contains(privileges, "ALL")) {
			return true
		}
	}
	return false
}

func (s *statement) require(o *object, privileges ...string) {
	for _, privilege := range privileges {
		if !s.may(o, privilege) {
			dialect.Fail(dialect.Errorf(3001, "42501", "SQL access control error: Insufficient privileges to operate on %s '%s'", strings.ToLower(o.Kind), o.name().Display()))
		}
	}
}

// A future grant is kept on its schema, as a privilege that starts with this.
func futurePrefix(kind string) string { return "FUTURE " + kind + " " }

func inheritGrants(o, container *object) {
	for grantee, privileges := range container.Grants {
		for _, privilege := range privileges {
			if inherited, ok := strings.CutPrefix(privilege, futurePrefix(o.Kind)); ok {
				o.Grants[grantee] = append(o.Grants[grantee], inherited)
			}
		}
	}
}

// grant runs GRANT or REVOKE.
func (s *statement) grant(give bool, c *dialect.Cursor) Result {
	s.define(false, func(changes change) {
		// Who may manage grants can name any object.
		if role := s.role; s.may(s.engine.catalog.find(kindAccount, accountName), "MANAGE GRANTS") {
			s.role = accountAdmin
			defer func() { s.role = role }()
		}
		privileges, objects := s.readGranted(c)
		if c.Choose("TO", "FROM") == "" {
			c.Unexpected()
		}
		grantee := s.readGrantee(c)
		c.Choose("COPY CURRENT GRANTS", "REVOKE CURRENT GRANTS", "WITH GRANT OPTION")
		c.End()
		for _, o := range objects {
			o = changes.edit(o)
			if give && privileges[0] == ownership {
				o.Owner = grantee
				continue
			}
			kept := slices.DeleteFunc(slices.Clone(o.Grants[grantee]), func(held string) bool {
				return slices.Contains(privileges, held) || !give && privileges[0] == "ALL"
			})
			if give {
				kept = append(kept, privileges...)
			}
			o.Grants[grantee] = kept
			if len(kept) == 0 {
				delete(o.Grants, grantee)
			}
		}
	})
	return done()
}

func (s *statement) readGranted(c *dialect.Cursor) (privileges []string, objects []*object) {
	if c.Choose(kindRole, "DATABASE ROLE", "APPLICATION ROLE") != "" {
		return []string{"USAGE"}, []*object{s.need(kindRole, c.Name(), ownership)}
	}
	for _, words := range dialect.Split(c.Until("ON")) {
		privileges = append(privileges, strings.TrimSuffix(strings.ToUpper(dialect.Source(words)), " PRIVILEGES"))
	}
	c.Expect("ON")
	if len(privileges) == 0 {
		c.Unexpected()
	}
	if c.Accept(kindAccount) {
		return privileges, []*object{s.need(kindAccount, accountName, "MANAGE GRANTS")}
	}
	scope := c.Choose("ALL", "FUTURE")
	if scope == "" {
		kind := readKind(c)
		return privileges, []*object{s.need(kind, s.qualify(kind, c.Name()), ownership)}
	}
	kind := strings.TrimSuffix(c.Take(dialect.Word).Text, "S")
	c.Expect("IN")
	in := readKind(c)
	container := s.need(in, s.qualify(in, c.Name()), ownership)
	if scope == "ALL" {
		return privileges, s.engine.catalog.where(func(o *object) bool { return o.Kind == kind && o.within(container.name()) })
	}
	if in != kindSchema && kind != kindSchema {
		dialect.Fail(dialect.Unsupported("future grants on the tables of a whole database"))
	}
	for i := range privileges {
		privileges[i] = futurePrefix(kind) + privileges[i]
	}
	return privileges, []*object{container}
}

func (s *statement) readGrantee(c *dialect.Cursor) string {
	kind := c.Choose(kindRole, kindUser)
	if kind == "" {
		kind = kindRole
	}
	name := sqltext.Name{Object: c.Ident()}
	o := s.engine.catalog.find(kind, name)
	if o == nil {
		dialect.Fail(notFound(kind, name))
	}
	return asGrantee(o)
}

func asGrantee(o *object) string {
	if o.Kind == kindUser {
		return userGrantee(o.name().Display())
	}
	return o.name().Display()
}

// forgetGrantee removes a dropped role's or user's grants. What the role owned
// passes to the one that dropped it.
func (s *statement) forgetGrantee(dropped *object, changes change) {
	grantee := asGrantee(dropped)
	for _, o := range s.engine.catalog.where(func(o *object) bool { return o != dropped && (o.Owner == grantee || o.Grants[grantee] != nil) }) {
		o = changes.edit(o)
		delete(o.Grants, grantee)
		if o.Owner == grantee {
			o.Owner = s.role
		}
	}
}
