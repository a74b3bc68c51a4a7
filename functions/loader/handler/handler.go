// Package handler turns the loader's events into calls.
package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/table"
	"firn/shared/sqltext"
	"firn/shared/store"
)

// The actions that commands send.
const (
	ActionLoad     = "load"
	ActionSweep    = "sweep"
	ActionReplay   = "replay"
	ActionDiscard  = "discard"
	ActionRetype   = "retype"
	ActionRetract  = "retract"
	ActionReload   = "reload"
	ActionDescribe = "describe"
	ActionErase    = "erase"
)

// Request is a command's payload.
type Request struct {
	Action string `json:"action"`
	// Load names the load, for every action but retype.
	Load string `json:"load,omitempty"`
	// Objects are what to load.
	Objects []load.Object `json:"objects,omitempty"`
	// Files narrows a replay or a reload to some keys. A discard and a retraction must name their files.
	Files []string `json:"files,omitempty"`
	// Apply has a reload or a retraction make its change. After is the Resume of its last result, if that was unfinished.
	Apply bool       `json:"apply,omitempty"`
	After load.Place `json:"after,omitzero"`
	// Erase is what an erasure seeks. It takes After too.
	Erase *erasure.Request `json:"erase,omitempty"`

	// Table is what a retype changes. To describe, it is the exact name of one of a template's tables.
	Table  string `json:"table,omitempty"`
	Column string `json:"column,omitempty"`
	Type   string `json:"type,omitempty"`
	// Force and Unmasked are the flags of `firn retype`.
	Force    bool `json:"force,omitempty"`
	Unmasked bool `json:"unmasked,omitempty"`
}

// Response answers a Request. It carries its own error, because Lambda would
// send back a function's error in place of the part that was done.
type Response struct {
	Result    load.Result       `json:"result,omitzero"`
	Retyped   table.Retyped     `json:"retyped,omitzero"`
	Discarded int64             `json:"discarded,omitempty"`
	Described *load.Description `json:"described,omitempty"`
	Found     erasure.Findings  `json:"found,omitzero"`

	Error string `json:"error,omitempty"`
	// Busy means that another run holds the lease, so asking again soon may work.
	Busy bool `json:"busy,omitempty"`
}

// Function is the loader.
func Function() job.Function {
	return job.Function{Name: config.Loader, Grants: table.Grants, Handle: handle, Probes: probes, Trials: trials}
}

func handle(ctx context.Context, run *job.Run, action string, payload json.RawMessage) (any, error) {
	switch action {
	case "":
		return handleDrops(ctx, run, payload)
	case job.ActionTick:
		return tick(ctx, run)
	}
	request, err := decodeRequest(action, payload)
	if err != nil {
		return nil, err
	}
	response, err := serve(ctx, run, request)
	if err != nil {
		response.Error = err.Error()
		_, response.Busy = errors.AsType[*store.BusyError](err)
	}
	return response, nil
}

// decodeRequest also refuses a key of another action. A replay that named "objects" would otherwise replay every file.
func decodeRequest(action string, payload json.RawMessage) (Request, error) {
	var request Request
	actions := []string{
		ActionLoad, ActionSweep, ActionReplay, ActionDiscard, ActionRetype, ActionRetract, ActionReload, ActionDescribe, ActionErase,
	}
	if !slices.Contains(actions, action) {
		return request, job.UnknownAction(action, actions...)
	}
	if err := job.Decode(payload, &request); err != nil {
		return request, err
	}
	corrects := action == ActionRetract || action == ActionReload
	var stray string
	switch {
	case len(request.Objects) > 0 && action != ActionLoad:
		stray = `"objects"`
	case len(request.Files) > 0 && action != ActionReplay && action != ActionDiscard && !corrects:
		stray = `"files"`
	case request.Erase != nil && action != ActionErase:
		stray = `"erase"`
	case (request.Apply || request.After.File != "" && action != ActionErase) && !corrects:
		stray = `"apply" or "after"`
	case (request.Table != "" && action != ActionDescribe || request.Column+request.Type != "") && action != ActionRetype:
		stray = `"table", "column" or "type"`
	case (request.Force || request.Unmasked) && action != ActionRetype:
		stray = `"force" or "unmasked"`
	default:
		return request, nil
	}
	return request, fmt.Errorf("read the payload: the action %q takes no %s", action, stray)
}

func serve(ctx context.Context, run *job.Run, request Request) (response Response, err error) {
	if request.Action == ActionErase {
		return erase(ctx, run, request)
	}
	if request.Action == ActionRetype {
		response.Retyped, err = load.Retype(ctx, run, load.RetypeRequest{
			Table: request.Table, Column: request.Column, Type: request.Type, Force: request.Force, Unmasked: request.Unmasked,
		})
		return response, err
	}
	named, err := run.Env.Load(request.Load)
	if err != nil && request.Action == ActionDiscard {
		response.Discarded, err = load.DiscardFormer(ctx, run, request.Load, request.Files)
		return response, err
	}
	if err != nil {
		return response, err
	}
	correction := load.Correction{Files: request.Files, Apply: request.Apply, After: request.After}
	switch request.Action {
	case ActionLoad:
		response.Result, err = load.Now(ctx, run, named, request.Objects)
	case ActionSweep:
		response.Result, err = load.Sweep(ctx, run, named)
	case ActionReplay:
		response.Result, err = load.Replay(ctx, run, named, request.Files)
	case ActionDiscard:
		response.Discarded, err = load.Discard(ctx, run, named, request.Files)
	case ActionRetract:
		response.Result, err = load.Retract(ctx, run, named, correction)
	case ActionReload:
		response.Result, err = load.Reload(ctx, run, named, correction)
	case ActionDescribe:
		response.Described, err = load.Describe(ctx, run, named, sqltext.Ident(request.Table))
	}
	return response, err
}
