package snowflake

import (
	"errors"
	"fmt"

	"github.com/snowflakedb/gosnowflake/v2"
)

// Why Snowflake refuses a sign-in, or a change of role. No official list exists, so most are from public reports.
const (
	codeRestrictedSession Code = 3107
	codeWrongPassword     Code = 390100
	codeUserLocked        Code = 390102
	codeWrongKey          Code = 390144
	codeRoleNotGranted    Code = 390186
	codeNoSuchRole        Code = 390189
	codeNoSAML            Code = 390190
	codeOtherSAMLUser     Code = 390191
	codeNoSecondFactor    Code = 390197
	codeOtherOAuthUser    Code = 390309
	codeAddressRefused    Code = 390420
	codeAddressNotAllowed Code = 390422
	codeTrialEnded        Code = 390913
	codePasscodeNeeded    Code = 394508
)

// accountRefusal gives the way out of the refusals that are the same for a person and for a function.
func accountRefusal(code Code) string {
	switch code {
	case codeUserLocked:
		return "wait 15 minutes, or have an administrator run ALTER USER name SET MINS_TO_UNLOCK = 0"
	case codeAddressRefused, codeAddressNotAllowed:
		return "have an administrator add that address to the network policy of the user or the account"
	case codeTrialEnded:
		return "add billing details to the account in Snowsight"
	case gosnowflake.ErrCodeFailedToConnect:
		return "check snowflake.account and snowflake.host"
	default:
		return ""
	}
}

// explain adds, to a person's failed sign-in, the setting that mends it.
func (e connection) explain(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok && accountRefusal(refusal.Code) == "" {
		refusal.fix = e.fixFor(refusal.Code)
	}
	return err
}

func (e connection) fixFor(code Code) string {
	user := e.setting("user")
	switchTo := func(authenticator, way string) string {
		return fmt.Sprintf("set %s to %s, to sign in %s", e.setting("authenticator"), authenticator, way)
	}
	useBrowser := switchTo(byOAuth, "through the browser")
	switch {
	case code == gosnowflake.ErrCodeEmptyPasswordCode:
		return "run the command in a terminal to be asked for it, or set SNOWFLAKE_PASSWORD"
	case code == codePasscodeNeeded:
		return "run the command in a terminal to be asked for a passcode, or set SNOWFLAKE_PASSCODE to one that is unused"
	case code == codeNoSecondFactor:
		return "add an authenticator app to your user in Snowsight, or " + useBrowser
	case code == codeOtherSAMLUser || code == codeOtherOAuthUser:
		return fmt.Sprintf("set %s to the login name that you use in the browser", user)
	case code == codeWrongKey:
		return fmt.Sprintf("check %s, and that the user's RSA_PUBLIC_KEY belongs to private_key_file", user)
	case e.uses(gosnowflake.AuthTypeExternalBrowser, gosnowflake.AuthTypeOAuthAuthorizationCode):
		return "check snowflake.account. If this machine has no browser, or the browser showed an error, " +
			switchTo(byPassword, "with a password and a passcode")
	case code == 0:
		return "check snowflake.account, snowflake.host and your network"
	case e.uses(gosnowflake.AuthTypePat, gosnowflake.AuthTypeOAuth):
		return "check that the token in connections.toml is current, or " + useBrowser
	case code == codeWrongPassword:
		return fmt.Sprintf("check %s, and the password", user)
	case e.uses(gosnowflake.AuthTypeUsernamePasswordMFA):
		return "try again with a new passcode, as each is good only once. If your second factor is a passkey, " + useBrowser
	default:
		return "check your entry in connections.toml, or " + useBrowser
	}
}
