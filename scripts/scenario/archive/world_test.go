package archive_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// world is three years of an account, decided up front from a seed. It knows what
// each view shows at any moment and what a perfect archive would hold, and shares
// no code with firn.
type world struct {
	start   time.Time
	history map[string][]*fact
	grants  []*grantFact
}

// values holds a row as text by column, without its NULLs.
type values map[string]string

// fact is one row of a history view over its life.
type fact struct {
	at, appears time.Time
	copies      int
	// final is what the archive should end up with; shown is what the view has at a moment.
	final values
	shown func(now time.Time) values
}

type grantFact struct {
	role, user                string
	created, revoked, dropped time.Time
}

const (
	worldDay  = 24 * time.Hour
	worldDays = 3 * 365
)

func (w *world) day(n int) time.Time { return w.start.Add(time.Duration(n) * worldDay) }

func worldTime(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

func (v values) with(column, value string) values {
	changed := maps.Clone(v)
	if changed[column] = value; value == "" {
		delete(changed, column)
	}
	return changed
}

func newWorld(random *rand.Rand, start time.Time) *world {
	w := &world{start: start, history: map[string][]*fact{}}
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	within := func(limit time.Duration) time.Duration {
		return time.Duration(random.Int64N(int64(limit))).Truncate(time.Second)
	}
	lateness := func() time.Duration {
		if oneIn(5) {
			return within(30 * worldDay)
		}
		return time.Minute + within(3*time.Hour)
	}
	add := func(view string, at, appears time.Time, final values) *fact {
		f := &fact{at: at, appears: appears, copies: 1, final: final, shown: func(time.Time) values { return final }}
		if oneIn(8) {
			f.copies = 2
		}
		w.history[view] = append(w.history[view], f)
		return f
	}

	// The account is already 300 days old when firn is deployed.
	for day := -300; day < worldDays; day += 1 + random.IntN(6) {
		id, at := fmt.Sprint(18260702004593906+day), w.day(day).Add(within(worldDay))

		login := values{"EVENT_ID": id, "EVENT_TIMESTAMP": worldTime(at), "EVENT_TYPE": "LOGIN", "USER_NAME": fmt.Sprint("U", random.IntN(5))}
		switch {
		case oneIn(10):
			login = login.with("EVENT_TYPE", "")
		case oneIn(3) && at.After(w.day(600)):
			login["ERROR_CODE"] = "MFA_DENIED"
		case oneIn(3):
			login["ERROR_CODE"] = "390100"
		}
		if at.After(w.day(200)) {
			login["LOGIN_DETAILS"] = "details " + id
		}
		add("LOGIN_HISTORY", at, at.Add(lateness()), login)
		if oneIn(8) { // another row under the same key
			add("LOGIN_HISTORY", at, at.Add(lateness()), login.with("USER_NAME", []string{"TWIN", ""}[random.IntN(2)]))
		}

		end := at.Add(within(time.Minute))
		if oneIn(4) {
			end = at.Add(2 * worldDay)
		}
		query := values{"QUERY_ID": id, "START_TIME": worldTime(at), "END_TIME": worldTime(end), "USER_NAME": "ETL", "WAREHOUSE_NAME": "WH"}
		if f := add("QUERY_HISTORY", end, end.Add(lateness()), query); day >= 0 && oneIn(3) {
			f.shown = func(now time.Time) values {
				if now.Sub(end) > 200*worldDay { // the user and the warehouse were dropped
					return query.with("USER_NAME", "").with("WAREHOUSE_NAME", "")
				}
				return query
			}
		}
		access := values{"QUERY_ID": id, "QUERY_START_TIME": worldTime(at), "USER_NAME": "ETL"}
		if oneIn(6) { // SWAP writes two rows
			add("ACCESS_HISTORY", at, end.Add(lateness()), access.with("OBJECT_MODIFIED_BY_DDL", `{"objectName":"A"}`))
			access = access.with("OBJECT_MODIFIED_BY_DDL", `{"objectName":"B"}`)
		}
		add("ACCESS_HISTORY", at, end.Add(lateness()), access)

		hour := at.Truncate(time.Hour)
		for i := range 1 + random.IntN(3) { // rows of one key, which look alike until they settle
			usage := values{"START_TIME": worldTime(hour), "SERVICE_TYPE": "SNOWPIPE_STREAMING", "NAME": "PIPE", "CREDITS_USED": fmt.Sprintf("%d.123456789", 2+i%2)}
			f, settles := add("METERING_HISTORY", hour, hour.Add(lateness()), usage), hour.Add(lateness()+6*time.Hour)
			f.shown = func(now time.Time) values {
				switch age := now.Sub(hour); {
				case now.Before(settles):
					return usage.with("CREDITS_USED", "1.000000000")
				case age > 364*worldDay: // partly expired
					return usage.with("CREDITS_USED", "0.500000000").with("NAME", "")
				case age > 200*worldDay && day >= 0:
					return usage.with("NAME", "")
				}
				return usage
			}
		}

		if oneIn(6) {
			g := &grantFact{role: fmt.Sprint("R", random.IntN(3)), user: fmt.Sprint("U", random.IntN(5)), created: at}
			g.revoked, g.dropped = at.Add(within(900*worldDay)), at.Add(within(1500*worldDay))
			w.grants = append(w.grants, g)
		}
	}
	w.grants = append(w.grants, &grantFact{"ACCOUNTADMIN", "ROOT", w.day(-300), w.day(9999), w.day(9999)})
	return w
}

// columns lists a view's columns at a moment. One comes, goes and comes back in
// the middle of LOGIN_HISTORY, and another turns from a number into text.
func (w *world) columns(view string, now time.Time) []string {
	switch view {
	case "LOGIN_HISTORY":
		columns := []string{"EVENT_ID NUMBER", "EVENT_TIMESTAMP TIMESTAMP_LTZ", "EVENT_TYPE VARCHAR", "USER_NAME VARCHAR", "ERROR_CODE NUMBER"}
		if now.After(w.day(600)) {
			columns[4] = "ERROR_CODE VARCHAR"
		}
		if now.After(w.day(200)) && now.Before(w.day(400)) || now.After(w.day(480)) {
			columns = slices.Insert(columns, 2, "LOGIN_DETAILS VARCHAR")
		}
		return columns
	case "QUERY_HISTORY":
		return []string{"QUERY_ID VARCHAR", "START_TIME TIMESTAMP_LTZ", "END_TIME TIMESTAMP_LTZ", "USER_NAME VARCHAR", "WAREHOUSE_NAME VARCHAR"}
	case "ACCESS_HISTORY":
		return []string{"QUERY_ID VARCHAR", "QUERY_START_TIME TIMESTAMP_LTZ", "USER_NAME VARCHAR", "OBJECT_MODIFIED_BY_DDL VARIANT"}
	case "METERING_HISTORY":
		return []string{"START_TIME TIMESTAMP_LTZ", "SERVICE_TYPE VARCHAR", "ENTITY_ID NUMBER", "NAME VARCHAR", "CREDITS_USED NUMBER(38,9)"}
	default:
		return []string{"CREATED_ON TIMESTAMP_LTZ", "DELETED_ON TIMESTAMP_LTZ", "ROLE VARCHAR", "GRANTEE_NAME VARCHAR", "GRANTED_BY VARCHAR"}
	}
}

// shows returns a view's rows at a moment.
func (w *world) shows(view string, now time.Time) (rows []values) {
	for _, f := range w.history[view] {
		if !f.appears.After(now) && now.Sub(f.at) < 365*worldDay {
			rows = append(rows, slices.Repeat([]values{f.shown(now)}, f.copies)...)
		}
	}
	for i, g := range w.grants {
		flickers := g.role != "ACCOUNTADMIN" && (now.YearDay()+i)%23 == 0
		if view != "GRANTS_TO_USERS" || g.created.After(now) || now.After(g.dropped) || flickers {
			continue
		}
		row := values{"CREATED_ON": worldTime(g.created), "ROLE": g.role, "GRANTEE_NAME": g.user}
		if now.After(g.revoked) {
			row["DELETED_ON"] = worldTime(g.revoked)
		}
		rows = append(rows, row)
	}
	return rows
}

// sql makes a source table show what it should at a moment.
func (w *world) sql(view string, now time.Time) string {
	columns := w.columns(view, now)
	var casts, tuples []string
	for i, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		cast := fmt.Sprintf("column%d::%s", i+1, kind)
		if kind == "VARIANT" {
			cast = fmt.Sprintf("PARSE_JSON(column%d)", i+1)
		}
		casts = append(casts, cast+" AS "+name)
	}
	for _, row := range w.shows(view, now) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = "NULL"
			if value, ok := row[strings.Fields(column)[0]]; ok {
				cells[i] = "'" + value + "'"
			}
		}
		tuples = append(tuples, "("+strings.Join(cells, ",")+")")
	}
	table := "SNOWFLAKE.ACCOUNT_USAGE." + view
	return fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s); INSERT INTO %s SELECT %s FROM VALUES %s;",
		table, strings.Join(columns, ", "), table, strings.Join(casts, ", "), strings.Join(tuples, ","))
}

