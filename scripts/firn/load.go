package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"firn/functions/loader/handler"
	"firn/shared/config"
	"firn/shared/load"
	"firn/shared/store"
)

func loadCommand(a *app) *cobra.Command {
	var noWait, dryRun bool
	command := &cobra.Command{
		Use:   "load NAME PATH...",
		Short: "Upload event files and load them now",
		Long: `Uploads files to the load's folder, and loads them now. A file goes under its base name.
A folder's files keep their paths below it, and its hidden and excluded ones are left out.

The same name with the same bytes loads once; the same bytes under a new name are a new file.`,
		Example: `  firn load web events/files/web/1-morning.ndjson
  firn load web events/files/web --no-wait
  firn load web events/files/web --dry-run
  firn load orders exports/*.csv --env prod`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeLoad,
		RunE: func(cmd *cobra.Command, args []string) error {
			env, target, err := a.findLoad(args[0])
			if err != nil {
				return err
			}
			plan, err := planUpload(env, target, args[1:])
			if err != nil {
				return err
			}
			if len(plan.leftOut) > 0 {
				a.warn("Left out as hidden or excluded: %d, such as %s", len(plan.leftOut), plan.leftOut[0])
			}
			if dryRun {
				return previewLoad(cmd.Context(), a, env, plan)
			}
			objects, err := uploadFiles(cmd.Context(), a, plan)
			if err != nil {
				return err
			}
			if noWait {
				return leaveToLoader(cmd.Context(), a, plan)
			}
			return loadNow(cmd.Context(), a, target, objects)
		},
	}
	command.Flags().BoolVar(&noWait, "no-wait", false, "only upload, and leave the load to its own rules, as a producer would")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what loading would give, and store nothing")
	command.MarkFlagsMutuallyExclusive("no-wait", "dry-run")
	return command
}

func loadNow(ctx context.Context, a *app, target *config.Load, objects []load.Object) error {
	response, err := askLoader(ctx, a, handler.Request{Action: handler.ActionLoad, Load: target.Name, Objects: objects})
	if err != nil {
		return fmt.Errorf("the files are uploaded, and `firn sweep` will load them: %w", err)
	}
	if response.Error != "" {
		response.Error += "; what was uploaded and not loaded stays pending, and a later run loads it"
	}
	return printLoaded(a.printer, response)
}

// uploaded is the result of --no-wait.
type uploaded struct {
	Load string   `json:"load"`
	Keys []string `json:"uploaded"`
	// Alerts holds what the loader sent on local, where it runs within the command.
	Alerts []string `json:"alerts,omitempty"`
}

// leaveToLoader ends --no-wait. On local it delivers S3's notifications, since the queue ends with the command.
func leaveToLoader(ctx context.Context, a *app, plan *uploadPlan) error {
	_, local, err := a.target(ctx)
	if err != nil {
		return err
	}
	result := uploaded{Load: plan.load.Name, Keys: plan.keys}
	if local != nil {
		if err := local.Deliver(ctx); err != nil {
			return fmt.Errorf("the files are uploaded, and `firn sweep` will load them: %w", err)
		}
		result.Alerts = sentAlerts(local)
	}
	a.say("Files uploaded to s3://%s/%s: %d", plan.bucket, plan.load.Prefix, len(plan.keys))
	a.say("`firn status` shows how many are pending, and when the next batch is due.")
	sayAlerts(a.printer, result.Alerts)
	return a.print([]uploaded{result}, table{})
}

func uploadFiles(ctx context.Context, a *app, plan *uploadPlan) ([]load.Object, error) {
	credentials, err := a.aws(ctx)
	if err != nil {
		return nil, err
	}
	landing := store.New(credentials, plan.bucket)
	objects := make([]load.Object, len(plan.keys))
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(8)
	for i, key := range plan.keys {
		objects[i].Key = key
		uploads.Go(func() error {
			if err := putFile(ctx, landing, plan.paths[key], &objects[i]); err != nil {
				return fmt.Errorf("upload %s: %w", plan.paths[key], err)
			}
			return nil
		})
	}
	return objects, uploads.Wait()
}

func putFile(ctx context.Context, landing *store.Store, path string, object *load.Object) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var body io.ReadSeeker = file
	if object.Size, err = file.Seek(0, io.SeekEnd); err != nil { // a pipe: S3 must be told the length first
		data, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		body, object.Size = bytes.NewReader(data), int64(len(data))
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	output, err := landing.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: &landing.Bucket, Key: &object.Key, Body: body})
	if err == nil {
		object.Version, object.ETag = aws.ToString(output.VersionId), aws.ToString(output.ETag)
	}
	return err
}

// askLoader waits a while for the lease, which the upload's own notification often has.
func askLoader(ctx context.Context, a *app, request handler.Request) (response handler.Response, err error) {
	err = awaitLease(ctx, a.printer, 3*time.Minute, func() (string, error) {
		response = handler.Response{}
		if err := a.invoke(ctx, config.Loader, request, &response); err != nil || !response.Busy {
			return "", err
		}
		return response.Error, nil
	})
	return response, err
}
