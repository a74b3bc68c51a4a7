package snowflake

import (
	"cmp"
	"crypto/rsa"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/snowflakedb/gosnowflake/v2"

	"firn/shared/sqltext"
)

// connection is an entry of connections.toml. The driver's own reader is no use
// here: it picks no entry by account and takes no encrypted key.
type connection struct {
	Account, Host, User, Username            string
	Authenticator, Password, Passcode, Token string

	TokenFile  string `toml:"token_file_path"`
	KeyFile    string `toml:"private_key_file"`
	KeyPath    string `toml:"private_key_path"`
	Passphrase string `toml:"private_key_file_pwd"`

	// name is empty if the file has no entry for the account.
	name string
}

// The authenticators that firn chooses between when a connection names none.
const (
	byPassword = "snowflake"
	byKeyPair  = "snowflake_jwt"
	bySAML     = "externalbrowser"
	byOAuth    = "oauth_authorization_code"
)

// Connection signs in with an entry of connections.toml, and asks nothing. It is for programs; see Person.
func Connection(account, name string) Credential {
	return func(c *gosnowflake.Config) error {
		entry, err := findConnection(account, name)
		if err != nil {
			return err
		}
		return entry.apply(c)
	}
}

// findConnection returns the named entry, or else the one for the account. Environment variables fill in what it lacks.
func findConnection(account, name string) (connection, error) {
	entries, err := readConnections()
	if err != nil {
		return connection{}, err
	}
	name, err = chooseConnection(entries, account, name)
	if err != nil {
		return connection{}, err
	}
	e := entries[name]
	e.name = name
	e.User = cmp.Or(e.User, e.Username, os.Getenv("SNOWFLAKE_USER"))
	e.Password = cmp.Or(e.Password, os.Getenv("SNOWFLAKE_PASSWORD"))
	e.Passcode = cmp.Or(e.Passcode, os.Getenv("SNOWFLAKE_PASSCODE"))
	e.KeyFile = cmp.Or(e.KeyFile, e.KeyPath)
	e.Authenticator = cmp.Or(e.Authenticator, os.Getenv("SNOWFLAKE_AUTHENTICATOR"))
	switch {
	case e.KeyFile != "":
		e.Authenticator = byKeyPair
	case e.Authenticator != "":
	case name != "" && e.Password != "": // with no entry, SNOWFLAKE_PASSWORD may be another account's
		e.Authenticator = byPassword
	default:
		e.Authenticator = bySAML
	}
	return e, nil
}

// setting says where the person would set a key of the connection.
func (e connection) setting(key string) string {
	if e.name == "" {
		return "SNOWFLAKE_" + strings.ToUpper(key)
	}
	return fmt.Sprintf("%s in the entry %s of connections.toml", key, e.name)
}

// readConnections looks where Snowflake's own tools do.
func readConnections() (map[string]connection, error) {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	folders := []string{filepath.Join(home, ".snowflake"), filepath.Join(settings, "snowflake")}
	if chosen := os.Getenv("SNOWFLAKE_HOME"); chosen != "" {
		folders = []string{chosen}
	}
	for _, folder := range folders {
		var file struct{ Connections map[string]connection }
		path := filepath.Join(folder, "connections.toml")
		_, err := toml.DecodeFile(path, &file.Connections)
		if errors.Is(err, fs.ErrNotExist) {
			path = filepath.Join(folder, "config.toml")
			_, err = toml.DecodeFile(path, &file)
		}
		// The parser's own message can quote a password.
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: not valid TOML; are the values in quotes?", path, syntax.Position.Line)
		}
		if err == nil {
			return file.Connections, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
	return nil, nil
}

func chooseConnection(entries map[string]connection, account, name string) (string, error) {
	canonical := func(text string) string {
		account, _ := sqltext.SplitAccount(text)
		return strings.ReplaceAll(account, "_", "-")
	}
	fitting := slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(name string) bool {
		return canonical(entries[name].Account) != canonical(account)
	})
	usual := cmp.Or(os.Getenv("SNOWFLAKE_DEFAULT_CONNECTION_NAME"), "default")
	switch {
	case name != "" && !slices.Contains(fitting, name):
		return "", fmt.Errorf("connections.toml has no entry %s with account = %q: add it, or change snowflake.connection", name, account)
	case name != "" || len(fitting) == 0:
		return name, nil
	case len(fitting) == 1:
		return fitting[0], nil
	case slices.Contains(fitting, usual):
		return usual, nil
	default:
		return "", fmt.Errorf("connections.toml has several entries for %s: set SNOWFLAKE_DEFAULT_CONNECTION_NAME to one of %s", account, strings.Join(fitting, ", "))
	}
}

