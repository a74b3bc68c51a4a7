package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"firn/functions/archiver/handler"
	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/sqltext"
)

// tampering changes logins that Snowflake has forgotten.
const tampering = `
	CREATE TEMPORARY TABLE TRACKS AS
	SELECT MIN(EVENT_ID) AS FIRST_ID, MAX(EVENT_ID) AS LAST_ID FROM ACCOUNT_USAGE.LOGIN_HISTORY WHERE USER_NAME = 'AGENCY_CONTRACTOR';
	UPDATE ACCOUNT_USAGE.LOGIN_HISTORY SET CLIENT_IP = '198.51.100.7' WHERE EVENT_ID = (SELECT FIRST_ID FROM TRACKS);
	INSERT INTO ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP, USER_NAME, CLIENT_IP, IS_SUCCESS)
	SELECT 1, EVENT_TIMESTAMP, 'FINANCE_ANALYST', CLIENT_IP, 'YES' FROM ACCOUNT_USAGE.LOGIN_HISTORY JOIN TRACKS ON EVENT_ID = LAST_ID;
	DELETE FROM ACCOUNT_USAGE.LOGIN_HISTORY WHERE EVENT_ID = (SELECT LAST_ID FROM TRACKS)`

func (d *demo) evidence(ctx context.Context) error {
	d.heading("The evidence")
	d.say("Each run also sealed its rows in S3, where Snowflake's administrators cannot reach them.")
	d.say("Now one of them edits, deletes and forges logins that Snowflake has forgotten. The next night brings this alert:")
	if err := d.exec(ctx, tampering); err != nil {
		return err
	}
	if err := d.liveUntil(ctx, d.present); err != nil {
		return err
	}
	heard := len(d.Cloud.Published())
	if err := d.Tick(ctx, config.Archiver); err != nil {
		return err
	}
	for _, message := range d.Cloud.Published()[heard:] {
		if strings.Contains(message.Subject, "evidence") {
			d.say("\n%s\n", strings.TrimSpace(message.Body))
		}
	}
	if err := d.repair(ctx); err != nil {
		return err
	}
	return d.export(ctx)
}

func (d *demo) repair(ctx context.Context) error {
	request := handler.Request{Action: handler.ActionVerify, Request: archive.Request{Views: []sqltext.Ident{"LOGIN_HISTORY"}, Repair: true}}
	var response handler.Response
	if err := d.Invoke(ctx, config.Archiver, request, &response); err != nil {
		return err
	}
	var rows [][]any
	for _, o := range response.Views {
		if o.Status != archive.Verified {
			return fmt.Errorf("repair of %s: %s: %s", o.View.Display(), o.Status, o.Reason)
		}
		for _, difference := range o.Tampered {
			rows = append(rows, []any{o.Table.Display(), difference.Days(), difference.Edited, difference.Deleted, difference.Forged})
		}
	}
	d.say("`firn verify` lists what differs, and with --repair restores it from the evidence:")
	d.table([]string{"TABLE", "DAY", "EDITED", "DELETED", "FORGED"}, rows)
	return nil
}

func (d *demo) export(ctx context.Context) error {
	path := filepath.Join(Folder, "export")
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	bucket := chain.Open(d.Cloud.Config("person"), d.Env)
	progress := func(done, total int) { d.progress.Show("files", done, total) }
	if _, err := bucket.Export(ctx, folder, time.Time{}, time.Time{}, progress); err != nil {
		return err
	}
	checked, err := chain.CheckExport(ctx, folder.FS())
	if err != nil {
		return err
	}
	d.say("`firn export` gives an auditor %s, with %d data files. `firn verify --export` checks it with no account, and finds %d faults.",
		path, checked.Files, len(checked.Faults))
	d.say("The chain's head: %s.", checked.Head)
	d.suggest("verify --export " + path)
	return nil
}
