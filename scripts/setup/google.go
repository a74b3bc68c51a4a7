package setup

import (
	"context"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// trustGoogle makes the integration for a stage on GCS. The permissions are given in Google Cloud, so they are notes.
func (p *Part) trustGoogle(env *config.Env) {
	if env.Google == nil {
		return
	}
	integration, url := env.GCSIntegration(), sqltext.Literal(env.StageLocation())
	p.add("CREATE STORAGE INTEGRATION IF NOT EXISTS %s TYPE = EXTERNAL_STAGE STORAGE_PROVIDER = 'GCS' ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = (%s)", integration, url)
	p.add("ALTER STORAGE INTEGRATION %s SET ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = (%s)", integration, url)
	bucket := "gs://" + env.Google.GCSBucket
	p.note("On %s, give storage.buckets.get, storage.objects.get and storage.objects.list to Snowflake's service account: STORAGE_GCP_SERVICE_ACCOUNT in DESCRIBE INTEGRATION %s.",
		bucket, integration.Display())
	p.note("On %s, give storage.objects.create and storage.objects.delete to the service account whose key is in the secret %s.", bucket, env.Google.KeySecret)
	p.note("Give %s a lifecycle rule that deletes what is under %s after a day, for the files of a run that was killed.", bucket, env.StageFolder())
}

// GoogleAccount asks Snowflake which service account it reads GCS as.
func GoogleAccount(ctx context.Context, session *snowflake.Session, env *config.Env) (string, error) {
	return property(ctx, session, env.GCSIntegration(), "STORAGE_GCP_SERVICE_ACCOUNT")
}
