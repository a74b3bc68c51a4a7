//go:build soak

package soak_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/store"
)

// audit holds every table to its promises: no row lost, none twice, and none that should not be there.
func (s *soak) audit() {
	now := s.Now()
	for query, promises := range s.promises {
		held := map[string]int{}
		for _, cells := range s.Rows(query) {
			held[strings.Join(cells, " ")]++
		}
		var wrong []string
		for _, p := range promises {
			switch copies := held[p.row]; {
			case copies == 0 && !p.by.After(now):
				wrong = append(wrong, "lost: "+p.row)
			case copies > 1:
				wrong = append(wrong, "doubled: "+p.row)
			case copies == 1 && !p.until.IsZero() && !p.until.After(now):
				wrong = append(wrong, "outdated: "+p.row)
			}
			delete(held, p.row)
		}
		for row := range held {
			wrong = append(wrong, "never promised: "+row)
		}
		if len(wrong) > 0 {
			s.T.Errorf("%s: %s has %d wrong rows: %q", timeText(now), query, len(wrong), wrong[:min(len(wrong), 10)])
		}
	}
}

// headline is the first line of an alert or an alarm.
type headline struct {
	at           time.Time
	level, title string
}

func (s *soak) hear(level, title string) {
	s.note("HEARD %s: %s", level, title)
	s.news = append(s.news, headline{s.Now(), level, title})
}

// stands reports whether the last that people heard of something was bad.
func (s *soak) stands(title string) bool {
	for _, h := range slices.Backward(s.news) {
		if h.title == title {
			return h.level != "RESOLVED"
		}
	}
	return false
}

// reading names the largest value of a metric in one period of the alarms.
type reading struct {
	function config.Function
	metric   string
	period   time.Time
}

const alarmPeriod = 2 * job.Tick

func (s *soak) measure(function config.Function, document string) {
	var metrics map[string]any
	_ = json.Unmarshal([]byte(document), &metrics) // CloudWatch too would take no figure from a bad one
	s.mu.Lock()
	defer s.mu.Unlock()
	for metric, value := range metrics {
		if number, ok := value.(float64); ok {
			key := reading{function, metric, s.Now().Truncate(alarmPeriod)}
			s.readings[key] = max(s.readings[key], number)
		}
	}
}

// listen notes the alerts that were sent, and plays the stack's alarm "overdue", which speaks for a function that cannot.
func (s *soak) listen() {
	messages := s.Cloud.Published()
	for _, message := range messages[s.published:] {
		for line := range strings.Lines(message.Body) {
			if level, title, _ := strings.Cut(strings.TrimSpace(line), ": "); slices.Contains([]string{"ERROR", "WARN", "RESOLVED"}, level) {
				s.hear(level, title)
			}
		}
	}
	s.published = len(messages)

	current := s.Now().Truncate(alarmPeriod)
	for _, function := range config.Functions() {
		breaching := current.Sub(s.start) >= 3*alarmPeriod
		s.mu.Lock()
		for n := range time.Duration(3) {
			late, reported := s.readings[reading{function, job.MetricOverdue, current.Add(-(n + 1) * alarmPeriod)}]
			breaching = breaching && (!reported || late > job.Grace.Seconds())
		}
		s.mu.Unlock()
		if title := fmt.Sprintf("Alarm %s-overdue", function); breaching != s.stands(title) {
			s.hear(map[bool]string{true: "ERROR", false: "RESOLVED"}[breaching], title)
		}
	}
}

func mentions(title string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(title, part) })
}

// judgeAlerts wants every incident told while it lasts, and told to be over; and no error for what merely passed.
func (s *soak) judgeAlerts() {
	for _, i := range s.incidents {
		for _, want := range i.alerts {
			if !slices.ContainsFunc(s.news, func(h headline) bool {
				return h.level == "ERROR" && mentions(h.title, want) && s.incidentAt(h.at, 0) == i
			}) {
				s.T.Errorf("%s: %s: nobody heard %q", timeText(i.from), i.name, want)
			}
		}
	}
	for n, h := range s.news {
		if h.level != "ERROR" {
			continue
		}
		if over, explained := s.explain(h); !explained {
			s.T.Errorf("%s: nothing lasting explains the alert %q", timeText(h.at), h.title)
		} else if !slices.ContainsFunc(s.news[n:], func(later headline) bool {
			return later.level == "RESOLVED" && later.title == h.title && later.at.Before(over)
		}) {
			s.T.Errorf("%s: nobody heard in time that %q was over", timeText(h.at), h.title)
		}
	}
	told := fmt.Sprint(s.Cloud.Published())
	for _, analyst := range s.analysts {
		if !strings.Contains(told, analyst) {
			s.T.Errorf("the watch never told of the grant to %s", analyst)
		}
	}
}

