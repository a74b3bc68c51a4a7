package handler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/table"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

func probes(ctx context.Context, run *job.Run, session *snowflake.Session) []job.Finding {
	env := run.Env
	if len(env.Loads) == 0 {
		return nil
	}
	_, err := run.Store.Client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: new(env.LandingBucket())})
	findings := []job.Finding{job.Tried("landing bucket", err, "%s", job.Redeploy(env))}
	for _, queue := range env.Queues() {
		findings = append(findings, probeQueue(ctx, run, queue))
	}
	for i := range env.Loads {
		findings = append(findings, load.Probe(ctx, run, session, &env.Loads[i])...)
	}
	return append(findings, probeStage(ctx, run, session))
}

func probeStage(ctx context.Context, run *job.Run, session *snowflake.Session) job.Finding {
	env := run.Env
	access := fmt.Sprintf("which sets snowflake.iam_user, then `%s`", job.Redeploy(env))
	if env.Google != nil {
		access = "and give the permissions that it prints to Snowflake's service account and to the one in " + env.Google.KeySecret
	}
	return job.Tried("COPY from "+env.Snowflake.Stage.Display(), copyThroughStage(ctx, run, session),
		"run `firn setup --env %s --apply`, %s. If the stage is older than firn's: ALTER STAGE %s SET URL = %s STORAGE_INTEGRATION = %s;",
		env.Name, access, env.Snowflake.Stage, sqltext.Literal(env.StageLocation()), env.StageIntegration())
}

func probeQueue(ctx context.Context, run *job.Run, name string) job.Finding {
	link := "queue " + name
	url, waiting, err := countMessages(ctx, sqs.NewFromConfig(run.AWS), name)
	if err != nil || waiting == "0" {
		return job.Tried(link, err, "%s", job.Redeploy(run.Env))
	}
	dead := fmt.Errorf("it holds %s dead letters", waiting)
	switch name {
	case run.Env.DeadLetterQueue():
		return job.Tried(link, dead, "run `firn sweep --env %s`, which loads the files that they announce, "+
			"then `aws sqs purge-queue --queue-url %s`", run.Env.Name, url)
	case run.Env.DeadEventQueue():
		return job.Tried(link, dead, "do not purge them, as they are the events themselves: "+
			"run `aws sqs start-message-move-task --source-arn %s`", run.Env.ARN("sqs", name))
	default:
		return job.Finding{Link: link, Status: job.LinkOK}
	}
}

func countMessages(ctx context.Context, client *sqs.Client, name string) (url, count string, _ error) {
	const waiting = types.QueueAttributeNameApproximateNumberOfMessages
	queue, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if err != nil {
		return "", "", err
	}
	counted, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: queue.QueueUrl, AttributeNames: []types.QueueAttributeName{waiting},
	})
	if err != nil {
		return "", "", err
	}
	return *queue.QueueUrl, counted.Attributes[string(waiting)], nil
}

// copyThroughStage takes the path of a real batch. Listing the stage would prove
// neither that Snowflake can read a file nor that it can decrypt one.
func copyThroughStage(ctx context.Context, run *job.Run, session *snowflake.Session) (err error) {
	file := run.Env.StageFolder() + "doctor-" + rand.Text() + ".csv"
	scratch := run.Env.Schema(config.LoadsSchema).With("_DOCTOR")
	stage, err := table.OpenStage(ctx, run)
	if err != nil {
		return err
	}
	if err := stage.Put(ctx, file, []byte("probe\n")); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Delete(ctx, file)) }()
	if _, err := session.Exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s (PROBE VARCHAR)", scratch)); err != nil {
		return err
	}
	hasOneRow := func(row snowflake.Row) bool { return row.Has("rows_loaded") && row.Int("rows_loaded") == 1 }
	loaded, err := snowflake.One(ctx, session, hasOneRow,
		fmt.Sprintf("COPY INTO %s FROM @%s/%s FILE_FORMAT = (TYPE = CSV)", scratch, run.Env.Snowflake.Stage, file))
	if err == nil && !loaded {
		err = errors.New("COPY did not find the file that the loader staged")
	}
	return err
}
