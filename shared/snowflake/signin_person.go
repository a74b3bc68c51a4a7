package snowflake

import (
	"cmp"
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
	Account, Host, User, Username  string
	Authenticator, Password, Token string
	TokenFile                      string `toml:"token_file_path"`
	KeyFile                        string `toml:"private_key_file"`
	KeyPath                        string `toml:"private_key_path"`
	Passphrase                     string `toml:"private_key_file_pwd"`
}

// Person signs in to an account with an entry of the person's connections.toml:
// the named one, or else one for that account. With none it opens the browser.
func Person(account, name string) Credential {
	return func(c *gosnowflake.Config) error {
		entries, err := readConnections()
		if err != nil {
			return err
		}
		name, err := chooseConnection(entries, account, name)
		if err != nil {
			return err
		}
		entry, found := entries[name]
		if !found {
			entry.Authenticator = "externalbrowser"
		}
		if err := entry.apply(c); err != nil {
			return fmt.Errorf("the connection %s: %w", name, err)
		}
		return nil
	}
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

var authenticators = map[string]gosnowflake.AuthType{
	"":                          gosnowflake.AuthTypeSnowflake,
	"snowflake":                 gosnowflake.AuthTypeSnowflake,
	"snowflake_jwt":             gosnowflake.AuthTypeJwt,
	"externalbrowser":           gosnowflake.AuthTypeExternalBrowser,
	"username_password_mfa":     gosnowflake.AuthTypeUsernamePasswordMFA,
	"programmatic_access_token": gosnowflake.AuthTypePat,
	"oauth":                     gosnowflake.AuthTypeOAuth,
	"oauth_authorization_code":  gosnowflake.AuthTypeOAuthAuthorizationCode,
}

func (e connection) apply(c *gosnowflake.Config) error {
	_, impliedHost := sqltext.SplitAccount(e.Account)
	c.Host, c.User = cmp.Or(e.Host, c.Host, impliedHost), cmp.Or(e.User, e.Username, os.Getenv("SNOWFLAKE_USER"), c.User)
	c.Password, c.Token, c.TokenFilePath = cmp.Or(e.Password, os.Getenv("SNOWFLAKE_PASSWORD")), e.Token, e.TokenFile
	// Or each command would open the browser, or ask for a second factor, again.
	c.ClientStoreTemporaryCredential, c.ClientRequestMfaToken = gosnowflake.ConfigBoolTrue, gosnowflake.ConfigBoolTrue

	var known bool
	if c.Authenticator, known = authenticators[strings.ToLower(e.Authenticator)]; !known {
		okta, err := url.Parse(e.Authenticator)
		if err != nil || okta.Scheme != "https" {
			return fmt.Errorf("firn cannot use the authenticator %q: use an Okta URL or one of%s", e.Authenticator, strings.Join(slices.Sorted(maps.Keys(authenticators)), " "))
		}
		c.Authenticator, c.OktaURL = gosnowflake.AuthTypeOkta, okta
	}
	path := cmp.Or(e.KeyFile, e.KeyPath)
	if path == "" {
		return nil
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.Authenticator = gosnowflake.AuthTypeJwt
	c.PrivateKey, err = ParsePrivateKey(string(text), cmp.Or(e.Passphrase, os.Getenv("PRIVATE_KEY_PASSPHRASE")))
	return err
}
