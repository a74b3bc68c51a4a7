//go:build soak

package soak_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"firn/shared/config"
)

// What happens in the soak's Snowflake account, and what firn must therefore come to hold. None of it shares code with firn.

// healing is how long anything may take to arrive once nothing lasting is wrong: two runs of the archiver or the
// sweep, and the retries of one.
const healing = 14 * time.Hour

// promise is a row that a query must give, once, from a time on. Before then it may.
type promise struct {
	row string
	by  time.Time
	// until, if set, is when the row must be gone again.
	until time.Time
}

var never = time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)

func (s *soak) promise(query string, by time.Time, cells ...any) *promise {
	p := &promise{row: strings.TrimSpace(fmt.Sprintln(cells...)), by: by}
	s.promises[query] = append(s.promises[query], p)
	return p
}

func (s *soak) reconciled() time.Time { return s.end.AddDate(0, 0, 30) }

// source changes ACCOUNT_USAGE, which the statement calls SRC, at a moment.
func (s *soak) source(moment time.Time, statement string, args ...any) {
	s.at(moment, func() {
		s.Exec(fmt.Sprintf(strings.ReplaceAll(statement, "SRC.", "SNOWFLAKE.ACCOUNT_USAGE."), args...))
	})
}

// lateness returns when a row shows in its view, and by when it must be archived.
func (s *soak) lateness(at time.Time) (appears, by time.Time) {
	if appears = at.Add(s.within(10 * config.Day)); s.oneIn(8) && appears.Before(s.end) {
		return appears, s.reconciled()
	}
	appears = at.Add(s.within(45 * time.Minute))
	return appears, slices.MaxFunc([]time.Time{appears, s.start}, time.Time.Compare).Add(healing)
}

func (s *soak) planUsage() {
	s.planLogins()
	s.planQueries()
	s.planCredits()
	s.planGrants()
}

// planLogins begins with rows that the source forgets during the soak.
func (s *soak) planLogins() {
	const archived = "SELECT EVENT_ID, EVENT_TIMESTAMP, USER_NAME FROM FIRN.ACCOUNT_USAGE.LOGIN_HISTORY"
	for id, at := range slices.Concat(s.moments(s.start.AddDate(0, 0, -364), 4*config.Day), s.moments(s.start, 2*time.Hour)) {
		appears, by := s.lateness(at)
		user := fmt.Sprint("U", s.random.IntN(5))
		if at.Before(s.start) {
			appears = s.start
		}
		for range 1 + s.random.IntN(8)/7 { // a view can repeat a row
			s.source(appears, "INSERT INTO SRC.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, EVENT_TYPE, USER_NAME) VALUES (%d, '%s', 'LOGIN', '%s')", id, timeText(at), user)
		}
		s.source(at.Add(365*config.Day), "DELETE FROM SRC.LOGIN_HISTORY WHERE EVENT_ID = %d", id)
		s.promise(archived, by, id, timeText(at), user)
	}
}

// planQueries has each query fill a table of its own, which gives lineage an edge to find.
func (s *soak) planQueries() {
	for n, at := range s.moments(s.start, 5*time.Hour) {
		appears, by := s.lateness(at)
		id, when := fmt.Sprint("Q", n), timeText(at)
		const read = `[{"objectDomain":"Table","objectName":"D.S.SOURCE","columns":[{"columnName":"C"}]}]`
		const sources = `[{"objectDomain":"Table","objectName":"D.S.SOURCE","columnName":"C"}]`
		written := fmt.Sprintf(`[{"objectDomain":"Table","objectName":"D.S.T%d",
			"columns":[{"columnName":"C","directSources":%s,"baseSources":%s}]}]`, n, sources, sources)
		s.source(appears, "INSERT INTO SRC.QUERY_HISTORY (QUERY_ID, START_TIME, END_TIME) VALUES ('%s', '%s', '%s')", id, when, when)
		s.source(appears, `
			INSERT INTO SRC.ACCESS_HISTORY
			  (QUERY_ID, QUERY_START_TIME, USER_NAME, DIRECT_OBJECTS_ACCESSED, BASE_OBJECTS_ACCESSED, OBJECTS_MODIFIED)
			SELECT '%s', '%s'::TIMESTAMP_LTZ, 'ETL', PARSE_JSON('%s'), PARSE_JSON('%s'), PARSE_JSON('%s')`, id, when, read, read, written)
		s.promise("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.QUERY_HISTORY", by, id)
		s.promise("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.ACCESS_HISTORY", by, id)
		s.promise("SELECT SOURCE_NAME, TARGET_NAME, QUERY_ID FROM FIRN.LINEAGE.EDGES WHERE TARGET_COLUMN = 'C'", by, "D.S.SOURCE", fmt.Sprint("D.S.T", n), id)
	}
}

