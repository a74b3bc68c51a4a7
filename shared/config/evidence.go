package config

import (
	"strings"

	"firn/shared/sqltext"
)

// Evidence says how the archive is sealed in the evidence bucket.
type Evidence struct {
	// Whether each run seals what it archived. Without it nothing notices a changed row.
	Seal bool `yaml:"seal" jsonschema:"default=true"`
	// Turns on S3 Object Lock for the evidence bucket. That cannot be undone.
	Lock *Lock `yaml:"lock"`
}

// Lock is the default retention of each object in the evidence bucket.
type Lock struct {
	// Under governance an AWS administrator can lift the lock. Under compliance nobody can.
	Mode string `yaml:"mode" jsonschema:"required,enum=governance,enum=compliance"`
	// How long each file is locked after it is written, such as 7y.
	Period Duration `yaml:"period" jsonschema:"required"`
}

const (
	// UnloadPrefix is the folder of the state bucket to which Snowflake unloads rows that are to be sealed.
	UnloadPrefix = "unload/"
	// EvidenceState is the folder of the state bucket in which the archiver keeps track of the evidence.
	EvidenceState = "evidence/"
	// EvidenceData and EvidenceManifests are the folders of the evidence bucket.
	EvidenceData      = "data/"
	EvidenceManifests = "manifests/"
	// OldVersionDays is how long the evidence bucket keeps a data file after it was deleted or replaced.
	OldVersionDays = 30
	// OldRecordDays is how long the state bucket keeps a record after it was deleted or replaced.
	OldRecordDays = 7

	// longestLock is S3's limit.
	longestLock = 36500 * Day
)

// Seals reports whether the environment has evidence to make.
func (e *Env) Seals() bool { return e.Evidence.Seal && len(e.Archive.Views) > 0 }

// EvidenceBucket holds the sealed copy of the archive.
func (e *Env) EvidenceBucket() string {
	if name := e.bucket("evidence"); len(name) <= maxBucketName {
		return name
	}
	return e.bucket("sealed") // it fits wherever the landing bucket's name does
}

// UnloadStage is the only place in S3 that Snowflake can write to.
func (e *Env) UnloadStage() sqltext.Name { return e.stage("ARCHIVE", "UNLOAD") }

// UnloadURL is that stage's folder.
func (e *Env) UnloadURL() string { return e.s3URL(e.StateBucket(), UnloadPrefix) }

// EvidenceStage lets Snowflake read the sealed data files.
func (e *Env) EvidenceStage() sqltext.Name { return e.stage("ARCHIVE", "EVIDENCE") }

// EvidenceURL is that stage's folder.
func (e *Env) EvidenceURL() string { return e.s3URL(e.EvidenceBucket(), EvidenceData) }

// s3URL spells a folder as Snowflake does.
func (e *Env) s3URL(bucket, folder string) string {
	return strings.ToLower(e.StorageProvider()) + "://" + bucket + "/" + folder
}

func (e resolver) resolveEvidence(at place) {
	lock := e.Evidence.Lock
	if lock == nil {
		return
	}
	period := lock.Period.Duration
	if at.key("lock").key("period").given() && (period < Day || period > longestLock || period%Day != 0) {
		at.key("lock").key("period").mistake("S3 locks for whole days, from 1d to 36500d: write one such as 7y")
	}
	if !e.Evidence.Seal {
		at.key("lock").mistake("there is nothing to lock while evidence.seal is false: remove one of the two")
	}
}
