package policy

import "firn/shared/config"

// sealer lets the archiver copy unloaded files into the evidence bucket, and add manifests. The doctor copies within the unload folder.
// Deleting a data file only hides it behind a marker: no role may delete a version.
func sealer(env *config.Env) []Statement {
	if !env.Seals() {
		return nil
	}
	state, evidence := env.ARN("s3", env.StateBucket()), env.ARN("s3", env.EvidenceBucket())
	return []Statement{
		allow([]string{state + "/" + config.UnloadPrefix + "*"}, "s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
		allow([]string{state + "/" + config.EvidenceState + "*"}, "s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
		allow([]string{evidence}, "s3:ListBucket"),
		allow([]string{evidence + "/" + config.EvidenceManifests + "*"}, "s3:GetObject", "s3:PutObject"),
		allow([]string{evidence + "/" + config.EvidenceData + "*"}, "s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
	}
}

// unloader lets Snowflake write to the state bucket's unload folder, and only read the evidence.
func unloader(env *config.Env) []Statement {
	if !env.Seals() {
		return nil
	}
	state, evidence := env.ARN("s3", env.StateBucket()), env.ARN("s3", env.EvidenceBucket())
	return append([]Statement{
		allow([]string{state + "/" + config.UnloadPrefix + "*"}, "s3:PutObject", "s3:GetObject", "s3:GetObjectVersion", "s3:DeleteObject"),
		listing(state, config.UnloadPrefix+"*"),
		allow([]string{evidence + "/" + config.EvidenceData + "*"}, "s3:GetObject", "s3:GetObjectVersion"),
		allow([]string{evidence}, "s3:GetBucketLocation"),
		listing(evidence, config.EvidenceData+"*"),
	}, key(env, "kms:GenerateDataKey")...)
}
