package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/audit"
)

// mostFlagged is how many users the page lists.
const mostFlagged = 200

// access holds the users whom the access review flags, as they stand now.
type access struct {
	Part
	Flagged []flaggedUser
	// Unlisted counts the flagged users beyond those.
	Unlisted int
}

type flaggedUser struct {
	Name, Status, Type, AdminRoles string
	Flags                          []string
	LastLogin                      time.Time
}

// risks are the flags that call for a look, each with what it says of a user.
var risks = []struct{ flag, words string }{
	{"no_mfa", "with a password and no MFA"},
	{"service_password", "of a service type with a password"},
	{"dormant", "with no login in 90 days"},
}

// has reports whether a user has a flag, and can sign in.
func (u flaggedUser) has(flag string) bool {
	return slices.Contains(u.Flags, flag) && u.Status != "disabled" && u.Status != "expired"
}

// concern orders users: those with a risk first, and among equals the administrators.
func (u flaggedUser) concern() (concern int) {
	for _, risk := range risks {
		if u.has(risk.flag) {
			concern = 2
		}
	}
	if u.has("admin") {
		concern++
	}
	return concern
}

func (p *access) read(ctx context.Context, s Source) error {
	if _, wanted := s.Env.Archive.View("USERS"); !wanted {
		return nil
	}
	answer, err := audit.Ask(ctx, s.Reader, audit.ReviewUsers(), audit.Options{})
	if err != nil {
		return err
	}
	for _, reason := range answer.Incomplete {
		p.lacks("%s", reason)
	}
	users := answer.Section("users")
	flagged := flaggedUsers(users)
	slices.SortStableFunc(flagged, func(a, b flaggedUser) int { return b.concern() - a.concern() })
	p.Flagged = flagged[:min(len(flagged), mostFlagged)]
	p.Unlisted = len(flagged) - len(p.Flagged)

	for _, risk := range risks {
		if names := namesWith(flagged, risk.flag); names != nil {
			p.found(Warning, anchor("user", names[0]), "%s %s: %s", counted(len(names), "user"), risk.words, some(names))
		}
	}
	p.Summary = fmt.Sprintf("%s, %s", counted(len(users.Rows), "user"), counted(len(namesWith(flagged, "admin")), "administrator"))
	return nil
}

func flaggedUsers(users audit.Section) (flagged []flaggedUser) {
	header := users.Header()
	for _, row := range users.Rows {
		cell := func(name string) any { return audit.Plain(row[slices.Index(header, name)]) }
		text := func(name string) string { return fmt.Sprint(cell(name)) }
		if text("FLAGS") == "" {
			continue
		}
		lastLogin, _ := cell("LAST_LOGIN").(time.Time)
		flagged = append(flagged, flaggedUser{
			Name: text("USER_NAME"), Status: text("STATUS"), Type: text("TYPE"), AdminRoles: text("ADMIN_ROLES"),
			Flags: strings.Split(text("FLAGS"), ", "), LastLogin: lastLogin,
		})
	}
	return flagged
}

func namesWith(users []flaggedUser, flag string) (names []string) {
	for _, user := range users {
		if user.has(flag) {
			names = append(names, user.Name)
		}
	}
	return names
}
