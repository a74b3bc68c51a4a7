package sandboxtest

import (
	"slices"

	"firn/infra/policy"
	"firn/scripts/sandbox/cloud"
	"firn/shared/config"
)

// checkCalls fails the test if a function, or Snowflake, has made a call that
// its deployed role would be refused.
func (a *Account) checkCalls() {
	policies := map[string][]policy.Statement{"snowflake": policy.StageReader(a.Env)}
	for _, function := range config.Functions() {
		policies[string(function)] = policy.Function(a.Env, function)
	}
	calls := a.Cloud.Calls()
	refused := map[cloud.Call]bool{}
	for _, call := range calls[a.checked:] {
		statements, bound := policies[call.Principal]
		if bound && !slices.ContainsFunc(statements, func(s policy.Statement) bool { return s.Allows(call.Action, call.Resource) }) {
			if kind := (cloud.Call{Principal: call.Principal, Action: call.Action}); !refused[kind] {
				refused[kind] = true
				a.T.Errorf("infra/policy does not allow the %s %s on %s", call.Principal, call.Action, call.Resource)
			}
		}
	}
	a.checked = len(calls)
}
