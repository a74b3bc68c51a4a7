package report

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"firn/functions/archiver/handler"
	"firn/scripts/health"
	"firn/shared/archive"
	"firn/shared/config"
)

const sealing = "evidence: {seal: true}\n"

func newSealingAccount(t testing.TB) *account {
	a := newAccount(t, sealing+"archive: {views: [LOGIN_HISTORY]}")
	a.login(1)
	return a
}

func (a *account) login(id int) {
	a.Exec(fmt.Sprintf(`INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME)
		SELECT %d, DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 'ANA'`, id))
}

func TestTheEvidencesHeadAndTamperingAreShown(t *testing.T) {
	t.Parallel()
	a := newSealingAccount(t)
	before := a.report().content.Evidence
	expect(t, "before any run", fmt.Sprint(before.State, before.Incomplete), "unknown [nothing is sealed yet]")

	a.run()
	status, err := a.source().Status(t.Context())
	a.Must(err)
	head := status.Evidence.Head
	r := a.report()
	expect(t, "once sealed", r.content.Evidence.State, OK)
	expect(t, "the head", r.Head, head)
	expect(t, "the digest's length", len(head.SHA256), 64)
	expectIn(t, a.page(r), head.SHA256)

	a.Exec("UPDATE ACCOUNT_USAGE.LOGIN_HISTORY SET USER_NAME = 'BO'")
	a.TickAfter(config.Day)
	r = a.report()
	expect(t, "archive and evidence", fmt.Sprint(r.content.Archive.State, r.content.Evidence.State), "unknown attention")
	expectIn(t, a.page(r), `href="#differences"`, `id="differences"`, "LOGIN_HISTORY differs from its evidence", "1 edited", "tampered with")

	// A difference from before the period leaves its days whole, and still needs a person.
	source := a.source()
	source.Since = a.Now()
	r = a.gather(source)
	expect(t, "in a later period", fmt.Sprint(r.content.Archive.State, r.content.Evidence.State), "ok attention")

	a.Call(config.Archiver, handler.Request{Action: handler.ActionVerify, Request: archive.Request{Repair: true}}, nil)
	r = a.report()
	expect(t, "after a repair", fmt.Sprint(r.content.Archive.State, r.content.Evidence.State), "ok ok")
	expect(t, "a difference in the page", strings.Contains(a.page(r), "differs from"), false)
}

func TestEvidenceIsNotHealthyWhileSealingFailsOrIsUnknown(t *testing.T) {
	t.Parallel()
	a := newSealingAccount(t)
	a.run()
	source := a.source()
	source.Status = func(context.Context) (health.Status, error) { return health.Status{}, errors.New("sign in first") }
	unread := a.gather(source).content.Evidence
	expect(t, "without AWS", fmt.Sprint(unread.State, unread.Unread), "unknown true")

	a.Exec("ALTER STORAGE INTEGRATION FIRN_S3 SET ENABLED = FALSE")
	a.login(2)
	a.TickAfter(config.Day)
	r := a.report()
	expect(t, "while sealing fails", r.content.Evidence.State, Attention)
	expectIn(t, a.page(r), "Sealing is failing", "are not sealed yet")
}