// planCredits has each figure settle some hours after it first shows.
func (s *soak) planCredits() {
	const archived = "SELECT ENTITY_ID, CREDITS_USED FROM FIRN.ACCOUNT_USAGE.METERING_HISTORY"
	for id, at := range s.moments(s.start, 4*time.Hour) {
		settles, credits := at.Add(time.Hour+s.within(9*time.Hour)), fmt.Sprintf("2.%09d", s.random.IntN(1e9))
		s.source(at, "INSERT INTO SRC.METERING_HISTORY (START_TIME, SERVICE_TYPE, ENTITY_ID, CREDITS_USED) VALUES ('%s', 'WAREHOUSE_METERING', %d, 1)",
			timeText(at.Truncate(time.Hour)), id)
		s.source(settles, "UPDATE SRC.METERING_HISTORY SET CREDITS_USED = %s WHERE ENTITY_ID = %d", credits, id)
		s.promise(archived, never, id, "1.000000000").until = settles.Add(healing)
		s.promise(archived, settles.Add(healing), id, credits)
	}
}

// planGrants has each grant stand for longer than any outage, so that the archive must have both of its versions.
func (s *soak) planGrants() {
	const archived = "SELECT GRANTEE_NAME, IFF(DELETED_ON IS NULL, 'granted', 'revoked'), IFF(_VALID_TO IS NULL, 'current', 'past') FROM FIRN.ACCOUNT_USAGE.GRANTS_TO_USERS"
	for n, at := range s.moments(s.start, 12*time.Hour) {
		user, revoked := fmt.Sprintf("USER_%04d", n), at.Add(3*config.Day+s.within(20*config.Day))
		if at.After(s.start.Add(healing)) { // what the first run finds is no news
			s.analysts = append(s.analysts, user)
		}
		s.source(at, "INSERT INTO SRC.GRANTS_TO_USERS (CREATED_ON, ROLE, GRANTEE_NAME) VALUES ('%s', 'ANALYST', '%s')", timeText(at), user)
		granted := s.promise(archived, at.Add(healing), user, "granted current")
		if revoked.Before(s.end) {
			s.source(revoked, "UPDATE SRC.GRANTS_TO_USERS SET DELETED_ON = '%s' WHERE GRANTEE_NAME = '%s'", timeText(revoked), user)
			s.at(revoked, func() { granted.by, granted.until = never, revoked.Add(healing) })
			s.promise(archived, revoked.Add(healing), user, "granted past")
			s.promise(archived, revoked.Add(healing), user, "revoked current")
		}
	}
}

// ordersState is what the checked table holds from a moment on, by metric.
type ordersState struct {
	from   time.Time
	values map[string]int
}

func (s *soak) changeOrders(statement string, rows, nulls int) {
	s.Exec(statement)
	if n := len(s.orders); n > 0 {
		rows, nulls = rows+s.orders[n-1].values["ROW_COUNT"], nulls+s.orders[n-1].values["NULL_COUNT"]
	}
	s.orders = append(s.orders, ordersState{s.Now(), map[string]int{"ROW_COUNT": rows, "NULL_COUNT": nulls}})
}

func (s *soak) planOrders() {
	s.changeOrders("CREATE TABLE ORDERS (ID NUMBER)", 0, 0)
	for id, at := range s.moments(s.start, 2*time.Hour) {
		s.at(at, func() {
			if !s.isDown("ORDERS") {
				s.changeOrders(fmt.Sprintf("INSERT INTO ORDERS VALUES (%d)", id), 1, 0)
			}
		})
	}
}
