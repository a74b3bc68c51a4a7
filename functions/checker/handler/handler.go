// Package handler turns the checker's payloads into calls.
package handler

import (
	"context"
	"encoding/json"
	"errors"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/quality"
	"firn/shared/snowflake"
	"firn/shared/store"
)

// The actions that commands send.
const (
	ActionCheck   = "check"
	ActionSuggest = "suggest"
	ActionPlan    = "plan"
)

// Request is the checker's payload.
type Request struct {
	Action string `json:"action"`
	// Tables narrows a check. A name may be a pattern, and may lack its database or schema.
	Tables []config.TablePattern `json:"tables,omitempty"`
	// Table is the name or pattern to suggest rules for.
	Table config.TablePattern `json:"table,omitzero"`
}

// Function returns the checker.
func Function() job.Function {
	return job.Function{Name: config.Checker, Grants: grants, Probes: probes, Trials: trials, Handle: handle}
}

func grants(env *config.Env) []snowflake.Grant {
	return append(quality.Grants(env), lineage.ExplainerGrants(env)...)
}

// handle reads only the keys of the action that is asked for. A check that was
// given a "table" would otherwise check every table.
func handle(ctx context.Context, run *job.Run, action string, payload json.RawMessage) (any, error) {
	checker := quality.Checker{Explain: lineage.Explainer(run.Env)}
	switch action {
	case job.ActionTick:
		return nil, job.Unhandled(checker.Tick(ctx, run))
	case ActionCheck:
		return check(ctx, run, checker, payload)
	case ActionSuggest:
		return suggest(ctx, run, payload)
	case ActionPlan:
		if err := job.Decode(payload, &struct{}{}); err != nil {
			return nil, err
		}
		return quality.PlanDMFs(ctx, run)
	case ActionErase:
		return erase(ctx, run, payload)
	default:
		return nil, job.UnknownAction(action, ActionCheck, ActionSuggest, ActionPlan, ActionErase)
	}
}

func check(ctx context.Context, run *job.Run, checker quality.Checker, payload json.RawMessage) (Response, error) {
	var request struct{ Tables []config.TablePattern }
	if err := job.Decode(payload, &request); err != nil {
		return Response{}, err
	}
	results, err := checker.Check(ctx, run, request.Tables)
	_, busy := errors.AsType[*store.BusyError](err)
	if busy || err != nil && len(results) > 0 {
		return Response{Results: results, Error: err.Error(), Busy: busy}, nil
	}
	return Response{Results: results}, err
}

func suggest(ctx context.Context, run *job.Run, payload json.RawMessage) (Response, error) {
	var request struct{ Table config.TablePattern }
	if err := job.Decode(payload, &request); err != nil {
		return Response{}, err
	}
	if request.Table.Object == "" {
		return Response{}, errors.New(`suggest needs a "table"`)
	}
	rules, err := quality.Suggest(ctx, run, request.Table)
	return Response{YAML: rules}, err
}
