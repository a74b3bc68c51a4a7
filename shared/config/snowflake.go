package config

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"

	"firn/shared/sqltext"
)

// Snowflake says which account to use, how to sign in, and where firn's tables go.
type Snowflake struct {
	// The account identifier, such as myorg-prod or myorg-prod.privatelink, or the account's URL.
	Account string `yaml:"account"`
	// The host, where it is not the one that the account implies.
	Host string `yaml:"host"`
	// The port.
	Port int `yaml:"port" jsonschema:"default=443"`
	// The user that a person signs in as through the browser. SNOWFLAKE_USER overrides it.
	Username string `yaml:"username"`
	// The entry of connections.toml that a person signs in with. By default, the one for this account.
	Connection string `yaml:"connection"`
	// How the functions sign in.
	Auth Auth `yaml:"auth"`
	// The database that holds firn's tables.
	DB sqltext.Ident `yaml:"db" jsonschema:"default=FIRN"`
	// The schema of loaded tables whose names give none.
	Schema sqltext.Ident `yaml:"schema" jsonschema:"default=PUBLIC"`
	// The warehouse that the functions and people use.
	Warehouse sqltext.Ident `yaml:"warehouse" jsonschema:"default=FIRN_WH"`
	// Gives a function a warehouse of its own.
	Warehouses Warehouses `yaml:"warehouses"`
	// Adds a resource monitor that suspends the warehouses once they use this many credits in a month.
	MonthlyCredits int `yaml:"monthly_credits"`
	// Roles that may read the loaded tables.
	Readers []sqltext.Ident `yaml:"readers"`
	// The external stage that loads pass through, by default in the LOADS schema. With google, its name is by default GCS_STAGE.
	Stage sqltext.Name `yaml:"stage" jsonschema:"default=STAGE"`
	// The ARN of the IAM user that Snowflake reads the stage as. `firn setup --apply` fills it in.
	IAMUser string `yaml:"iam_user"`
	// Extra session parameters.
	Parameters map[string]string `yaml:"parameters"`
}

// Warehouses names a warehouse for each function that does not use the common one.
type Warehouses struct {
	// The archiver's warehouse.
	Archiver sqltext.Ident `yaml:"archiver"`
	// The checker's warehouse.
	Checker sqltext.Ident `yaml:"checker"`
	// The loader's warehouse.
	Loader sqltext.Ident `yaml:"loader"`
}

// The ways in which a function can sign in.
const (
	AuthWorkloadIdentity = "workload_identity"
	AuthKeyPair          = "key_pair"
	AuthToken            = "token"
	AuthPassword         = "password"
)

// Auth says how the functions sign in.
type Auth struct {
	// Workload identity stores no secret. The others read one from Secrets Manager.
	Method string `yaml:"method" jsonschema:"default=workload_identity,enum=workload_identity,enum=key_pair,enum=token,enum=password"`
	// The name or ARN of that secret, in which {function} stands for archiver, checker or loader.
	// By default PREFIX/ENVIRONMENT/{function}.
	Secret string `yaml:"secret"`
	// Each function's RSA public key, for `firn setup` to give its user.
	PublicKeys map[Function]string `yaml:"public_keys"`
}

func (*Auth) shorthandKey() string { return "method" }

var (
	accountIdentifier = newForm(`[\w-]+(\.[\w-]+)*`, "an account identifier, such as myorg-prod")
	hostName          = newForm(`[\w.-]+`, "a host name: leave out https:// and the port")
	iamUser           = newForm(`arn:[a-z-]+:iam::\d{12}:user/[\w+=,.@/-]+`, "an IAM user's ARN: copy STORAGE_AWS_IAM_USER_ARN from DESCRIBE INTEGRATION")
	secretName        = newForm(`(arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:)?[\w/+=.@-]+`, "the name or ARN of a secret in Secrets Manager")
	secretParameter   = newForm(`(?i)token|.*(password|passcode|passphrase|private_?key|secret).*`, "a secret")
)

func (e resolver) resolveSnowflake(at place) {
	s := &e.Snowflake
	if e.Google != nil && !at.key("stage").given() {
		s.Stage.Object = "GCS_STAGE" // a name of its own, since setup leaves a stage that exists as it is
	}
	s.Stage = s.Stage.In(s.DB, "LOADS")
	if e.Name != Local && s.Account == "" {
		at.key("account").mistake("is required in a deployed environment")
	}
	hostName.check(at.key("host"), s.Host)
	if account, host := sqltext.SplitAccount(s.Account); strings.HasPrefix(host, "app.snowflake.com") {
		at.key("account").mistake("is a Snowsight address: write the account identifier, as in ORGANIZATION-ACCOUNT")
	} else {
		accountIdentifier.check(at.key("account"), cmp.Or(host, account))
		s.Account = account
		s.Host = cmp.Or(s.Host, host)
	}
	iamUser.check(at.key("iam_user"), s.IAMUser)
	if s.Port < 1 || s.Port > 65535 {
		at.key("port").mistake("must be from 1 to 65535")
	}
	if at.key("monthly_credits").given() && s.MonthlyCredits < 1 {
		at.key("monthly_credits").mistake("must be at least 1; remove it to have no limit")
	}
	for name, value := range s.Parameters {
		if pinned, ok := sqltext.PinnedParameters()[strings.ToUpper(name)]; ok && !strings.EqualFold(value, pinned) {
			at.key("parameters").key(name).mistake("firn relies on this being %s: remove it", pinned)
		}
		if secretParameter.fits(name) {
			at.key("parameters").key(name).mistake("no secret belongs in this file: keep it in Secrets Manager, and see snowflake.auth")
		}
	}
	e.resolveAuth(at.key("auth"))
}

func (e resolver) resolveAuth(at place) {
	auth := &e.Snowflake.Auth
	if auth.Method == AuthWorkloadIdentity {
		if auth.Secret != "" && !at.key("method").given() {
			at.key("method").mistake("must say what the secret holds: key_pair, token or password")
		}
		auth.Secret = ""
		return
	}
	auth.Secret = cmp.Or(auth.Secret, e.AWS.Prefix+"/"+e.Name+"/{function}")
	checkSecretName(at.key("secret"), e.Secret(Archiver))
	for function, key := range auth.PublicKeys {
		here := at.key("public_keys").key(string(function))
		if !slices.Contains(Functions(), function) {
			here.mistake("unknown key; use one of archiver, checker, loader")
		}
		der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(key), ""))
		if block, _ := pem.Decode([]byte(key)); block != nil {
			der = block.Bytes
		}
		if _, err := x509.ParsePKIXPublicKey(der); err != nil {
			here.mistake("is not a public key: give what `openssl rsa -in KEY -pubout` prints")
		}
		auth.PublicKeys[function] = base64.StdEncoding.EncodeToString(der)
	}
}

// A key is longer, and could otherwise pass for a name.
const longestSecretARN = 600

// checkSecretName does not repeat the value, which may be the secret itself.
func checkSecretName(at place, name string) {
	if name != "" && (len(name) > longestSecretARN || !secretName.fits(name)) {
		at.mistake("must be %s, never its value", secretName.what)
	}
}
