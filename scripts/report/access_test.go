package report

import (
	"strings"
	"testing"
)

func TestTheReviewsFlagsAreShown(t *testing.T) {
	t.Parallel()
	a := newAccount(t, "archive: {views: [USERS, GRANTS_TO_USERS, GRANTS_TO_ROLES, LOGIN_HISTORY]}")
	a.Exec(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.USERS (USER_ID, NAME, CREATED_ON, HAS_PASSWORD, HAS_MFA, DISABLED)
		SELECT 1, 'BOSS', '2026-03-01', TRUE, TRUE, NULL UNION ALL SELECT 2, '<b>SLEEPER', '2024-01-01', TRUE, FALSE, NULL
		UNION ALL SELECT 3, 'LEFT', '2024-01-01', TRUE, FALSE, TO_VARIANT('true') UNION ALL SELECT 4, 'PLAIN', '2026-03-01', TRUE, TRUE, NULL;
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.GRANTS_TO_USERS (ROLE, GRANTEE_NAME) SELECT 'ACCOUNTADMIN', 'BOSS'`)
	a.TickAfter(0)
	r, err := Gather(t.Context(), a.source())
	a.Must(err)

	part := r.content.Access
	var findings, listed []string
	for _, finding := range part.Findings {
		findings = append(findings, finding.Text)
	}
	for _, user := range part.Flagged {
		listed = append(listed, user.Name)
	}
	expect(t, "verdict", part.State.String()+": "+part.Summary, "warning: 4 users, 1 administrator")
	a.Equal(findings, []string{"1 user with a password and no MFA: <b>SLEEPER", "1 user with no login in 90 days: <b>SLEEPER"})
	a.Equal(listed, []string{"<b>SLEEPER", "BOSS", "LEFT"})

	page, err := r.HTML()
	a.Must(err)
	if row := `<tr id="` + part.Findings[0].Anchor + `"><td class="name">&lt;b&gt;SLEEPER<td>dormant, no_mfa`; !strings.Contains(string(page), row) {
		t.Errorf("the page lacks %s", row)
	}
}
