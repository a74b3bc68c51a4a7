package report

import (
	"cmp"
	"context"
	"fmt"

	"firn/scripts/health"
	"firn/shared/alert"
	"firn/shared/config"
)

// jobs says whether the functions run, from the records that `firn status` reads.
type jobs struct {
	Part
	Jobs []judgedJob
}

type judgedJob struct {
	health.Job
	Verdict State
}

// read is given the verdict on the checks. What another part tells, a failing check or a quarantined
// record, is not told again: the job that found it is doing its work.
func (p *jobs) read(ctx context.Context, s Source, checks State) error {
	status, err := s.Status(ctx)
	if err != nil || len(status.Jobs) == 0 {
		return err
	}
	var idle []string
	running := 0
	for _, j := range status.Jobs {
		verdict, told := OK, len(p.Findings)
		row := anchor("job", j.Name)
		switch j.State {
		case health.Idle:
			verdict = Unknown
			idle = append(idle, j.Name)
		case health.OK, health.Running, health.Attention:
			j.State = "on schedule"
			running++
		case health.Paused:
			p.found(Attention, row, "%s has been paused since %s. %s", j.Name, minute(j.Pause.Since), j.Pause.Reason)
		case health.NeverRan:
			p.found(Attention, row, "%s has never run", j.Name)
		default:
			p.found(Attention, row, "%s is %s: %s", j.Name, j.State, cmp.Or(j.Error, "its last run began at "+minute(j.LastRun)))
		}
		if j.Name != string(config.Checker) || checks != Attention {
			p.tellAlerts(j, row)
		}
		for _, finding := range p.Findings[told:] {
			verdict = max(verdict, finding.State)
		}
		p.Jobs = append(p.Jobs, judgedJob{j, verdict})
	}
	if idle != nil {
		p.lacks("no run is on record for %s", some(idle))
	}
	p.Summary = fmt.Sprintf("%d of %s on schedule", running, counted(len(p.Jobs), "job"))
	return nil
}

func (p *jobs) tellAlerts(j health.Job, row string) {
	titles := map[State][]string{}
	for _, problem := range j.Problems {
		state := Attention
		if problem.Severity == alert.Warn {
			state = Warning
		}
		titles[state] = append(titles[state], problem.Title)
	}
	for state, list := range titles {
		p.found(state, row, "%s has %s standing: %s", j.Name, counted(len(list), "alert"), some(list))
	}
}
