package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/oauth2"

	"firn/scripts/sandbox/dialect"
	"firn/scripts/sandbox/engine"
)

// SignInRules is what the account asks of those who sign in. The zero value is a trial account's, without MFA:
// it has the built-in OAuth integration and no SAML, and takes any password, key or token.
type SignInRules struct {
	// SAML gives the account an identity provider.
	SAML bool
	// NoOAuth takes the built-in integration away.
	NoOAuth bool
	// Passcodes, unless it is nil, makes a password need one of these. Each is good once.
	Passcodes []string
	// Refusal, if set, answers every sign-in.
	Refusal *engine.Error
}

// gate decides who is signing in. It also plays the pages that a browser visits, which take the user from basic authentication.
type gate struct {
	mu    sync.Mutex
	rules SignInRules
	// issued holds the authorization codes and the tokens that browsers have been given.
	issued map[string]consent
}

// consent is what a person agreed to in the browser.
type consent struct{ user, role, challenge string }

// credentials is what a client sends to prove who it is.
type credentials struct {
	LoginName    string `json:"LOGIN_NAME"`
	Password     string `json:"PASSWORD"`
	Passcode     string `json:"PASSCODE"`
	Token        string `json:"TOKEN"`
	RedirectPort string `json:"BROWSER_MODE_REDIRECT_PORT"`
}

// SetSignInRules changes the rules for the sign-ins that follow.
func (s *Server) SetSignInRules(rules SignInRules) {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	s.gate.rules = rules
}

func (g *gate) route(routes *http.ServeMux) {
	g.issued = map[string]consent{}
	routes.Handle("POST /session/authenticator-request", endpoint(g.findIdentityProvider))
	routes.HandleFunc("GET /saml", g.signOn)
	routes.HandleFunc("GET /oauth/authorize", g.authorize)
	routes.HandleFunc("POST /oauth/token-request", g.exchangeCode)
}

// admit returns the user whom the credentials prove.
func (g *gate) admit(given credentials, role string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rules.Refusal != nil {
		return "", g.rules.Refusal
	}
	if agreed, issued := g.issued[given.Token]; issued {
		if agreed.role != "" && role != "" && role != agreed.role {
			return "", dialect.Errorf(390317, "08004", "The role requested in the connection is not listed in the access token.")
		}
		return agreed.user, nil
	}
	if given.Password != "" && g.rules.Passcodes != nil {
		if given.Passcode == "" {
			return "", dialect.Errorf(394508, "08004", "Failed to authenticate: MFA with TOTP is required.")
		}
		i := slices.Index(g.rules.Passcodes, given.Passcode)
		if i < 0 {
			return "", dialect.Errorf(394507, "08004", "TOTP Invalid.")
		}
		g.rules.Passcodes = slices.Delete(g.rules.Passcodes, i, i+1)
	}
	return cmp.Or(given.LoginName, subjectOf(given.Token)), nil
}

// subjectOf reads the user from a key pair's token, whose subject is ACCOUNT.USER.
func subjectOf(token string) string {
	var claims struct {
		Subject string `json:"sub"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // a bad token names nobody, and is refused
	}
	_, user, _ := strings.Cut(claims.Subject, ".")
	return user
}

func (g *gate) findIdentityProvider(r *http.Request) (map[string]any, error) {
	var body struct{ Data credentials }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.rules.SAML {
		return nil, dialect.Errorf(390190, "08004", "There was an error related to the SAML Identity Provider account parameter.")
	}
	return map[string]any{"ssoUrl": "http://" + r.Host + "/saml?port=" + body.Data.RedirectPort, "proofKey": rand.Text()}, nil
}

func (g *gate) signOn(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	user, _, _ := r.BasicAuth()
	http.Redirect(w, r, "http://127.0.0.1:"+r.FormValue("port")+"/?token="+g.issue(consent{user: user}), http.StatusFound)
}

// authorize follows docs.snowflake.com/en/user-guide/oauth-local-applications.
func (g *gate) authorize(w http.ResponseWriter, r *http.Request) {
	back, err := url.Parse(r.FormValue("redirect_uri"))
	if err != nil || back.Hostname() != "127.0.0.1" {
		http.Error(w, "the redirect must be to 127.0.0.1", http.StatusBadRequest)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	user, _, _ := r.BasicAuth()
	role, named := strings.CutPrefix(r.FormValue("scope"), "session:role:")
	answer := url.Values{"state": {r.FormValue("state")}}
	switch {
	case g.rules.NoOAuth || r.FormValue("client_id") != localApplication:
		answer.Set("error", "invalid_client")
	case !named || role == "":
		answer.Set("error", "invalid_scope")
	default:
		answer.Set("code", g.issue(consent{user, role, r.FormValue("code_challenge")}))
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

const localApplication = "LOCAL_APPLICATION"

func (g *gate) exchangeCode(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	agreed := g.issued[r.FormValue("code")]
	delete(g.issued, r.FormValue("code"))
	client, secret, _ := r.BasicAuth()
	proved := agreed.challenge == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	if client != localApplication || secret != localApplication || !proved {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	reply := map[string]string{"access_token": g.issue(agreed), "token_type": "Bearer"}
	_ = json.NewEncoder(w).Encode(reply) // fails only if the client has gone
}

func (g *gate) issue(agreed consent) string {
	token := rand.Text()
	g.issued[token] = agreed
	return token
}
