package snowflake_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/youmark/pkcs8"

	"firn/shared/snowflake"
)

var privateKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func keyAsPEM(t *testing.T, passphrase string) (*rsa.PrivateKey, string) {
	t.Helper()
	key, err := privateKey()
	if err != nil {
		t.Fatal(err)
	}
	block := &pem.Block{Type: "PRIVATE KEY"}
	if passphrase != "" {
		block.Type = "ENCRYPTED PRIVATE KEY"
	}
	if block.Bytes, err = pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil); err != nil {
		t.Fatal(err)
	}
	return key, string(pem.EncodeToMemory(block))
}

func TestPrivateKeysAsPeopleStoreThem(t *testing.T) {
	t.Parallel()
	key, plain := keyAsPEM(t, "")
	_, encrypted := keyAsPEM(t, "hunter2")
	for name, c := range map[string]struct{ text, passphrase, refusal string }{
		"plain":                {text: plain},
		"encrypted":            {text: encrypted, passphrase: "hunter2"},
		"saved on Windows":     {text: "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n")},
		"pasted into one line": {text: strings.ReplaceAll(plain, "\n", " ")},
		"escaped twice":        {text: strings.ReplaceAll(plain, "\n", `\n`)},
		"no passphrase":        {text: encrypted, refusal: "no passphrase"},
		"wrong passphrase":     {text: encrypted, passphrase: "hunter3", refusal: "check the passphrase"},
		"a public key":         {text: strings.ReplaceAll(plain, "PRIVATE", "PUBLIC"), refusal: "not an RSA private key"},
		"a password":           {text: "hunter2", refusal: "not in PEM form"},
	} {
		got, err := snowflake.ParsePrivateKey(c.text, c.passphrase)
		if c.refusal == "" && (err != nil || !key.Equal(got)) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hunter")) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAPersonsConnectionIsChosenByAccount(t *testing.T) {
	home := t.TempDir()
	for _, variable := range []string{"SNOWFLAKE_DEFAULT_CONNECTION_NAME", "SNOWFLAKE_USER", "SNOWFLAKE_PASSWORD", "SNOWFLAKE_AUTHENTICATOR"} {
		t.Setenv(variable, "")
	}
	t.Setenv("SNOWFLAKE_HOME", home)
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	signIn := func(account, name string) string {
		c := gosnowflake.Config{User: "configured"}
		if err := snowflake.Connection(account, name)(&c); err != nil {
			return err.Error()
		}
		return fmt.Sprint(c.User, " ", c.Authenticator, " ", c.PrivateKey != nil, " ", c.Host)
	}
	_, key := keyAsPEM(t, "hunter2")
	write("key.p8", key)
	write("connections.toml", fmt.Sprintf(`
default = {account = "myorg-dev", user = "dev", password = "p", port = 443}
other = {account = "myorg-dev", user = "other", authenticator = "PROGRAMMATIC_ACCESS_TOKEN", token = "t"}
prod = {account = "MYORG-PROD_EU.privatelink", user = "prod", private_key_file = %q, private_key_file_pwd = "hunter2"}
a = {account = "myorg-qa"}
b = {account = "myorg-qa"}`, filepath.Join(home, "key.p8")))

	for _, c := range []struct{ account, name, want string }{
		{"myorg-dev", "", "dev USERNAME_PASSWORD_MFA false"},
		{"myorg-dev", "other", "other PROGRAMMATIC_ACCESS_TOKEN false"},
		{"myorg-prod-eu", "", "prod SNOWFLAKE_JWT true myorg-prod_eu.privatelink.snowflakecomputing.com"},
		{"myorg-new", "", "configured EXTERNALBROWSER false"},
		{"myorg-prod-eu", "default", "no entry default with account"},
		{"myorg-qa", "", "one of a, b"},
	} {
		if got := signIn(c.account, c.name); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: %s, want %s", c.account, c.name, got, c.want)
		}
	}
	write("connections.toml", "[a]\npassword = hunter2")
	if got := signIn("myorg-dev", ""); !strings.Contains(got, "connections.toml:2") || strings.Contains(got, "hunter") {
		t.Errorf("a broken file: %s", got)
	}
}

// The driver only signs a request, for Snowflake to put to STS.
func TestWorkloadIdentityPresentsTheAWSRole(t *testing.T) {
	var login struct {
		Data struct{ Authenticator, Provider, Token string }
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(&login) // what it lacks fails the test
		fmt.Fprint(w, `{"success": false, "code": "390100", "message": "seen enough"}`)
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"SNOWFLAKE_WIF_ALLOWED_HOST_SUFFIXES": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL,
		"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "ROLEKEY", "AWS_SECRET_ACCESS_KEY": "hunter2", "AWS_SESSION_TOKEN": "session",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	_, err := snowflake.Open(t.Context(), snowflake.Options{
		Account: "sandbox", Host: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port, User: "FIRN_LOADER", Credential: snowflake.WorkloadIdentity(),
	})
	proof, _ := base64.StdEncoding.DecodeString(login.Data.Token)
	if !snowflake.Is(err, 390100) || login.Data.Authenticator != "WORKLOAD_IDENTITY" || login.Data.Provider != "AWS" ||
		!strings.Contains(string(proof), "Credential=ROLEKEY/") || strings.Contains(string(proof), "hunter2") {
		t.Errorf("%v; the login was %s %s %s", err, login.Data.Authenticator, login.Data.Provider, proof)
	}
}
