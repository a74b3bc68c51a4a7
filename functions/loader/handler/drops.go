package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/inbox"
	"firn/shared/store"
)

// handleDrops notes the announced files, and streamed messages, as pending, and then loads them if that
// is due. A message is done once its files are noted: whatever fails after that,
// a later tick takes them up, and no healthy file ends in the dead-letter queue.
func handleDrops(ctx context.Context, run *job.Run, payload json.RawMessage) (any, error) {
	messages, queued := splitQueue(payload)
	files, failed := announce(ctx, run, messages)
	results, err := tend(ctx, run, func(l *config.Load) bool { return len(files[l]) > 0 })
	if err != nil {
		run.Log.ErrorContext(ctx, "files stay pending", "error", err)
	}
	if !queued {
		return results, failed[""]
	}
	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, message := range messages {
		if err := failed[message.MessageId]; err != nil {
			run.Log.ErrorContext(ctx, "message not handled", "message", message.MessageId, "error", err)
			failure := events.SQSBatchItemFailure{ItemIdentifier: message.MessageId}
			response.BatchItemFailures = append(response.BatchItemFailures, failure)
		}
	}
	return response, nil
}

// announce notes the messages' files as pending. It returns them by load, and the errors by message id.
func announce(ctx context.Context, run *job.Run, messages []events.SQSMessage) (map[*config.Load][]load.Object, map[string]error) {
	files := map[*config.Load][]load.Object{}
	senders := map[*config.Load][]string{}
	failed := map[string]error{}
	for _, message := range messages {
		add := func(taker *config.Load, file load.Object) {
			files[taker] = append(files[taker], file)
			senders[taker] = append(senders[taker], message.MessageId)
		}
		if stream, file := streamed(run.Env, message); stream != nil {
			add(stream, file)
			continue
		}
		drops, err := readDrops(ctx, run, []byte(message.Body))
		if err != nil {
			failed[message.MessageId] = err
			continue
		}
		for _, d := range drops {
			taker := run.Env.Taker(d.bucket, d.Key)
			if taker == nil {
				run.Log.InfoContext(ctx, "no load takes this file", "file", d.Key)
				run.Count(metricIgnored, 1)
				continue
			}
			add(taker, d.Object)
		}
	}
	for taker, objects := range files {
		if err := load.Announce(ctx, run, taker, objects); err != nil {
			for _, id := range senders[taker] {
				failed[id] = err
			}
		}
	}
	return files, failed
}

// metricIgnored counts the objects that belong to no load, or are excluded.
const metricIgnored = "FilesIgnored"

// splitQueue returns the messages of an SQS event. Any other payload is one message with no id.
func splitQueue(payload json.RawMessage) (messages []events.SQSMessage, queued bool) {
	var event events.SQSEvent
	if json.Unmarshal(payload, &event) == nil && len(event.Records) > 0 && event.Records[0].EventSource == "aws:sqs" {
		return event.Records, true
	}
	return []events.SQSMessage{{Body: string(payload)}}, false
}

func readDrops(ctx context.Context, run *job.Run, body []byte) ([]drop, error) {
	drops, err := parseDrops(body)
	if err != nil {
		return nil, err
	}
	buckets := append(run.Env.ExistingBuckets(), run.Env.LandingBucket())
	for i, d := range drops {
		if !slices.Contains(buckets, d.bucket) {
			return nil, fmt.Errorf("the event is for the bucket %q, but this environment loads from %s", d.bucket, strings.Join(buckets, ", "))
		}
		drops[i].Object, err = d.choose(ctx, run)
		if err != nil {
			return nil, errors.Join(errors.New("could not tell whether the key is encoded"), err)
		}
	}
	return drops, nil
}

// choose settles which spelling of the key is the object's.
func (d drop) choose(ctx context.Context, run *job.Run) (load.Object, error) {
	if d.decodedKey == "" {
		return d.Object, nil
	}
	decoded := d.Object
	decoded.Key = d.decodedKey
	asked, other := d.Object, decoded
	if run.Env.Taker(d.bucket, asked.Key) == nil { // the loader's role may look in its loads' folders only
		asked, other = other, asked
	}
	if run.Env.Taker(d.bucket, asked.Key) == nil {
		return d.Object, nil
	}
	// With neither there, the file has gone, and must be reported under a key that a load takes.
	exists, err := inbox.Bucket{Store: store.New(run.AWS, d.bucket)}.Has(ctx, asked)
	if exists || err != nil || run.Env.Taker(d.bucket, other.Key) == nil {
		return asked, err
	}
	return other, nil
}
