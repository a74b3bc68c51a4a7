package inbox

import (
	"testing"

	"firn/shared/config"
	"firn/shared/store"
)

func TestAttemptsNarrowDownTheFileThatKillsRuns(t *testing.T) {
	t.Parallel()
	in := Inbox{State: &store.Store{Bucket: t.Name()}, Load: &config.Load{Name: "web"}}
	var a Attempts
	expect := func(killer, other Verdict) {
		t.Helper()
		a.Review(in)
		if a.Verdict("killer") != killer || a.Verdict("other") != other {
			t.Fatalf("the deaths are %v, want the verdicts %d and %d", a.Deaths, killer, other)
		}
	}
	a.Begin([]ID{"killer", "other"})
	saved := a
	a.End(in)
	a = saved // the process lived, but could not save the record
	expect(Clear, Clear)

	for range 2 {
		a.Begin([]ID{"killer", "other"})
		expect(Suspect, Suspect)
	}
	a.Acquit("other")
	for _, want := range []Verdict{Risky, Fatal, Fatal} {
		a.Begin([]ID{"killer"})
		expect(want, Clear)
	}
}
