package handler

import (
	"context"
	"encoding/json"
	"errors"

	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/quality"
	"firn/shared/store"
)

// ActionErase searches the groups of the checks' results for some values.
const ActionErase = "erase"

// EraseRequest is its payload.
type EraseRequest struct {
	Action string          `json:"action"`
	Erase  erasure.Request `json:"erase"`
}

// EraseResponse answers it.
type EraseResponse struct {
	erasure.Findings
	// Busy means that another run holds the lease, so asking again soon may work.
	Busy bool `json:"busy,omitempty"`
}

func erase(ctx context.Context, run *job.Run, payload json.RawMessage) (response EraseResponse, _ error) {
	var request EraseRequest
	if err := job.Decode(payload, &request); err != nil {
		return response, err
	}
	search, err := request.Erase.Parse(run.Env)
	if err != nil {
		return response, err
	}
	response.Findings, err = quality.Erase(ctx, run, search)
	if _, response.Busy = errors.AsType[*store.BusyError](err); response.Busy {
		return response, nil
	}
	return response, err
}
