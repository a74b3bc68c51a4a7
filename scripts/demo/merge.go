package demo

import (
	"context"
	"path"

	"firn/events"
	"firn/functions/loader/handler"
)

const mergeConfig = `  - name: accounts
    write: merge
    key: id
    order_by: changed_at
    deleted_when: {field: op, is: D}
    header: [op, changed_at, id, name, plan]
`

func (d *demo) loadMerge(ctx context.Context) error {
	for _, file := range []string{"changes/20260302-093000456.csv", "changes/20260302-091500123.csv"} {
		content, err := events.Changes.ReadFile(file)
		if err != nil {
			return err
		}
		if err := d.drop(ctx, "accounts/"+path.Base(file), content); err != nil {
			return err
		}
		if _, err := d.askLoader(ctx, handler.Request{Action: handler.ActionSweep, Load: "accounts"}); err != nil {
			return err
		}
	}
	d.say("With `write: merge`, two updates and a delete come before the three inserts that they follow. Each key gets its newest row:")
	return d.show(ctx, "SELECT ID, NAME, PLAN, CHANGED_AT, _FILE FROM ACCOUNTS ORDER BY ID")
}
