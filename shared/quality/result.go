package quality

import (
	"encoding/json"
	"errors"

	"firn/shared/sqltext"
)

// Status is how a rule came out.
type Status string

// The statuses.
const (
	Pass     Status = "pass"
	Fail     Status = "fail"
	Error    Status = "error"
	Learning Status = "learning"
)

// Result is the measurement and verdict of one rule, or of one of its groups.
type Result struct {
	Table  string `json:"table"`
	Metric string `json:"metric"`
	// Column is nil for a metric of the table, and lists several with commas.
	Column   *string      `json:"column"`
	Group    Group        `json:"group,omitempty"`
	Value    *json.Number `json:"value"`
	Status   Status       `json:"status"`
	Severity string       `json:"severity"`
	Owner    string       `json:"owner,omitempty"`
	Where    string       `json:"where,omitempty"`
	Expect   string       `json:"expect,omitempty"`
	// Range is what anomaly detection expected.
	Range *Range `json:"range,omitempty"`
	// Message says why the rule did not pass, and Query shows the rows behind a failure.
	Message string `json:"message,omitempty"`
	Query   string `json:"query,omitempty"`
}

// Range holds the bounds on Observed, which is the value itself or, for ROW_COUNT, its growth.
type Range struct {
	Observed float64 `json:"observed"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Rule names the metric, its columns and the group, as in NULL_COUNT(ID) for COUNTRY = 'DE'.
func (r Result) Rule() string {
	name := r.Metric
	if r.Column != nil {
		name += "(" + *r.Column + ")"
	}
	if r.Group != "" {
		name += " for " + r.Group.Display()
	}
	return name
}

// IsProblem reports whether the rule failed or could not be checked.
func (r Result) IsProblem() bool { return r.Status == Fail || r.Status == Error }

func (r *Result) fail(message string) {
	r.Status = Fail
	r.Message = message
}

// newResult is a pass with no value yet.
func (r *rule) newResult(group Group) Result {
	result := Result{
		Table: r.label, Metric: r.Metric.Display(), Group: group, Status: Pass, Severity: r.Severity, Owner: r.Owner,
		Where: string(r.Where), Expect: r.Expect.String(),
	}
	if len(r.Columns) > 0 {
		result.Column = new(sqltext.List(r.Columns, sqltext.Ident.Display))
	}
	return result
}

// errorResult says that a rule could not be judged.
func (r *rule) errorResult(group Group, err error) Result {
	if timedOut(err) {
		err = errors.New("measuring took too long: give the check a window, or use a larger warehouse")
	}
	result := r.newResult(group)
	result.Status = Error
	result.Message = err.Error()
	return result
}