// explain finds the cause of an error that people heard of, and says by when it must be over.
func (s *soak) explain(h headline) (over time.Time, explained bool) {
	i := s.incidentAt(h.at, healing)
	if i != nil && mentions(h.title, slices.Concat(i.alerts, i.also)...) {
		return i.to.Add(healing), true
	}
	for _, function := range config.Functions() {
		name := string(function)
		failing := i != nil && slices.ContainsFunc(i.alerts, func(alert string) bool { return strings.HasPrefix(alert, name) })
		switch {
		case failing && mentions(h.title, name+"/", "Alarm "+name):
			return i.to.Add(healing), true
		case failing && function == config.Loader && mentions(h.title, "cannot read a file"):
			return i.to.Add(healing), true // a file that has waited long is alerted at its first mishap
		case mentions(h.title, "Alarm "+name) && s.struck(function, h.at, time.Hour) > 1:
			return h.at.Add(time.Hour), true // two killed runs in a row hold the lease for 40 minutes
		}
	}
	return over, false
}

// judgeChecks wants each rule measured once in every hour that no incident touched, and rightly.
func (s *soak) judgeChecks() {
	type slot struct {
		metric string
		hour   time.Time
	}
	measured := map[slot]int{}
	for _, row := range s.Rows("SELECT METRIC, MEASURED_AT, VALUE, STATUS FROM FIRN.QUALITY.RESULTS") {
		metric, value, status := row[0], row[2], row[3]
		at, err := time.Parse(time.RFC3339, row[1])
		s.Must(err)
		if status == "error" && (s.incidentAt(at, time.Hour) != nil || s.struck(config.Checker, at, job.Timeout) > 0) {
			continue
		}
		measured[slot{metric, at.Truncate(time.Hour)}]++
		if !s.ordersHeld(metric, value, at) || metric == "NULL_COUNT" && (status == "pass") != (value == "0") {
			s.T.Errorf("the table does not bear out the result %q", row)
		}
	}
	for hour := s.start; hour.Before(s.end); hour = hour.Add(time.Hour) {
		for metric := range s.orders[0].values {
			if n := measured[slot{metric, hour}]; n != 1 && s.incidentAt(hour.Add(time.Hour), 4*time.Hour) == nil {
				s.T.Errorf("%s: %s was measured %d times in that hour", timeText(hour), metric, n)
			}
		}
	}
	s.Expect("SELECT SERIES_ID, MEASURED_AT FROM FIRN.QUALITY.SERIES GROUP BY 1, 2 HAVING COUNT(*) > 1")
}

// ordersHeld reports whether a metric had a value at any time during a run at that moment.
func (s *soak) ordersHeld(metric, value string, at time.Time) bool {
	for n, state := range s.orders {
		superseded := n+1 < len(s.orders) && s.orders[n+1].from.Before(at.Add(-job.Timeout))
		if !superseded && !state.from.After(at.Add(job.Timeout)) && strconv.Itoa(state.values[metric]) == value {
			return true
		}
	}
	return false
}

// judgeRest wants a quiet day to leave nothing waiting and nothing failing.
func (s *soak) judgeRest() {
	s.audit()
	for _, load := range s.Env.Loads {
		s.Equal(s.Keys(s.State(), "loads/"+load.Name+"/pending/"), []string(nil))
	}
	state := store.New(s.Cloud.Config("producer"), s.Env.StateBucket())
	for _, key := range s.Keys(s.State(), job.RecordPrefix) {
		var record job.Record[json.RawMessage]
		_, err := state.Read(s.T.Context(), key, &record)
		if s.Must(err); record.Failures > 0 || len(record.Problems) > 0 {
			s.T.Errorf("%s is left with %d failures and the problems %q", record.Task, record.Failures, slices.Collect(maps.Keys(record.Problems)))
		}
	}
}

func (s *soak) summarise() {
	rows := 0
	for _, promises := range s.promises {
		rows += len(promises)
	}
	s.T.Logf("%d days, %d incidents, %d rows promised, %d statements, %d AWS calls, %d messages sent",
		*soakDays, len(s.incidents), rows, len(s.Snowflake.Statements()), len(s.Cloud.Calls()), s.published)
	for _, fault := range []string{
		string(refused), string(killed), string(stalled), string(straggler), string(replyLost),
		"tick repeated", "notification lost", "batch redelivered", "file sent again", "retract", "reload",
	} {
		s.T.Logf("%5d × %s", s.staged[fault], fault)
		if s.staged[fault] == 0 && *soakDays >= 30 {
			s.T.Errorf("never staged: %s", fault)
		}
	}
}
