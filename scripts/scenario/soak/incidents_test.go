//go:build soak

package soak_test

import (
	"slices"
	"strings"
	"time"

	"firn/shared/config"
)

// incident is a failure that lasts, until its cause ends or a person mends that.
// Only tampering needs a command of firn's.
type incident struct {
	name       string
	begin, end func()
	// alerts are the errors that people must hear of while it lasts, and also those that they may.
	alerts, also []string
	from, to     time.Time
}

// The parts of the world that can be down, besides a load's producer and the table ORDERS.
const (
	snowflakeDown = "Snowflake"
	s3Down        = "S3"
	snsDown       = "SNS"
	schedulerDown = "Scheduler"
)

func (s *soak) isDown(part string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down[part]
}

func (s *soak) setDown(part string, down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down[part] = down
}

func (s *soak) catalogueOfIncidents() []*incident {
	outage := func(part string, alerts ...string) *incident {
		return &incident{name: part + " is down", alerts: alerts, begin: func() { s.setDown(part, true) }, end: func() { s.setDown(part, false) }}
	}
	mistake := func(statement, remedy string, alerts ...string) *incident {
		return &incident{name: statement, alerts: alerts, begin: func() { s.Exec(statement) }, end: func() { s.Exec(remedy) }}
	}
	// The sandbox has no UNDROP, and to firn a table that is renamed is as good as dropped.
	dropped := func(table string, alerts ...string) *incident {
		return mistake("ALTER TABLE "+table+" RENAME TO "+table+"_DROPPED", "ALTER TABLE "+table+"_DROPPED RENAME TO "+table, alerts...)
	}
	const archiver, checker, loader = "archiver is failing", "checker is failing", "loader/web is failing"
	silent := []string{"Alarm archiver-overdue", "Alarm checker-overdue", "Alarm loader-overdue"}

	orders := dropped("FIRN.PUBLIC.ORDERS", "NULL_COUNT(ID) cannot be checked", "ROW_COUNT cannot be checked")
	return []*incident{
		outage(snowflakeDown, archiver, checker, loader),
		outage(s3Down, silent...).mayCause("is failing", "has gone quiet", "cannot read a file"),
		outage(schedulerDown, silent...),
		outage("web", "web has gone quiet"),
		mistake("ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = FALSE; ALTER WAREHOUSE FIRN_WH SUSPEND", "ALTER WAREHOUSE FIRN_WH SET AUTO_RESUME = TRUE", archiver, checker, loader),
		mistake("ALTER USER FIRN_CHECKER SET DISABLED = TRUE", "ALTER USER FIRN_CHECKER SET DISABLED = FALSE", checker),
		mistake("REVOKE DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER FROM ROLE FIRN_ARCHIVER", "GRANT DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER TO ROLE FIRN_ARCHIVER",
			"archive of LOGIN_HISTORY: skipped", "archive of GRANTS_TO_USERS: skipped", "archive of GRANTS_TO_ROLES: skipped"),
		mistake("REVOKE USAGE ON STAGE FIRN.LOADS.STAGE FROM ROLE FIRN_LOADER", "GRANT USAGE ON STAGE FIRN.LOADS.STAGE TO ROLE FIRN_LOADER", loader),
		s.tampering("DROP TABLE FIRN.ACCOUNT_USAGE.QUERY_HISTORY", "QUERY_HISTORY"),
		s.tampering("UPDATE FIRN.ACCOUNT_USAGE.LOGIN_HISTORY SET EVENT_ID = -EVENT_ID - 1 WHERE MOD(EVENT_ID, 2) = 0", "LOGIN_HISTORY"),
		dropped("FIRN.LOADS.FILES", loader),
		dropped("FIRN.QUALITY.RESULTS", checker),
		dropped("FIRN.LINEAGE.EDGES", "archiver/lineage is failing"),
		{
			name: orders.name, alerts: orders.alerts,
			begin: func() { s.setDown("ORDERS", true); orders.begin() },
			end:   func() { s.setDown("ORDERS", false); orders.end() },
		},
		{
			name: "a check fails while no alert can be sent", alerts: []string{"NULL_COUNT(ID) fails"},
			begin: func() {
				s.setDown(snsDown, true)
				s.at(s.Now().Add(4*time.Hour), func() { s.setDown(snsDown, false) })
				s.changeOrders("INSERT INTO ORDERS VALUES (NULL)", 1, 1)
			},
			end: func() { s.changeOrders("DELETE FROM ORDERS WHERE ID IS NULL", -1, -1) },
		},
	}
}

func (i *incident) mayCause(alerts ...string) *incident {
	i.also = alerts
	return i
}

// planIncidents gives every two days an incident, then time to heal, then an audit.
func (s *soak) planIncidents() {
	var waiting []*incident
	for slot := s.start.Add(config.Day); !slot.Add(config.Day).After(s.end); slot = slot.Add(2 * config.Day) {
		if len(waiting) == 0 {
			waiting = slices.DeleteFunc(s.catalogueOfIncidents(), func(i *incident) bool { return !strings.Contains(i.name, *soakOnly) })
		}
		n := s.random.IntN(len(waiting))
		i := waiting[n]
		waiting, s.incidents = slices.Delete(waiting, n, n+1), append(s.incidents, i)

		i.from = slot.Add(s.within(4 * time.Hour))
		i.to = i.from.Add(healing + s.within(14*time.Hour))
		s.at(i.from, func() { s.note("INCIDENT %s", i.name); i.begin() })
		s.at(i.to, func() { s.note("MENDED %s", i.name); i.end() })
		s.at(slot.Add(2*config.Day), s.audit)
	}
}

// incidentAt returns the incident that stands at a moment, or that ended no longer than some time before.
func (s *soak) incidentAt(moment time.Time, after time.Duration) *incident {
	for _, i := range s.incidents {
		if !moment.Before(i.from) && moment.Before(i.to.Add(after)) {
			return i
		}
	}
	return nil
}
