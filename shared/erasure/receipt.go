package erasure

import (
	"fmt"
	"time"

	"firn/shared/config"
	"firn/shared/sqltext"
)

// Receipt is the record of an erasure. It holds no value.
type Receipt struct {
	ID      string   `json:"id"`
	Reason  string   `json:"reason"`
	AskedBy string   `json:"asked_by"`
	In      []string `json:"in,omitempty"`
	// At is when the erasure last got further, and in the end when it was finished.
	At time.Time `json:"at,omitzero"`
	// Complete is set if the search came to its end, with no failure.
	Complete bool `json:"complete"`
	Findings
	Remains []Remnant `json:"remains,omitempty"`
}

// Reaches reports whether the erasure may have searched a table.
func (r Receipt) Reaches(table sqltext.Name) bool {
	places, _ := parsePlaces(r.In) // with none, it reaches every table
	return Search{places: places}.Reaches(table)
}

// Remnant is a copy that an erasure cannot reach.
type Remnant struct {
	What string `json:"what"`
	// Until is when it is gone at the latest. It is zero if that takes a person.
	Until time.Time `json:"until,omitzero"`
}

// Snowflake's own limits.
const (
	longestTimeTravel = 90 * config.Day
	failSafe          = 7 * config.Day
	snowflakeYear     = 365 * config.Day
)

// Remains lists what is left after an erasure that ended at a time.
func Remains(env *config.Env, at time.Time) []Remnant {
	remains := []Remnant{
		{"Snowflake's own ACCOUNT_USAGE keeps its history for a year, with this erasure's bound values", at.Add(snowflakeYear)},
		{What: "Snowflake shows an object's comment or definition until its owner changes it"},
		{"Time Travel keeps the former rows for each table's DATA_RETENTION_TIME_IN_DAYS, which is 1 by default and at most 90, " +
			"and Fail-safe for 7 days more", at.Add(longestTimeTravel + failSafe)},
	}
	remains = append(remains, inEvidence(env, at)...)
	remains = append(remains, inFiles(env, at)...)
	return append(remains,
		Remnant{
			What:  "Old versions in the state bucket may hold rows in transit, a message or a check's group",
			Until: afterLifecycle(at, config.OldRecordDays*config.Day),
		},
		Remnant{What: "The archive keeps who did what, when and to which object, and the loader the names of files and columns"},
		Remnant{What: "Copies made elsewhere stay: exports, reports, alerts, clones, and tables that firn does not write today"},
	)
}

func inEvidence(env *config.Env, at time.Time) []Remnant {
	if !env.Seals() {
		return []Remnant{{What: "Evidence that was sealed before evidence.seal was turned off is unchanged"}}
	}
	old := Remnant{
		What:  "The evidence bucket keeps old versions of the files that were rewritten",
		Until: afterLifecycle(at, config.OldVersionDays*config.Day),
	}
	lock := env.Evidence.Lock
	if lock == nil {
		return []Remnant{old}
	}
	locked := afterLifecycle(at, lock.Period.Duration)
	if locked.After(old.Until) {
		old.Until = locked
	}
	what := fmt.Sprintf("Object Lock, in %s mode, keeps each of those for %s from when it was written", lock.Mode, lock.Period)
	return []Remnant{old, {what, locked}}
}

func inFiles(env *config.Env, at time.Time) (remains []Remnant) {
	for _, load := range env.Loads {
		files := Remnant{What: fmt.Sprintf("The landing files in s3://%s/%s are unchanged", env.BucketOf(&load), load.Prefix)}
		if expiry := env.AWS.ExpireLanding.Duration; expiry > 0 && load.Bucket == "" {
			files.What += "; each expires unless it is pending or quarantined whole"
			files.Until = afterLifecycle(at, expiry+config.Day) // it is an old version for a day
		}
		remains = append(remains, files)
	}
	return remains
}

// afterLifecycle allows for S3's rounding of an expiry up to the next midnight.
func afterLifecycle(at time.Time, kept time.Duration) time.Time {
	return at.Add(kept + config.Day).Truncate(config.Day)
}
