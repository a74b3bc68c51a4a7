package ops_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"firn/scripts/sandbox"
	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/sandboxtest"
	"firn/scripts/sandbox/wire"
	"firn/scripts/setup"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// workstation is a person's machine: their settings, their browser and their terminal.
type workstation struct {
	*sandboxtest.Account
	home   string
	person *snowflake.Person
	// visits counts the pages that the browser has opened, and asked lists the terminal's prompts.
	visits atomic.Int64
	asked  []string
}

// newWorkstation has the user ANA, who is an auditor and no operator, and browses as the given user.
func newWorkstation(t *testing.T, browserUser string) *workstation {
	w := &workstation{Account: sandboxtest.New(t, "archive: {views: [LOGIN_HISTORY]}\n"+oneLoad), home: t.TempDir()}
	w.Exec("CREATE USER ANA; GRANT ROLE FIRN_AUDITOR TO USER ANA; CREATE ROLE WRITER; GRANT ROLE WRITER TO USER ANA")
	for _, name := range []string{"USER", "PASSWORD", "PASSCODE", "AUTHENTICATOR", "DEFAULT_CONNECTION_NAME"} {
		t.Setenv("SNOWFLAKE_"+name, "")
	}
	t.Setenv("SNOWFLAKE_HOME", w.home)
	t.Setenv("PATH", w.home) // so that no real browser can be found
	w.installBrowser(browserUser)
	w.newCommand()
	return w
}

