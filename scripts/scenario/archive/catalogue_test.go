package archive_test

import (
	"slices"
	"strings"
	"testing"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/sqltext"
)

// onlyThese is the default archive, with every other view skipped.
func onlyThese(names ...sqltext.Ident) string {
	skip := slices.DeleteFunc(catalogue.Views(), func(view config.View) bool { return slices.Contains(names, view.Name) })
	return "skip: [" + sqltext.List(skip, func(view config.View) string { return view.Name.Display() }) + "]"
}

func TestArchiveIsQuietAboutViewsThatTheAccountLacks(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [STAGES, SHARES, BACKUPS, JOIN_POLICIES]}")
	a.change("DROP TABLE SRC.STAGES; DROP TABLE SRC.SHARES; DROP TABLE SRC.BACKUPS; DROP TABLE SRC.JOIN_POLICIES")
	for _, o := range a.ask(handler.ActionArchive, archive.Request{}) {
		if o.Status != archive.Skipped || o.Incomplete() || o.SQL != nil {
			t.Errorf("%+v", o)
		}
	}
	a.Equal(a.Alerts(), []string(nil))
}

func TestArchiveWarnsOnceOfViewsThatNoViewerRoleCovers(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [BACKUPS, STREAMS]}")
	for _, view := range catalogue.Views() {
		if view.Role == "" {
			a.change("REVOKE SELECT ON TABLE SRC.%s FROM ROLE PUBLIC", view.Name)
		}
	}
	for range 2 {
		a.TickAfter(8*config.Day, config.Archiver)
	}
	a.Equal(len(a.Alerts()), 1)
	a.mentions(a.Alerts(), "BACKUPS, STREAMS", `GRANT IMPORTED PRIVILEGES ON DATABASE "SNOWFLAKE" TO ROLE "FIRN_ARCHIVER";`)
	for _, grant := range archive.Grants(a.Env) {
		if grant.Name.DB == config.SharedDatabase {
			t.Errorf("setup would grant %+v", grant)
		}
	}
}

func TestArchiveLosesNothingToAWrongEntry(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [LOCK_WAIT_HISTORY, PIPES]}")
	a.change(`ALTER TABLE SRC.LOCK_WAIT_HISTORY RENAME COLUMN REQUESTED_AT TO ASKED_AT; ALTER TABLE SRC.PIPES ADD COLUMN _BATCH NUMBER;
		INSERT INTO SRC.LOCK_WAIT_HISTORY (QUERY_ID, ASKED_AT) SELECT 'expires', %s`, a.ago(1))
	a.TickAfter(0, config.Archiver)
	a.change("DELETE FROM SRC.LOCK_WAIT_HISTORY")
	a.TickAfter(8*config.Day, config.Archiver)
	a.change("INSERT INTO SRC.LOCK_WAIT_HISTORY (QUERY_ID, ASKED_AT) SELECT 'stays', %s", a.ago(1))
	if outcomes := a.ask(handler.ActionArchive, archive.Request{}); slices.ContainsFunc(outcomes, archive.Outcome.Incomplete) {
		t.Errorf("%+v", outcomes)
	}
	a.Equal(len(a.Alerts()), 1)
	a.mentions(a.Alerts(), "no date or timestamp column REQUESTED_AT", "PIPES could not be archived as the catalogue describes it")

	a.Reconfigure("archive: {views: [{name: LOCK_WAIT_HISTORY, time: ASKED_AT}]}")
	a.archive()
	a.Expect("SELECT QUERY_ID FROM FIRN.ACCOUNT_USAGE.LOCK_WAIT_HISTORY ORDER BY 1", "expires", "stays")
}

func TestArchiveReportsANewViewOnce(t *testing.T) {
	t.Parallel()
	skip := onlyThese("PIPES", "STREAMS", "ROLES", "TAGS")
	a := newArchiving(t, "archive:\n  "+skip)
	a.change(`CREATE TABLE SRC.QUANTUM_HISTORY AS SELECT 1 AS ID, %s AS START_TIME; CREATE TABLE SRC.SNAPSHOTS (ID NUMBER)`, a.ago(1))
	a.archive()
	a.archive()
	a.Equal(len(a.Alerts()), 1)
	const line = "- {name: QUANTUM_HISTORY, kind: event, time: START_TIME}"
	if text := a.Alerts()[0]; !strings.Contains(text, line) || strings.Contains(text, "SNAPSHOTS") {
		t.Errorf("the alert is %q", text)
	}
	a.Reconfigure("archive:\n  " + skip + "\n  also:\n    " + line)
	a.archive()
	a.Expect("SELECT ID FROM FIRN.ACCOUNT_USAGE.QUANTUM_HISTORY", "1")
}

func TestDoctorAsksWhetherTheArchiverSeesOtherDatabases(t *testing.T) {
	t.Parallel()
	a := newArchiving(t, "archive: {views: [SCHEMATA]}")
	for _, step := range [][2]string{{"FIRN", job.LinkWarn}, {"SHOP", job.LinkOK}} {
		a.change("INSERT INTO SRC.SCHEMATA (CATALOG_NAME) VALUES ('%s')", step[0])
		var checkup job.Checkup
		a.Call(config.Archiver, job.CheckupRequest{Action: job.ActionDoctor}, &checkup)
		i := slices.IndexFunc(checkup.Findings, func(f job.Finding) bool { return f.Link == "objects outside firn's database" })
		if i < 0 || checkup.Findings[i].Status != step[1] {
			t.Errorf("with a schema of %s: %+v", step[0], checkup.Findings)
		}
	}
}
