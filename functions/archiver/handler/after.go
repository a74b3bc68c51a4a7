package handler

import (
	"context"
	"slices"

	"firn/shared/archive"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/snowflake"
)

// FollowUp is what came of the steps that follow the archive.
type FollowUp struct {
	// Problems tells of those that failed or did not finish.
	Problems []string `json:"problems,omitempty"`
	// Watch holds the alerts that watches raised.
	Watch []audit.Finding `json:"watch,omitempty"`
}

// After joins a follow-up to that of the invocation before, whose problems it has tried again.
func (s FollowUp) After(earlier FollowUp) FollowUp {
	s.Watch = append(slices.DeleteFunc(earlier.Watch, func(f audit.Finding) bool { return f.Failed }), s.Watch...)
	return s
}

// Notes tells a person of it, a line each.
func (s FollowUp) Notes() (notes []string) {
	for _, finding := range s.Watch {
		if !finding.Failed {
			notes = append(notes, finding.Title+"\n"+finding.Detail)
		}
	}
	return append(notes, s.Problems...)
}

func grants(env *config.Env) []snowflake.Grant {
	return slices.Concat(archive.Grants(env), lineage.Grants(env), job.MonitorGrants(env))
}

// follow does what builds on newly archived rows, while the warehouse is still
// awake. Each step is a task with its own lease and record, so none fails another.
func follow(ctx context.Context, run *job.Run, views []archive.Outcome) (followUp FollowUp) {
	awake := slices.ContainsFunc(views, func(o archive.Outcome) bool { return o.Status != archive.Failed && o.Status != archive.Skipped })
	if err := lineage.Derive(ctx, run, awake); err != nil {
		followUp.Problems = append(followUp.Problems, "lineage: "+err.Error())
	}
	var err error
	if followUp.Watch, err = audit.Watch(ctx, run, awake); err != nil {
		followUp.Problems = append(followUp.Problems, "watch: "+err.Error())
	}
	for _, finding := range followUp.Watch {
		if finding.Failed {
			followUp.Problems = append(followUp.Problems, finding.Title+": "+finding.Detail)
		}
	}
	return followUp
}
