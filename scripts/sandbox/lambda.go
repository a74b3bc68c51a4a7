package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"firn/shared/config"
	"firn/shared/job"
)

// Invoke calls a function as Lambda would, with JSON in and out. result may be nil.
func (s *Sandbox) Invoke(ctx context.Context, function config.Function, payload, result any) error {
	request, isJSON := payload.([]byte)
	if !isJSON {
		var err error
		if request, err = json.Marshal(payload); err != nil {
			return err
		}
	}
	reply, err := s.invoke(ctx, function, request)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

func (s *Sandbox) invoke(ctx context.Context, name config.Function, payload []byte) ([]byte, error) {
	functions := Functions()
	function := functions[slices.IndexFunc(functions, func(f job.Function) bool { return f.Name == name })]
	result, err := function.Invoke(ctx, job.Host{
		Env: s.Env, AWS: s.Cloud.Config(string(name)), Now: s.options.Now,
		Output: cmp.Or(s.options.Output, io.Discard), Progress: s.options.Progress,
	}, payload)
	if err != nil {
		return nil, err
	}
	reply, err := json.Marshal(result)
	if len(reply) > job.MaxReply {
		return nil, fmt.Errorf("the reply of %d bytes exceeds Lambda's limit of %d", len(reply), job.MaxReply)
	}
	return reply, err
}

// Tick plays Scheduler once, for the given functions or for all.
func (s *Sandbox) Tick(ctx context.Context, functions ...config.Function) (err error) {
	if len(functions) == 0 {
		functions = config.Functions()
	}
	for _, function := range functions {
		err = errors.Join(err, s.Invoke(ctx, function, map[string]string{"action": job.ActionTick}, nil))
	}
	return err
}

// Deliver plays the SQS pollers until the loader takes no more messages.
func (s *Sandbox) Deliver(ctx context.Context) error {
	err := s.deliver(ctx, s.Env.Queue())
	for _, stream := range s.Env.Streams() {
		err = errors.Join(err, s.deliver(ctx, s.Env.StreamQueue(stream)))
	}
	return err
}

func (s *Sandbox) deliver(ctx context.Context, queue string) error {
	for {
		deleted, err := s.Cloud.Poll(ctx, queue, func(ctx context.Context, payload []byte) ([]byte, error) {
			return s.invoke(ctx, config.Loader, payload)
		})
		if err != nil || deleted == 0 {
			return err
		}
	}
}
