package load

import (
	"testing"
	"time"

	"firn/shared/config"
)

func TestClockDue(t *testing.T) {
	t.Parallel()
	at := func(clock string) time.Time {
		moment, _ := time.Parse(time.DateTime, "2026-03-02 "+clock+":00") // "" gives the zero time
		return moment
	}
	for _, c := range []struct {
		name                           string
		every                          time.Duration
		woke, committed, waiting, want string
	}{
		{"the first file ever", 15 * time.Minute, "", "", "12:07", "12:07"},
		{"the wake-up is unused", 15 * time.Minute, "12:14", "12:14", "12:16", "12:16"},
		{"another load has used it", 15 * time.Minute, "12:15", "11:00", "12:16", "12:30"},
		{"the file missed its boundary's wake-up", 15 * time.Minute, "12:15", "12:00", "12:07", "12:15"},
		{"an unreadable file", 15 * time.Minute, "12:15", "12:15", "09:00", "12:30"},
		{"a longer period", time.Hour, "12:15", "11:00", "12:40", "13:00"},
		{"a clock from the future", 15 * time.Minute, "23:00", "11:00", "12:07", "12:15"},
		{"no period", 0, "12:07", "12:07", "12:07", "12:07"},
		{"no file", 15 * time.Minute, "12:00", "12:00", "", ""},
	} {
		load := &config.Load{Every: config.Duration{Duration: c.every}}
		got := Clock{Woke: at(c.woke)}.Due(load, &State{Committed: at(c.committed)}, at(c.waiting))
		if !got.Equal(at(c.want)) {
			t.Errorf("%s: due at %s, want %s", c.name, got, c.want)
		}
	}
}
