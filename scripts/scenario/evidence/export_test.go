package evidence_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAnyChangeToAnExportIsFound(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	folder := s.export(time.Time{}, time.Time{})
	s.Equal(s.faultsOf(folder), []string{})
	expectFault := func(what, name string) {
		t.Helper()
		if len(s.faultsOf(folder)) == 0 {
			t.Errorf("%s was %s, and the folder passes", name, what)
		}
	}
	for name := range readFolder(t, folder) {
		path := filepath.Join(folder, name)
		content, err := os.ReadFile(path)
		s.Must(err)
		for _, at := range []int{0, len(content) / 3, len(content) / 2, len(content) - 3} {
			altered := slices.Clone(content)
			altered[at] ^= 1
			s.Must(os.WriteFile(path, altered, 0o600))
			expectFault("altered", name)
		}
		s.Must(os.WriteFile(path, append(slices.Clone(content), '\n'), 0o600))
		expectFault("made longer", name)
		s.Must(os.Remove(path))
		expectFault("removed", name)
		s.Must(os.WriteFile(path, content, 0o600))

		for _, added := range []string{path + ".copy", filepath.Join(folder, "manifests/0000000003.json")} {
			s.Must(os.WriteFile(added, content, 0o600))
			expectFault("added", added)
			s.Must(os.Remove(added))
		}
	}
	s.Equal(s.faultsOf(folder), []string{})
}

func TestAnExportOfAPeriodKeepsTheStateThatHeldInIt(t *testing.T) {
	t.Parallel()
	s := withHistory(t)
	s.happen(0, 3)
	s.night(1)
	april := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	text := func(folder string) string {
		s.Equal(s.faultsOf(folder), []string{})
		return strings.Join(slices.Collect(maps.Values(readFolder(t, folder))), "\n")
	}
	since := text(s.export(april, time.Time{}))
	s.expectIn(since, true, "note 3", `"NAME":"A"`)
	s.expectIn(since, false, "note 1", "note 2")
	until := text(s.export(time.Time{}, april))
	s.expectIn(until, true, "note 1", "note 2")
	s.expectIn(until, false, "note 3")
}
