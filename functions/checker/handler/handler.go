// Package handler turns the checker's payloads into calls.
package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/quality"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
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
	// Table is the one to suggest rules for.
	Table sqltext.Name `json:"table,omitzero"`
}

// Response answers a check or a request for suggestions. A plan is answered with a quality.Plan.
type Response struct {
	Results []quality.Result `json:"results,omitempty"`
	// Error says why a check ended early. The results that it had by then stand.
	Error string `json:"error,omitempty"`
	// Busy is set when the reason is another run, which will end.
	Busy bool `json:"busy,omitempty"`
	// YAML holds suggested rules.
	YAML string `json:"yaml,omitempty"`
}

// Function returns the checker.
func Function() job.Function {
	return job.Function{Name: config.Checker, Grants: grants, Probes: probes, Handle: handle}
}

func grants(env *config.Env) []snowflake.Grant {
	return append(quality.Grants(env), lineage.ExplainerGrants(env)...)
}

func handle(ctx context.Context, run *job.Run, action string, payload json.RawMessage) (any, error) {
	var request Request
	if err := json.Unmarshal(payload, &request); err != nil {
		return nil, fmt.Errorf("read the payload: %w", err)
	}
	checker := quality.Checker{Explain: lineage.Explainer(run.Env)}
	switch action {
	case job.ActionTick:
		return nil, job.Unhandled(checker.Tick(ctx, run))
	case ActionCheck:
		results, err := checker.Check(ctx, run, request.Tables)
		if _, busy := errors.AsType[*store.BusyError](err); busy || err != nil && len(results) > 0 {
			return Response{Results: results, Error: err.Error(), Busy: busy}, nil
		}
		return Response{Results: results}, err
	case ActionSuggest:
		if request.Table.Object == "" {
			return nil, errors.New(`suggest needs a "table"`)
		}
		rules, err := quality.Suggest(ctx, run, request.Table)
		return Response{YAML: rules}, err
	case ActionPlan:
		return quality.PlanDMFs(ctx, run)
	default:
		return nil, job.UnknownAction(action, ActionCheck, ActionSuggest, ActionPlan)
	}
}
