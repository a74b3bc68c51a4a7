package demo

import (
	"bytes"
	"context"
	"errors"

	"firn/functions/loader/handler"
	"firn/shared/config"
)

func (d *demo) loadRetract(ctx context.Context) error {
	const wrong = "app/load-test.ndjson"
	const count = "SELECT COUNT(*) AS EVENTS, COUNT(IFF(USER_ID = 'robot', 1, NULL)) AS FROM_THE_TEST FROM APP_EVENTS"
	loadWrong := func() error {
		if err := d.drop(ctx, wrong, bytes.Repeat([]byte(`{"event":"Screen Viewed","userId":"robot"}`+"\n"), 500)); err != nil {
			return err
		}
		_, err := d.askLoader(ctx, handler.Request{Action: handler.ActionSweep, Load: "app"})
		return err
	}
	d.say("A load test's events reach the app's folder by mistake:")
	if err := loadWrong(); err != nil {
		return err
	}
	if err := d.show(ctx, count); err != nil {
		return err
	}
	response, err := d.askLoader(ctx, handler.Request{Action: handler.ActionRetract, Load: "app", Files: []string{wrong}, Apply: true})
	if err != nil {
		return err
	}
	d.say("`firn retract` takes that file's %d rows out. They stay out when it is dropped again:", response.Result.Removed)
	if err := loadWrong(); err != nil {
		return err
	}
	return d.show(ctx, count)
}

func (d *demo) askLoader(ctx context.Context, request handler.Request) (response handler.Response, err error) {
	err = d.Invoke(ctx, config.Loader, request, &response)
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return response, err
}
