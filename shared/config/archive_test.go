package config_test

import (
	"slices"
	"strings"
	"testing"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
)

func archiveOf(t *testing.T, text string) config.Archive {
	t.Helper()
	file, err := config.Parse("firn.yaml", []byte(text), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	return file.Envs[0].Archive
}

func TestArchiveViewsComeFromTheCatalogue(t *testing.T) {
	views := archiveOf(t, `
snowflake: {db: AUDIT}
archive:
  keep: 7y
  skip: [columns]
  also:
    - {name: query_history, exclude: QUERY_TEXT, keep: forever}
    - {name: ORG_CREDITS, from: ORGANIZATION_USAGE.METERING_DAILY_HISTORY, kind: bucket, time: USAGE_DATE}`).Views
	if len(views) != len(catalogue.Views()) || slices.ContainsFunc(views, func(v config.View) bool { return v.Name == "COLUMNS" }) {
		t.Errorf("%d views", len(views))
	}
	if v := views[1]; v.Time != "END_TIME" || len(v.Exclude) != 1 || v.Keep.Duration != 0 || v.Table.Display() != "AUDIT.ACCOUNT_USAGE.QUERY_HISTORY" {
		t.Errorf("%+v", v)
	}
	if v := views[len(views)-1]; v.From.Display() != "SNOWFLAKE.ORGANIZATION_USAGE.METERING_DAILY_HISTORY" || v.Keep.Duration != 2557*config.Day || v.Window.Duration != 3*config.Day {
		t.Errorf("%+v", v)
	}
	if views := archiveOf(t, "archive: {views: []}").Views; len(views) != 0 {
		t.Errorf("an empty list gave %d views", len(views))
	}
}

func TestArchiveMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"views: [LOGIN_HISTROY]":                          "did you mean LOGIN_HISTORY",
		"skip: [USER]":                                    "did you mean USERS",
		"views: [USERS, users]":                           "listed twice",
		"views: [{name: MINE, kind: event}]":              "time: is required",
		"views: [{name: USERS, time: CREATED_ON}]":        "read whole",
		"views: [{name: USERS, exclude: USER_ID}]":        "identifies a row",
		"views: [USERS, {name: ROLES, table: USERS}]":     "its own table",
		"views: [{name: SESSIONS, changing: CREATED_ON}]": "cannot change",
		"target: SNOWFLAKE.ACCOUNT_USAGE":                 "into itself",
		"source: ACCOUNT_USAGE":                           "DB.SCHEMA",
		"keep: 6m":                                        "m means minutes",
		"keep: 0":                                         "under a day",
		"parallel: 0":                                     "from 1 to 16",
		"adopted_zone: Chicago":                           "not a time zone",
	} {
		if _, err := config.Parse("firn.yaml", []byte("archive: {"+settings+"}"), catalogue.Views()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestNewViewsOfTheCatalogueRespectEarlierSettings(t *testing.T) {
	archive := archiveOf(t, `
archive:
  skip: [ACCESS_HISTORY]
  also:
    - {name: QUERY_HISTORY, exclude: QUERY_TEXT, keep: 90d}
    - {name: MY_SHARES, from: SHARES, table: SHARES, kind: state}`)
	for _, name := range []sqltext.Ident{"AGGREGATE_QUERY_HISTORY", "QUERY_ACCELERATION_ELIGIBLE"} {
		if view, _ := archive.View(name); !slices.Contains(view.Exclude, "QUERY_TEXT") || view.Keep.Duration != 90*config.Day {
			t.Errorf("%+v", view)
		}
	}
	for _, name := range []sqltext.Ident{"AGGREGATE_ACCESS_HISTORY", "SHARES"} {
		if _, archived := archive.View(name); archived {
			t.Errorf("%s is archived", name)
		}
	}
	if views := archiveOf(t, "archive: {source: MINE.COPIES}").Views; len(views) != 42 {
		t.Errorf("a source of one's own is expected to have %d views", len(views))
	}
}
