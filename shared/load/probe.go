package load

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load/direct"
	"firn/shared/load/inbox"
	"firn/shared/load/table"
	"firn/shared/snowflake"
)

// Probe tries the links that only a direct load, or one from an existing bucket, has.
// It writes nothing to their folders, so it reads a file that is there.
func Probe(ctx context.Context, run *job.Run, session *snowflake.Session, load *config.Load) (findings []job.Finding) {
	if load.Bucket == "" && load.Mode != config.Direct {
		return nil
	}
	env := run.Env
	bucket := bucketOf(run, load)
	sample, err := SampleKey(ctx, run, load, batchBytes)
	note := func(finding job.Finding) {
		if finding.Status == job.LinkOK && sample == "" {
			finding.Detail = "listed, but there is no small file to read yet"
		}
		findings = append(findings, finding)
	}
	admit := func(role string) string {
		return fmt.Sprintf("run `%s`. The policies of an existing bucket and of its key, which kms_key must name, have to admit %s",
			job.Redeploy(env), env.ARN("iam", "role/"+role))
	}
	if err == nil && sample != "" && load.Mode != config.Direct {
		err = readByte(ctx, bucket, sample)
	}
	note(job.Tried("folder "+env.FolderURL(load), err,
		"see that the bucket is in %s, and %s", env.AWS.Region, admit(env.FunctionName(config.Loader))))
	if load.Mode == config.Direct {
		reader := direct.Reader{Load: load, Conn: &table.Conn{Env: env, Session: session}, Progress: run.Progress}
		note(job.Tried("COPY from "+env.FolderStage(load).Display(), reader.TryCopy(ctx, sample),
			"run `firn setup --env %s --apply`, then %s", env.Name, admit(env.StageReader())))
	}
	return findings
}

// SampleKey finds the smallest of the load's first files, or none if none is under the limit in bytes.
func SampleKey(ctx context.Context, run *job.Run, load *config.Load, limit int64) (smallest string, _ error) {
	versions, err := bucketOf(run, load).FirstVersions(ctx, load.Prefix)
	for _, v := range versions {
		if v.Latest && !v.Cold && load.Takes(v.Key) && v.Size > 0 && v.Size < limit {
			smallest, limit = v.Key, v.Size
		}
	}
	return smallest, err
}

// readByte proves what a HEAD would not: the right to decrypt.
func readByte(ctx context.Context, bucket inbox.Bucket, key string) error {
	output, err := bucket.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket.Bucket, Key: &key, Range: new("bytes=0-0")})
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	return output.Body.Close()
}
