//go:build soak

package soak_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	loader "firn/functions/loader/handler"
	"firn/shared/config"
	"firn/shared/job"
)

// A person takes wrong files back and reloads the rest, while the loads go on and faults strike.

func (s *soak) planCorrections() {
	for i := range s.Env.Loads {
		to := &s.Env.Loads[i]
		for n, at := range s.moments(s.start.Add(time.Hour), 2*config.Day) {
			s.at(at, func() { s.sendWrongFile(to, n) })
			s.at(at.Add(s.within(12*time.Hour)), func() {
				s.correct(loader.Request{Action: loader.ActionReload, Load: to.Name, Apply: true}, func() {})
			})
		}
	}
}

// sendWrongFile follows it with a right one. With a key, the wrong record keeps the right one out until it is retracted.
func (s *soak) sendWrongFile(to *config.Load, n int) {
	if s.isDown(to.Name) {
		return
	}
	loaded := "SELECT MESSAGE_ID, AMOUNT FROM FIRN.PUBLIC." + strings.ToUpper(to.Name) + " WHERE MESSAGE_ID LIKE 'w%'"
	id := fmt.Sprint("w", n)
	send := func(name string, amount int) (file string) {
		file = fmt.Sprintf("%s%s/%d", to.Prefix, name, n)
		content := fmt.Sprintf(`{"messageId":%q,"amount":%d}`, id, amount)
		if to.Mode == config.Direct {
			content = s.Parquet(fmt.Sprintf("FROM (VALUES ('%s', %d)) t(messageId, amount)", id, amount))
		}
		s.send(to, file, content)
		if to.Mode == config.Stream {
			return "sqs:" + to.Name + "/" + file
		}
		return file
	}
	wrong, right := s.promise(loaded, never, id, -1), s.promise(loaded, never, id, 1)
	file := send("1-wrong", -1)
	rightFile := send("2-right", 1)
	if to.Mode != config.Stream {
		s.promise(ledgerFiles, never, file)
		s.promise(ledgerFiles, s.Now().Add(healing), rightFile)
	}
	s.at(s.Now().Add(job.Tick+s.within(3*time.Hour)), func() {
		s.correct(loader.Request{Action: loader.ActionRetract, Load: to.Name, Files: []string{file}, Apply: true}, func() {
			wrong.until = s.Now()
			right.by = s.Now().Add(healing)
			if s.Now().Before(s.end) {
				send("1-wrong", -1)
			}
		})
	})
}

func (s *soak) correct(request loader.Request, done func()) {
	succeeded := func(reply []byte) bool {
		var response loader.Response
		err := json.Unmarshal(reply, &response)
		return err == nil && response.Error == "" && !response.Result.Unfinished && response.Result.Pending == 0
	}
	s.insist(config.Loader, request, succeeded, func() {
		s.count(request.Action)
		done()
	})
}

// insist runs a command at each tick until it succeeds, but not during an incident.
func (s *soak) insist(function config.Function, request any, succeeded func(reply []byte) bool, done func()) {
	next := func(do func()) { s.at(s.Now().Add(job.Tick), do) }
	again := func() { s.insist(function, request, succeeded, done) }
	if s.incidentAt(s.Now(), 0) != nil {
		next(again)
		return
	}
	payload, err := json.Marshal(request)
	s.Must(err)
	s.launch(function, func(v *invocation) {
		reply, err := v.run(payload)
		s.note("COMMAND %s: %v %.500s", payload, err, reply)
		if err != nil || !succeeded(reply) {
			next(again)
			return
		}
		next(done)
	})
}
