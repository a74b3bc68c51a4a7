package audit

import (
	"slices"
	"strings"
	"time"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// userName is a row of USER_NAMES: the time in which a name meant one user.
type userName struct {
	id, name    string
	from, until time.Time
	// handedOver is set if the user took the name from another by a rename.
	handedOver bool
	// History is not kept under a login name or an e-mail address.
	loginName, email string
}

// directory is every name that the archive has seen a user have.
type directory []userName

func readDirectory(q *inquiry) (all directory) {
	query := with(usersOf(q.views)) + sqltext.Fill(`
		SELECT n.*, LOGIN_NAME, EMAIL
		FROM USER_NAMES n
		JOIN PEOPLE p ON p.ID = n.ID
		ORDER BY n.NAME, NAMED_FROM`, nil)
	q.db.each(query, func(row snowflake.Row) {
		all = append(all, userName{
			id: row.Text("ID"), name: row.Text("NAME"), from: row.Time("NAMED_FROM"), until: row.Time("NAMED_UNTIL"),
			handedOver: row.Bool("HANDED_OVER"), loginName: row.Text("LOGIN_NAME"), email: row.Text("EMAIL"),
		})
	})
	return all
}

func (d directory) where(keep func(userName) bool) directory {
	return slices.DeleteFunc(slices.Clone(d), func(n userName) bool { return !keep(n) })
}

// meantBy lists all the names of the users whom a name meant at a time.
func (d directory) meantBy(asked askedName, at time.Time) directory {
	holders := d.where(func(n userName) bool { return asked.matches(n.name) && !at.Before(n.from) && at.Before(n.until) })
	return d.where(func(n userName) bool { return holders.hasUser(n.id) })
}

func (d directory) hasUser(id string) bool {
	return slices.ContainsFunc(d, func(n userName) bool { return n.id == id })
}

// names lists each name once.
func (d directory) names() (names []string) {
	for _, n := range d {
		names = append(names, n.name)
	}
	return slices.Compact(names)
}

// owns is the condition that a row of history, dated by a column, is under one of these names.
// A row with no time goes by its name alone.
func (d directory) owns(moment string) string {
	var conditions []string
	for _, n := range d {
		condition := "USER_NAME = " + literal(n.name)
		if n.from.After(minTime) || n.until.Before(maxTime) {
			condition += sqltext.Fill(" AND COALESCE({moment} >= {from} AND {moment} < {until}, TRUE)",
				sqltext.Parts{"moment": moment, "from": sqltext.Literal(n.from), "until": sqltext.Literal(n.until)})
		}
		conditions = append(conditions, condition)
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// askedName is a user's name as a person typed it. Case matters only inside double quotes.
type askedName struct {
	text  string
	exact bool
}

func parseAskedName(text string) askedName {
	quoted, err := sqltext.ParseIdent(text)
	if err == nil && strings.HasPrefix(text, `"`) {
		return askedName{string(quoted), true}
	}
	return askedName{text, false}
}

func (a askedName) matches(name string) bool {
	return name == a.text || !a.exact && strings.EqualFold(name, a.text)
}

// condition is matches, as SQL on the column USER_NAME.
func (a askedName) condition() string {
	if a.exact {
		return "USER_NAME = " + literal(a.text)
	}
	return "UPPER(USER_NAME) = UPPER(" + literal(a.text) + ")"
}
