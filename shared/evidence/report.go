package evidence

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Report is the state of the evidence after a run.
type Report struct {
	Head chain.Head `json:"head,omitzero"`
	// Differences holds, by table, what stands.
	Differences map[string][]chain.Difference `json:"differences,omitempty"`
	// Restored holds what a run that was no repair has had to undo before it could go on.
	Restored map[string][]chain.Difference `json:"restored,omitempty"`
	// Unproven names those of the tables whose differences include rows that firn wrote while sealing failed.
	Unproven []string `json:"unproven,omitempty"`
	// Uncompared names the tables that somebody else may have written to, and that are yet to be compared.
	Uncompared []string `json:"uncompared,omitempty"`
	// Unsealed names the tables that have rows which are not sealed yet.
	Unsealed []string `json:"unsealed,omitempty"`
	// Failure says why sealing has failed, unless the next tick may mend it.
	Failure string `json:"failure,omitempty"`
	// Damaged is set if that is because the evidence itself has been changed.
	Damaged bool `json:"damaged,omitempty"`
	// Unfinished is set if the time ran out.
	Unfinished bool `json:"unfinished,omitempty"`
	// Saved is set once the index has been stored.
	Saved bool `json:"-"`
}

func (s *Sealer) report(chainErr error) Report {
	r := Report{Head: s.index.Head, Differences: map[string][]chain.Difference{}, Restored: map[string][]chain.Difference{}}
	failures := []error{s.shared, chainErr}
	for _, name := range slices.SortedFunc(maps.Keys(s.guards), sqltext.Name.Compare) {
		g := s.guards[name]
		r.add(g)
		failures = append(failures, g.failure)
		r.Unfinished = r.Unfinished || g.wanted && g.stopped() == nil && g.due()
	}
	for _, g := range s.ledger {
		if g.restored != nil && !s.Repair {
			r.Restored[g.name.Display()] = g.restored
		}
	}
	for _, failure := range failures {
		if failure != nil && r.Failure == "" && (!passing(failure) || s.index.Failures >= patience || s.ReadOnly) {
			r.Failure = failure.Error()
			_, r.Damaged = errors.AsType[*chain.BrokenError](failure)
		}
	}
	// A chain that could not be read left the run's batches unsealed, so the next tick goes on.
	r.Unfinished = r.Unfinished || passing(s.chainFault) && r.Failure == ""
	return r
}

func (r *Report) add(g *Guard) {
	name := g.name.Display()
	if !g.active() {
		if g.wanted || g.sealer.ReadOnly && g.table.columns != nil {
			r.Unsealed = append(r.Unsealed, name)
		}
		return
	}
	if len(g.sealed.Differences) > 0 {
		r.Differences[name] = g.sealed.Differences
	}
	if !g.Unproven().IsZero() {
		r.Unproven = append(r.Unproven, name)
	}
	if g.watch.Doubted {
		r.Uncompared = append(r.Uncompared, name)
	}
	if len(g.sealed.Backlog)+len(g.sealed.Unsealed) > 0 {
		r.Unsealed = append(r.Unsealed, name)
	}
}

const (
	failurePrefix    = "evidence/"
	differencePrefix = "tampered/"
)

// Problems returns the alerts that should stand, by key.
func (r Report) Problems(env *config.Env) map[string]alert.Alert {
	problems := map[string]alert.Alert{}
	for table, differences := range r.Differences {
		detail := describeChanges(differences)
		if slices.Contains(r.Unproven, table) {
			detail += " The counts include rows that firn archived while sealing failed, which it can no longer vouch for."
		}
		problems[differencePrefix+table] = alert.Alert{
			Severity: alert.Error, Title: table + " differs from its evidence", Detail: detail,
			Action: fmt.Sprintf("Find who wrote to it in QUERY_HISTORY. Then run `firn verify --repair --env %s`.", env.Name),
		}
	}
	if r.Failure != "" {
		detail := r.Failure + ". Archiving goes on, and the rows are sealed once this is mended."
		if r.Uncompared != nil {
			detail += " Somebody else may have written to " + strings.Join(r.Uncompared, ", ") + ", which firn could not compare."
		}
		action := fmt.Sprintf("Run `firn setup --env %s --apply` and `%s`, then `firn doctor`.", env.Name, job.Redeploy(env))
		if r.Damaged {
			action = RestoreVersion
		}
		problems[failurePrefix+"seal"] = alert.Alert{Severity: alert.Error, Title: "sealing the archive is failing", Detail: detail, Action: action}
	}
	return problems
}

// RestoreVersion is what to do about damaged evidence.
const RestoreVersion = "Bring back the object's earlier version in the evidence bucket."

func describeChanges(differences []chain.Difference) string {
	return "Somebody else has changed it. " + sqltext.List(differences, func(d chain.Difference) string { return "[" + d.String() + "]" }) + "."
}

// Raise makes a record's problems of the evidence those of a report. A difference that has changed is told again.
func Raise[S any](record *job.Record[S], env *config.Env, r Report) {
	problems := r.Problems(env)
	for key, standing := range record.Problems {
		isDifference := strings.HasPrefix(key, differencePrefix)
		switch now, stands := problems[key]; {
		case !stands && (isDifference || strings.HasPrefix(key, failurePrefix)):
			record.Resolve(key)
		case isDifference && now.Detail != standing.Detail:
			record.Repeat(key)
		}
	}
	for key, problem := range problems {
		record.Raise(key, problem)
	}
	for table, differences := range r.Restored {
		record.Notify("restored/"+table, alert.Alert{
			Severity: alert.Error, Title: table + " differed from its evidence, and has been restored",
			Detail: describeChanges(differences), Action: "Find who wrote to it in QUERY_HISTORY.",
		})
	}
}

// Raised reports whether each of a report's problems stands in a record.
func Raised[S any](record *job.Record[S], env *config.Env, r Report) bool {
	for key := range r.Problems(env) {
		if problem := record.Problems[key]; problem == nil || !problem.Standing() {
			return false
		}
	}
	return true
}

// Grants lists what the archiver's role needs to seal.
func Grants(env *config.Env) []snowflake.Grant {
	if !env.Seals() {
		return nil
	}
	return []snowflake.Grant{
		{Privilege: "USAGE", On: "STAGE", Name: env.UnloadStage()},
		{Privilege: "USAGE", On: "STAGE", Name: env.EvidenceStage()},
	}
}
