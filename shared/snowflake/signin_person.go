package snowflake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pkg/browser"
	"github.com/snowflakedb/gosnowflake/v2"

	"firn/shared/sqltext"
)

// Person signs somebody in: with their entry of connections.toml, or else through the browser.
// It remembers what it learns, so that a second session asks only for what cannot be used twice.
type Person struct {
	// Connection names the entry. If it is empty, the entry is the one for the account.
	Connection string
	// Ask reads a secret from the person. It is nil where nobody can be asked.
	Ask func(prompt string) (string, error)

	entry *connection
}

// Open opens a session that has the first of the roles which the person holds, and no secondary role.
// With no roles, the session is for statements that choose their own. It ignores the options' Role and Credential.
func (p *Person) Open(ctx context.Context, options Options, roles ...sqltext.Ident) (*Session, error) {
	if err := p.prepare(options); err != nil {
		return nil, err
	}
	session, err := p.openAs(ctx, options, roles)
	if err != nil || len(roles) == 0 {
		return session, err
	}
	err = session.useNoSecondaryRoles(ctx)
	if err == nil {
		err = session.useDefaults(ctx, options)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (p *Person) prepare(options Options) error {
	if p.entry != nil {
		return nil
	}
	entry, err := findConnection(options.Account, p.Connection)
	if err != nil {
		return err
	}
	if entry.uses(gosnowflake.AuthTypeUsernamePasswordMFA) {
		user := cmp.Or(entry.User, options.User)
		if user == "" {
			return fmt.Errorf("a password needs a user: set %s", entry.setting("user"))
		}
		if entry.Password == "" && p.Ask != nil {
			entry.Password, err = p.Ask("Snowflake password of " + user)
		}
	}
	if err != nil {
		return err
	}
	browser.Stdout = os.Stderr // or what the browser prints would land in the command's result
	p.entry = &entry
	return nil
}

// openAs signs in as PUBLIC, which every user holds, and then changes role. Naming a role that the person lacks would
// use up their passcode, or leave the browser on an error page. Naming none would send OAuth an empty scope.
func (p *Person) openAs(ctx context.Context, options Options, roles []sqltext.Ident) (*Session, error) {
	if p.entry.uses(gosnowflake.AuthTypePat, gosnowflake.AuthTypeOAuth) {
		return p.openWithToken(ctx, options, roles)
	}
	session, err := p.signIn(ctx, options, "PUBLIC")
	if err != nil || len(roles) == 0 {
		return session, err
	}
	if err := session.useFirstRole(ctx, roles); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// openWithToken names each role as it signs in, since a token can be tied to one role and forbid USE ROLE.
func (p *Person) openWithToken(ctx context.Context, options Options, roles []sqltext.Ident) (session *Session, err error) {
	if len(roles) == 0 {
		return p.signIn(ctx, options, "")
	}
	for _, role := range roles {
		session, err = p.signIn(ctx, options, role)
		if !Is(err, codeRoleNotGranted, codeNoSuchRole) {
			return session, err
		}
	}
	return nil, lacksRole(roles, err)
}

// signIn names no warehouse, database or schema, since Snowflake refuses a sign-in whose role cannot use them.
func (p *Person) signIn(ctx context.Context, options Options, role sqltext.Ident) (*Session, error) {
	options.Role = role
	options.Warehouse, options.DB, options.Schema = "", "", ""
	try := func() (*Session, error) {
		options.Credential = p.entry.apply
		p.entry.Passcode = "" // it is good for one sign-in
		return Open(ctx, options)
	}

	session, err := try()
	switch {
	case Is(err, codeNoSAML) && p.entry.uses(gosnowflake.AuthTypeExternalBrowser):
		p.entry.Authenticator = byOAuth
		session, err = try()
	case Is(err, codePasscodeNeeded) && p.Ask != nil:
		passcode, askErr := p.Ask("Passcode from your authenticator app")
		if askErr != nil {
			return nil, askErr
		}
		p.entry.Passcode = strings.Join(strings.Fields(passcode), "") // apps show it in two groups
		session, err = try()
	}
	return session, p.entry.explain(err)
}
