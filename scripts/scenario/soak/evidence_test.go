//go:build soak

package soak_test

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	archiver "firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/evidence/chain"
)

const differs = " differs from its evidence"

// tampering changes an archive table. Its alert stands until a person runs `firn verify --repair`.
func (s *soak) tampering(statement, view string) *incident {
	return &incident{
		name: statement, alerts: []string{view + differs},
		begin: func() { s.Exec(statement) },
		end: func() {
			request := archiver.Request{Action: archiver.ActionVerify, Request: archive.Request{Repair: true}}
			s.insist(config.Archiver, request, isRepaired, func() { s.count("repair") })
		},
	}
}

func isRepaired(reply []byte) bool {
	var response archiver.Response
	if json.Unmarshal(reply, &response) != nil || len(response.Views) == 0 {
		return false
	}
	return !slices.ContainsFunc(response.Views, func(o archive.Outcome) bool { return o.Incomplete() || o.Status == archive.Differs })
}

// judgeEvidence wants no all-clear before a repair, an archive that equals both its source and its evidence, and a whole export.
func (s *soak) judgeEvidence() {
	for _, h := range s.news {
		if i := s.incidentAt(h.at, 0); i != nil && h.level == "RESOLVED" && mentions(h.title, differs) && mentions(h.title, i.alerts...) {
			s.T.Errorf("%s: people heard that %q was over, before any repair", timeText(h.at), h.title)
		}
	}
	var verified archiver.Response
	s.Call(config.Archiver, archiver.Request{Action: archiver.ActionVerify}, &verified)
	for _, outcome := range verified.Views {
		if outcome.Status != archive.Verified {
			s.T.Errorf("verify: %+v", outcome)
		}
	}

	folder, err := os.OpenRoot(s.T.TempDir())
	s.Must(err)
	defer folder.Close()
	export, err := chain.Open(s.Cloud.Config("person"), s.Env).Export(s.T.Context(), folder, time.Time{}, time.Time{}, func(int, int) {})
	s.Must(err)
	checked, err := chain.CheckExport(s.T.Context(), folder.FS())
	s.Must(err)
	if export.Rows == 0 || len(export.Unsealed) > 0 || len(checked.Faults) > 0 {
		s.T.Errorf("the export has %d rows, lacks some of %q, and has the faults %q", export.Rows, export.Unsealed, checked.Faults)
	}
}