// A password always goes as username_password_mfa, which differs only in using a cached second factor.
var authenticators = map[string]gosnowflake.AuthType{
	byPassword:                  gosnowflake.AuthTypeUsernamePasswordMFA,
	"username_password_mfa":     gosnowflake.AuthTypeUsernamePasswordMFA,
	byKeyPair:                   gosnowflake.AuthTypeJwt,
	bySAML:                      gosnowflake.AuthTypeExternalBrowser,
	byOAuth:                     gosnowflake.AuthTypeOAuthAuthorizationCode,
	"programmatic_access_token": gosnowflake.AuthTypePat,
	"oauth":                     gosnowflake.AuthTypeOAuth,
}

// uses reports whether the connection's authenticator is one of the kinds. Any that is not listed above is an Okta URL.
func (e connection) uses(kinds ...gosnowflake.AuthType) bool {
	return slices.Contains(kinds, e.kind())
}

func (e connection) kind() gosnowflake.AuthType {
	if kind, listed := authenticators[strings.ToLower(e.Authenticator)]; listed {
		return kind
	}
	return gosnowflake.AuthTypeOkta
}

// localApplication is the client id and the secret of Snowflake's built-in OAuth integration. Both are public.
const localApplication = "LOCAL_APPLICATION"

func (e connection) apply(c *gosnowflake.Config) (err error) {
	_, impliedHost := sqltext.SplitAccount(e.Account)
	c.Host = cmp.Or(e.Host, c.Host, impliedHost)
	c.User = cmp.Or(e.User, c.User)
	c.Authenticator = e.kind()
	c.Password, c.Passcode = e.Password, e.Passcode
	c.Token, c.TokenFilePath = e.Token, e.TokenFile
	// Or each command would open the browser, or ask for a second factor, again.
	c.ClientStoreTemporaryCredential = gosnowflake.ConfigBoolTrue
	c.ClientRequestMfaToken = gosnowflake.ConfigBoolTrue

	switch {
	case e.uses(gosnowflake.AuthTypeOAuthAuthorizationCode):
		// The driver has these as defaults, but refuses to start without them.
		c.OauthClientID, c.OauthClientSecret = localApplication, localApplication
	case e.uses(gosnowflake.AuthTypeOkta):
		c.OktaURL, err = url.Parse(e.Authenticator)
		if err != nil || c.OktaURL.Scheme != "https" {
			return fmt.Errorf("firn cannot use the authenticator %q: set %s to an Okta URL or to one of %s",
				e.Authenticator, e.setting("authenticator"), strings.Join(slices.Sorted(maps.Keys(authenticators)), ", "))
		}
	case e.uses(gosnowflake.AuthTypeJwt):
		c.PrivateKey, err = e.readKey()
		if err != nil {
			return fmt.Errorf("check private_key_file in connections.toml: %w", err)
		}
	}
	return nil
}

func (e connection) readKey() (*rsa.PrivateKey, error) {
	path := e.KeyFile
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParsePrivateKey(string(text), cmp.Or(e.Passphrase, os.Getenv("PRIVATE_KEY_PASSPHRASE")))
}
