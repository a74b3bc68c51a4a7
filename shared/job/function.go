package job

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/snowflake"
)

// Actions that every function takes. A payload names one as {"action": "…"};
// those that AWS sends for S3 and SQS name none.
const (
	// ActionTick does what is due or unfinished. Scheduler sends it.
	ActionTick = "tick"
	// ActionDoctor tries each link that the function depends on.
	ActionDoctor = "doctor"
)

// Function is one of the Lambda functions, as its handler package exports it.
type Function struct {
	Name config.Function
	// Grants lists what its Snowflake role needs, besides its warehouse.
	Grants func(*config.Env) []snowflake.Grant
	// Handle turns a payload into calls. Its result is sent back as JSON. A tick's
	// payload has been checked already; any other of firn's own goes through Decode.
	Handle func(ctx context.Context, run *Run, action string, payload json.RawMessage) (any, error)
	// Probes, if set, tries the links that only this function has, for the doctor.
	Probes func(ctx context.Context, run *Run, session *snowflake.Session) []Finding
	// Trials, if set, lists what the doctor runs once every link works.
	Trials func(*config.Env) []Trial
}

// Invoke runs the function once.
func (f Function) Invoke(ctx context.Context, host Host, payload json.RawMessage) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	id := rand.Text()
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		id = invocation.AwsRequestID
	}
	run := newRun(ctx, host, f.Name, id)
	defer run.sessions.close()

	var request struct {
		Action string `json:"action"`
		Source string `json:"source"`
	}
	if err := json.Unmarshal(payload, &request); err != nil {
		return nil, fmt.Errorf(`the payload must be a JSON object, such as {"action":"tick"}: %w`, err)
	}
	if request.Action == ActionDoctor {
		return f.doctor(ctx, run, payload)
	}
	if request.Action == ActionTick {
		if err := Decode(payload, &struct{}{}); err != nil {
			return nil, err
		}
	}
	if request.Action == "" && request.Source == "aws.cloudwatch" {
		return nil, run.relayAlarm(ctx, payload)
	}
	result, err := f.Handle(ctx, run, request.Action, payload)
	if err != nil {
		run.Log.ErrorContext(ctx, "invocation failed", "action", request.Action, "error", err)
	}
	if err != nil || request.Action != ActionTick {
		run.metrics.withholdAllClear()
	}
	return result, errors.Join(err, alert.WriteMetrics(host.Output, host.Env, f.Name, host.Now(), run.metrics.values))
}

// Deployed returns the handler for lambda.Start. It reads the settings that
// stand beside the binary; if it cannot, every invocation fails with the reason.
func (f Function) Deployed(catalogue []config.View) func(context.Context, json.RawMessage) (any, error) {
	env, envErr := config.ReadDeployed(catalogue)
	aws, awsErr := awsconfig.LoadDefaultConfig(context.Background())
	host := Host{Env: env, AWS: aws, Now: func() time.Time { return time.Now().UTC() }, Output: os.Stdout}
	return func(ctx context.Context, payload json.RawMessage) (any, error) {
		if err := errors.Join(envErr, awsErr); err != nil {
			return nil, err
		}
		return f.Invoke(ctx, host, payload)
	}
}

// UnknownAction is the error for a payload that a handler has no use for.
func UnknownAction(action string, known ...string) error {
	return fmt.Errorf("unknown action %q: use one of %q", action, append([]string{ActionTick, ActionDoctor}, known...))
}
