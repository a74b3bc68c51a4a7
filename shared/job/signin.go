package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// sessionOptions spends no statement on secondary roles, since setup gives the functions' users none.
func (r *Run) sessionOptions() (snowflake.Options, error) {
	credential, err := r.credential()
	settings, role := r.Env.Snowflake, r.Env.Role(r.Function)
	return snowflake.Options{
		Account: settings.Account, Host: settings.Host, Port: settings.Port,
		User: string(role), Credential: credential,
		Role: role, Warehouse: r.Env.Warehouse(r.Function),
		Parameters: settings.Parameters,
		Tag:        fmt.Sprintf("firn:%s:%s", r.Env.Name, r.Function),
	}, err
}

// readCredential is called on each invocation that connects, so a rotated
// secret needs no deploy.
func (r *Run) readCredential(ctx context.Context) (snowflake.Credential, error) {
	method, name := r.Env.Snowflake.Auth.Method, r.Env.Secret(r.Function)
	if method == config.AuthWorkloadIdentity {
		return snowflake.WorkloadIdentity(), nil
	}
	secret, err := store.ReadSecret(ctx, r.AWS, name)
	if err != nil {
		return nil, err
	}
	credential, err := parseCredential(method, secret)
	if err != nil {
		return nil, fmt.Errorf("the secret %s: %w", name, err)
	}
	return credential, nil
}

// parseCredential takes the bare key, token or password, or a JSON object that holds it.
func parseCredential(method, secret string) (snowflake.Credential, error) {
	var fields struct {
		PrivateKey string `json:"private_key"`
		Passphrase string `json:"passphrase"`
		Token      string `json:"token"`
		Password   string `json:"password"`
	}
	bare := strings.TrimRight(secret, "\r\n")
	if strings.HasPrefix(bare, "{") && json.Unmarshal([]byte(bare), &fields) == nil {
		bare = ""
	}
	switch {
	case method == config.AuthKeyPair && cmp.Or(fields.PrivateKey, bare) != "":
		key, err := snowflake.ParsePrivateKey(cmp.Or(fields.PrivateKey, bare), fields.Passphrase)
		return snowflake.KeyPair(key), err
	case method == config.AuthToken && cmp.Or(fields.Token, bare) != "":
		return snowflake.Token(cmp.Or(fields.Token, bare)), nil
	case method == config.AuthPassword && cmp.Or(fields.Password, bare) != "":
		return snowflake.Password(cmp.Or(fields.Password, bare)), nil
	default:
		return nil, errors.New("it holds no " + strings.Replace(method, config.AuthKeyPair, "private_key", 1) + ": store the bare value, or a JSON object with that field")
	}
}