// archived returns every row that a history view ever held: an event once, and a
// bucket as often as the view had it.
func (w *world) archived(view string) (rows []values) {
	for _, f := range w.history[view] {
		rows = append(rows, f.final)
		if view == "METERING_HISTORY" && f.copies == 2 {
			rows = append(rows, f.final)
		}
	}
	return rows
}

// versions is the history that the snapshots of GRANTS_TO_USERS should add up to.
type versions []values

func (vs *versions) observe(rows []values, now time.Time) {
	same := func(a, b values, columns ...string) bool {
		return !slices.ContainsFunc(columns, func(column string) bool { return a[column] != b[column] })
	}
	rows = slices.Clone(rows)
	for _, version := range *vs {
		if version["_VALID_TO"] != "" {
			continue
		}
		i := slices.IndexFunc(rows, func(row values) bool { return same(row, version, "CREATED_ON", "ROLE", "GRANTEE_NAME") })
		switch {
		case i >= 0 && same(rows[i], version, "DELETED_ON"):
			rows = slices.Delete(rows, i, i+1)
			delete(version, "missed")
		case version["missed"] != "":
			version["_VALID_TO"] = version["missed"]
		case i >= 0:
			version["_VALID_TO"] = worldTime(now)
		default:
			version["missed"] = worldTime(now)
		}
	}
	for _, row := range rows {
		*vs = append(*vs, row.with("_VALID_FROM", worldTime(now)))
	}
}