// installBrowser makes the commands that open a page pass its address through a pipe, to be visited from here.
func (w *workstation) installBrowser(user string) {
	path := filepath.Join(w.home, "addresses")
	w.Must(syscall.Mkfifo(path, 0o600))
	for _, opener := range []string{"xdg-open", "open"} {
		w.Must(os.WriteFile(filepath.Join(w.home, opener), fmt.Appendf(nil, "#!/bin/sh\necho \"$1\" > %q\n", path), 0o700))
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	w.Must(err)
	w.T.Cleanup(func() { _ = pipe.Close() })
	go func() {
		for addresses := bufio.NewScanner(pipe); addresses.Scan(); {
			w.visits.Add(1)
			address := strings.Replace(addresses.Text(), "://", "://"+user+"@", 1)
			// A failed visit fails the sign-in.
			request, _ := http.NewRequestWithContext(w.T.Context(), http.MethodGet, address, nil)
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}
	}()
}

// newCommand starts again with a person who types the answers, or with no terminal if there are none.
func (w *workstation) newCommand(answers ...string) {
	w.person = &snowflake.Person{}
	w.asked = nil
	if len(answers) > 0 {
		w.person.Ask = func(prompt string) (string, error) {
			w.asked = append(w.asked, strings.Fields(prompt)[0])
			return answers[len(w.asked)-1], nil
		}
	}
}

func (w *workstation) saveConnection(keys string) {
	w.Must(os.WriteFile(filepath.Join(w.home, "connections.toml"), []byte("work = {account = 'sandbox', "+keys+"}"), 0o600))
}

func (w *workstation) open(roles ...sqltext.Ident) (*snowflake.Session, error) {
	settings := w.Env.Snowflake
	return w.person.Open(w.T.Context(), snowflake.Options{
		Account: settings.Account, Host: settings.Host, Port: settings.Port,
		Warehouse: settings.Warehouse, DB: settings.DB, Schema: settings.Schema,
	}, roles...)
}

// expectAuditor signs in as a command does that prefers the operator's role.
func (w *workstation) expectAuditor() {
	w.T.Helper()
	session, err := w.open("FIRN_OPERATOR", "FIRN_AUDITOR")
	w.Must(err)
	defer session.Close()
	table, err := session.Query(w.T.Context(), "SELECT CURRENT_ROLE(), CURRENT_SECONDARY_ROLES(), COUNT(*) FROM LOADS.FILES")
	w.Must(err)
	w.Equal(sandboxtest.Cells(table), [][]string{{"FIRN_AUDITOR", `{"roles":"","value":""}`, "0"}})
}

func (w *workstation) expectRefusal(want string) {
	w.T.Helper()
	_, err := w.open("FIRN_OPERATOR")
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		w.T.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func TestSetupRunsOnATrialAccountWithNoSettings(t *testing.T) {
	w := newWorkstation(t, "ADMIN")
	session, err := w.open()
	w.Must(err)
	defer session.Close()
	outcomes, err := setup.Install(w.Env, sandbox.Functions()).Apply(t.Context(), session)
	w.Must(err)
	for _, outcome := range outcomes {
		w.Equal(outcome.Failures, []setup.Failure(nil))
	}
	w.Equal(w.visits.Load(), int64(1))
}

func TestTheBrowserOpensOnceOnAnyAccount(t *testing.T) {
	w := newWorkstation(t, "ANA")
	w.expectAuditor()

	w.saveConnection("authenticator = 'externalbrowser'") // as Snowsight writes it, even with no SAML
	w.newCommand()
	w.expectAuditor()

	w.Snowflake.SetSignInRules(wire.SignInRules{SAML: true, NoOAuth: true})
	w.newCommand()
	w.expectAuditor()
	w.Equal(w.visits.Load(), int64(3))
}

func TestAPasscodeIsUsedOnce(t *testing.T) {
	w := newWorkstation(t, "")
	w.Snowflake.SetSignInRules(wire.SignInRules{Passcodes: []string{"111111", "222222", "333333", "444444"}})
	t.Setenv("SNOWFLAKE_AUTHENTICATOR", "snowflake")
	t.Setenv("SNOWFLAKE_USER", "ANA")
	w.newCommand("hunter2", "111 111", "222222")
	w.expectAuditor()
	w.expectAuditor()
	w.Equal(w.asked, []string{"Snowflake", "Passcode", "Passcode"})

	w.saveConnection("password = 'hunter2'")
	t.Setenv("SNOWFLAKE_PASSCODE", "333333")
	w.newCommand("444444")
	w.expectAuditor()
	w.Equal(len(w.asked), 0)
	w.expectAuditor()

	w.newCommand()
	w.expectRefusal("each is good only once")
	w.expectRefusal("set SNOWFLAKE_PASSCODE")
}

func TestATokenNamesItsRoleAtSignIn(t *testing.T) {
	w := newWorkstation(t, "")
	w.saveConnection("user = 'ANA', authenticator = 'programmatic_access_token', token = 'hunter2'")
	w.Snowflake.Intercept(func(statement wire.Statement) (fault wire.Fault) {
		if strings.HasPrefix(statement.SQL, "USE ROLE") {
			fault.Before = dialect.Errorf(3107, "42501", "Current session is restricted. USE ROLE not allowed.")
		}
		return fault
	})
	w.expectAuditor()
	w.expectRefusal("GRANT ROLE FIRN_OPERATOR TO USER")
}

func TestEachRefusalNamesItsFix(t *testing.T) {
	w := newWorkstation(t, "ANA")
	w.expectRefusal("GRANT ROLE FIRN_OPERATOR TO USER")
	w.Snowflake.SetSignInRules(wire.SignInRules{NoOAuth: true})
	w.expectRefusal("set SNOWFLAKE_AUTHENTICATOR to snowflake")

	const password = "user = 'ANA', password = 'hunter2'"
	for _, c := range []struct {
		keys string
		code int
		want string
	}{
		{"password = 'hunter2'", 0, "set user in the entry work"},
		{"user = 'ANA', authenticator = 'snowflake'", 0, "set SNOWFLAKE_PASSWORD"},
		{"authenticator = 'sso'", 0, "set authenticator in the entry work of connections.toml to an Okta URL"},
		{"user = 'NOBODY', password = 'hunter2'", 0, "check user in the entry work of connections.toml, and the password"},
		{password, 390102, "MINS_TO_UNLOCK"},
		{password, 390197, "add an authenticator app"},
		{password, 390422, "network policy"},
		{password, 390913, "billing"},
		{"authenticator = 'oauth_authorization_code'", 390309, "the login name that you use in the browser"},
		{"authenticator = 'oauth', token = 'hunter2'", 390303, "check that the token"},
	} {
		var rules wire.SignInRules
		if c.code != 0 {
			rules.Refusal = dialect.Errorf(c.code, "08004", "Refused.")
		}
		w.Snowflake.SetSignInRules(rules)
		w.saveConnection(c.keys)
		w.newCommand()
		w.expectRefusal(c.want)
	}
}
