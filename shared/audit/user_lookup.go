package audit

import (
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// userLookup finds a user's name among all that the archive has seen.
type userLookup struct {
	*inquiry
	asked askedName
	all   directory
}

// find works out whom a name means. It returns the condition that a row of history, dated by a column, is theirs.
func (l userLookup) find() (owns func(moment string) string) {
	meant := l.all.meantBy(l.asked, l.period.instant())
	if !l.archive.archived(userVersions.view) {
		l.answer.Lacks("USERS is not archived, so any other name that %s has had is unknown", l.asked.text)
	}
	if len(meant) == 0 {
		l.checkUnlistedUser()
		return func(string) string { return l.asked.condition() }
	}
	l.checkSharedNames(meant)
	l.checkEarlierName(meant[0])

	// USERS forgets a user a year after they are dropped, so history may have a spelling that it lacks.
	listed := l.all.where(func(n userName) bool { return l.asked.matches(n.name) }).names()
	unlisted := l.asked.condition() + " AND USER_NAME NOT IN (" + sqltext.List(listed, literal) + ")"
	return func(moment string) string { return "(" + meant.owns(moment) + " OR " + unlisted + ")" }
}

// checkUnlistedUser looks into a name that USERS has never had.
func (l userLookup) checkUnlistedUser() {
	aliased := l.all.where(func(n userName) bool {
		return strings.EqualFold(n.loginName, l.asked.text) || strings.EqualFold(n.email, l.asked.text)
	})
	if len(aliased) > 0 {
		l.answer.Lacks("%s is the login name or address of the user %s, under whose name history is kept: ask about that",
			l.asked.text, aliased[0].name)
		return
	}
	l.answer.ifEmpty = func() {
		if nearest, _ := config.Nearest(l.asked.text, l.all.names()); nearest != "" {
			l.answer.Lacks("USERS has never listed a user called %s: the nearest name is %s", l.asked.text, nearest)
		} else {
			l.answer.Lacks("USERS has never listed a user called %s", l.asked.text)
		}
	}
}

// checkEarlierName looks for a rename before the archive began. A rename leaves the login name alone,
// so logins under that name are a sign of one.
func (l userLookup) checkEarlierName(user userName) {
	former := askedName{text: user.loginName}
	if former.text == "" || slices.ContainsFunc(l.all.names(), former.matches) {
		return
	}
	query := with(l.views.read(loginHistory, former.condition(), l.period.during("EVENT_TIMESTAMP")), logins) +
		"SELECT DISTINCT USER_NAME FROM LOGINS WHERE SUCCEEDED"
	l.db.each(query, func(row snowflake.Row) {
		l.answer.Lacks("%s may have been called %s before USERS was first archived: ask about that name too",
			user.name, row.Text("USER_NAME"))
	})
}

// checkSharedNames tells of a user's other names, and of others who had one of them in the period.
func (l userLookup) checkSharedNames(meant directory) {
	names := meant.names()
	if len(names) > 1 {
		l.answer.note("This takes in the rows under the names %s.", strings.Join(names, ", "))
	}
	for _, n := range l.all.where(func(n userName) bool { return slices.Contains(names, n.name) }) {
		if !meant.hasUser(n.id) && n.until.After(l.period.Since) && !n.until.After(l.period.instant()) {
			l.answer.note("Another user was called %s until %s. Ask with an earlier --until for their rows.", n.name, stamp(n.until))
		}
		if !n.handedOver || !n.from.After(l.period.Since) {
			continue
		}
		if before := l.archive.runBefore(userVersions.view, n.from); !before.After(l.period.instant()) {
			l.answer.Lacks("the name %s passed to another user between the runs of %s and %s, so rows of that time may be either's",
				n.name, day(before), day(n.from))
		}
	}
}
