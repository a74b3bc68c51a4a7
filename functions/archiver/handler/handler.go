// Package handler turns the archiver's payloads into calls.
package handler

import (
	"context"
	"encoding/json"
	"errors"

	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/job"
)

// The archiver's own actions.
const (
	// ActionArchive archives now, whatever the schedule says.
	ActionArchive = "archive"
	// ActionVerify compares the archive with all that the source holds.
	ActionVerify = "verify"
)

// Request is the archiver's payload.
type Request struct {
	Action string `json:"action"`
	archive.Request
}

// Response has an outcome for each view that was worked on.
type Response struct {
	archive.Result
	FollowUp
}

// Function returns the archiver.
func Function() job.Function {
	return job.Function{Name: config.Archiver, Grants: grants, Handle: handle, Probes: probes, Trials: trials}
}

func handle(ctx context.Context, run *job.Run, action string, payload json.RawMessage) (any, error) {
	if action == job.ActionTick {
		creditsErr := job.WatchCredits(ctx, run) // first, since the archive can take the whole invocation
		erasureErr := archive.ResumeErasures(ctx, run)
		result, err := archive.Tick(ctx, run)
		return Response{result, follow(ctx, run, result.Views)}, errors.Join(err, creditsErr, erasureErr)
	}
	do := archive.Archive
	switch action {
	case ActionArchive:
	case ActionVerify:
		do = archive.Verify
	case ActionErase:
		return erase(ctx, run, payload)
	case ActionReceipt:
		return keepReceipt(ctx, run, payload)
	default:
		return nil, job.UnknownAction(action, ActionArchive, ActionVerify, ActionErase, ActionReceipt)
	}
	var request Request
	if err := job.Decode(payload, &request); err != nil {
		return nil, err
	}
	result, err := do(ctx, run, request.Request)
	if err != nil || action == ActionVerify && !request.Repair {
		return Response{Result: result}, err
	}
	return Response{result, follow(ctx, run, result.Views)}, nil
}
