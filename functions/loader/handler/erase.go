package handler

import (
	"context"
	"errors"

	"firn/shared/job"
	"firn/shared/load"
)

// erase works on one load or, if the request names none, on what is left of those that have been removed.
func erase(ctx context.Context, run *job.Run, request Request) (response Response, _ error) {
	if request.Erase == nil {
		return response, errors.New(`the action "erase" needs "erase", with its "values"`)
	}
	search, err := request.Erase.Parse(run.Env)
	if err != nil {
		return response, err
	}
	if request.Load == "" {
		response.Found, err = load.EraseFormer(ctx, run, search)
		return response, err
	}
	named, err := run.Env.Load(request.Load)
	if err != nil {
		return response, err
	}
	response.Found, response.Result, err = load.Erase(ctx, run, named, search, request.After)
	return response, err
}
