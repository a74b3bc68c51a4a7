package stack

import (
	"testing"
	"time"

	"firn/shared/config"
)

func TestLongestWait(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0 1 * * * UTC": 24 * time.Hour, "*/5 * * * MON-FRI UTC": 48 * time.Hour, "30 2 1 * * UTC": 31 * config.Day,
	} {
		var schedule config.Schedule
		if err := schedule.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		if got := longestWait(schedule); got < want || got > want+time.Hour {
			t.Errorf("%s: %s, want %s to an hour more", text, got, want)
		}
	}
}
