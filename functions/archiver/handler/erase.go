package handler

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"firn/shared/archive"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/store"
)

// The actions of an erasure.
const (
	// ActionErase searches the archive for some values.
	ActionErase = "erase"
	// ActionReceipt keeps an erasure's receipt so far. With "finish" it blanks the cells that were found.
	ActionReceipt = "receipt"
)

// EraseRequest is the payload of ActionErase.
type EraseRequest struct {
	Action string          `json:"action"`
	Erase  erasure.Request `json:"erase"`
	// Unfinished is that of the response before, if it had any.
	Unfinished map[string]time.Time `json:"unfinished,omitempty"`
}

// ReceiptRequest is the payload of ActionReceipt.
type ReceiptRequest struct {
	Action  string          `json:"action"`
	Receipt erasure.Receipt `json:"receipt"`
	Finish  bool            `json:"finish,omitempty"`
}

// EraseResponse answers both.
type EraseResponse struct {
	archive.Searched
	// Receipt is set once the erasure is finished.
	Receipt *erasure.Receipt `json:"receipt,omitempty"`
	// Busy means that another run holds a lease, so asking again soon may work.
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
	response.Searched, err = archive.Search(ctx, run, search, request.Unfinished)
	return response.unlessBusy(err)
}

func keepReceipt(ctx context.Context, run *job.Run, payload json.RawMessage) (response EraseResponse, err error) {
	var request ReceiptRequest
	if err := job.Decode(payload, &request); err != nil {
		return response, err
	}
	receipt := request.Receipt
	if receipt.ID == "" || receipt.Reason == "" || receipt.AskedBy == "" {
		return response, errors.New(`a receipt needs an "id", a "reason" and "asked_by"`)
	}
	if err := erasure.CheckHold(run.Env); err != nil {
		return response, err
	}
	if !request.Finish {
		return response.unlessBusy(archive.NoteErasure(ctx, run, receipt))
	}
	response.Receipt, err = archive.FinishErasure(ctx, run, receipt)
	response.Busy = response.Receipt == nil
	return response.unlessBusy(err)
}

func (r EraseResponse) unlessBusy(err error) (EraseResponse, error) {
	if _, busy := errors.AsType[*store.BusyError](err); busy {
		return EraseResponse{Busy: true}, nil
	}
	return r, err
}
