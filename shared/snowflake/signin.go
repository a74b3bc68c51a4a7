package snowflake

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/youmark/pkcs8"
)

// Credential is one way to prove who is signing in.
type Credential func(*gosnowflake.Config) error

// WorkloadIdentity signs in as the AWS role that the process runs under.
func WorkloadIdentity() Credential {
	return func(c *gosnowflake.Config) error {
		c.Authenticator, c.WorkloadIdentityProvider = gosnowflake.AuthTypeWorkloadIdentityFederation, "AWS"
		return nil
	}
}

// KeyPair signs in with the user's private key.
func KeyPair(key *rsa.PrivateKey) Credential {
	return func(c *gosnowflake.Config) error {
		c.Authenticator, c.PrivateKey = gosnowflake.AuthTypeJwt, key
		return nil
	}
}

// Token signs in with a programmatic access token.
func Token(token string) Credential {
	return func(c *gosnowflake.Config) error {
		c.Authenticator, c.Token = gosnowflake.AuthTypePat, token
		return nil
	}
}

// Password signs in with a password.
func Password(password string) Credential {
	return func(c *gosnowflake.Config) error {
		c.Authenticator, c.Password = gosnowflake.AuthTypeSnowflake, password
		return nil
	}
}

// ParsePrivateKey reads an RSA key in PEM form. The driver takes no encrypted
// key, so one is decrypted here. No error quotes the key.
func ParsePrivateKey(text, passphrase string) (*rsa.PrivateKey, error) {
	block := decodePEM(text)
	if block == nil {
		return nil, errors.New("the private key is not in PEM form: it should start with -----BEGIN")
	}
	var key any
	var err error
	switch block.Type {
	case "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "ENCRYPTED PRIVATE KEY":
		if passphrase == "" {
			return nil, errors.New("the private key is encrypted, and no passphrase was given")
		}
		if key, err = pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(passphrase)); err != nil {
			return nil, errors.New("the private key cannot be decrypted: check the passphrase, or encrypt it with `openssl pkcs8 -topk8 -v2 aes256`")
		}
	}
	if private, isRSA := key.(*rsa.PrivateKey); isRSA && err == nil {
		return private, nil
	}
	return nil, errors.New("the key is not an RSA private key in PKCS#8 form: convert it with `openssl pkcs8 -topk8`")
}

// decodePEM also takes a key whose line breaks became spaces or \n, as they do
// when it is pasted into a field of the Secrets Manager console.
func decodePEM(text string) *pem.Block {
	parts := strings.Split(strings.ReplaceAll(text, `\n`, "\n"), "-----")
	if len(parts) < 5 {
		return nil
	}
	body := strings.Join(strings.Fields(parts[2]), "\n")
	block, _ := pem.Decode([]byte("-----" + parts[1] + "-----\n" + body + "\n-----" + parts[3] + "-----\n"))
	return block
}
