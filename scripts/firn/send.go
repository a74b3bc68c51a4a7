package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/spf13/cobra"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/flatten"
	"firn/shared/store"
)

type sent struct {
	Load     string `json:"load"`
	Queue    string `json:"queue"`
	Events   int    `json:"events"`
	Messages int    `json:"messages"`
}

func sendCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "send NAME [FILE...]",
		Short: "Post JSON events to the queue of a load in stream mode",
		Long: `Reads the files, or standard input, to the end, and posts their events to the load's SQS queue.
A file with the same name and bytes loads once, so an interrupted command can be run again.

On a deployed environment it returns when SQS has the events; the loader takes them from there.`,
		Example: `  firn send live events/files/web/1-morning.ndjson
  echo '{"type": "signup"}' | firn send live --env prod`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, target, err := a.findLoad(args[0])
			if err != nil {
				return err
			}
			if target.Mode != config.Stream {
				return fmt.Errorf("the load %s has no queue: give it mode: stream, or use `firn load %s FILE`", target.Name, target.Name)
			}
			paths := args[1:]
			if len(paths) == 0 {
				paths = []string{"-"}
			}
			var messages []message
			for _, path := range paths {
				packed, err := readEvents(a.printer, target, path, cmd.InOrStdin())
				if err != nil {
					return fmt.Errorf("%w; nothing was sent, and `firn load %s FILE` takes what SQS cannot", err, target.Name)
				}
				messages = append(messages, packed...)
			}
			return sendMessages(cmd.Context(), a, target, messages)
		},
	}
}

func readEvents(out *printer, target *config.Load, path string, input io.Reader) ([]message, error) {
	name := "stdin-" + rand.Text() // what is typed twice is meant twice
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		name = url.PathEscape(filepath.Base(path))
		input = file
	}
	messages, notes, err := packEvents(name, input, flatten.OptionsOf(target).Decode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, note := range notes {
		out.warn("%s: %s", path, note)
	}
	return messages, nil
}

func sendMessages(ctx context.Context, a *app, target *config.Load, messages []message) error {
	env, local, err := a.target(ctx)
	if err != nil {
		return err
	}
	credentials, err := a.aws(ctx)
	if err != nil {
		return err
	}
	client := sqs.NewFromConfig(credentials)
	result := sent{Load: target.Name, Queue: env.StreamQueue(target)}
	// With its account, so that another account's credentials cannot post to that account's namesake.
	queue, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &result.Queue, QueueOwnerAWSAccountId: &env.AWS.Account})
	if err != nil {
		return fmt.Errorf("find the queue %s, which `%s` makes: %w", result.Queue, job.Redeploy(env), err)
	}
	for _, m := range messages {
		_, err := client.SendMessage(ctx, &sqs.SendMessageInput{
			QueueUrl: queue.QueueUrl, MessageBody: new(string(m.body)),
			MessageAttributes: map[string]types.MessageAttributeValue{load.NameAttribute: {DataType: new("String"), StringValue: &m.name}},
		})
		if err != nil {
			return fmt.Errorf("only the first %d events were sent: %w", result.Events, err)
		}
		result.Events += m.events
		result.Messages++
		a.progress.Show("sending", result.Messages, len(messages))
	}
	a.say("Events sent to %s: %d", result.Queue, result.Events)
	if err := a.print(result, table{}); err != nil || local == nil {
		return err
	}
	return deliverLocally(ctx, a, local, target)
}

// deliverLocally plays Lambda's part, as the sandbox's queues end with the command.
func deliverLocally(ctx context.Context, a *app, local *sandbox.Sandbox, target *config.Load) error {
	state := store.New(local.Cloud.Config("person"), local.Env.StateBucket())
	before, err := job.ReadRecord[load.State](ctx, state, load.TaskName(target))
	if err != nil {
		return err
	}
	if err := local.Deliver(ctx); err != nil {
		return err
	}
	// Nothing ticks here by itself, so `every` or a back-off would leave the events waiting for good.
	response, err := askLoader(ctx, a, handler.Request{Action: handler.ActionLoad, Load: target.Name})
	if err != nil {
		return err
	}
	if response.Error != "" {
		return fmt.Errorf("%s; the events stay pending, and a later run loads them", response.Error)
	}
	after, err := job.ReadRecord[load.State](ctx, state, load.TaskName(target))
	if err != nil || after.State.Quarantined <= before.State.Quarantined {
		return err
	}
	warnQuarantined(a.printer, target.Name, after.State.Quarantined-before.State.Quarantined)
	return errFound
}
