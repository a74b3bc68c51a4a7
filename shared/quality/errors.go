package quality

import (
	"context"
	"errors"

	"firn/shared/snowflake"
)

// failsRun reports whether the fault lies with Snowflake or the way to it, and not with a rule or a table. The run
// then fails and is tried again, and people hear of it once and not for each rule.
func failsRun(err error) bool {
	return snowflake.StopsRun(err) || snowflake.Retryable(err) && !timedOut(err)
}

// timedOut reports whether a statement was too slow, which asking again would only repeat.
func timedOut(err error) bool {
	return snowflake.Is(err, snowflake.CodeTimeout) || errors.Is(err, context.DeadlineExceeded)
}

// unanswered reports whether a listing failed in a way that says nothing of what is there.
func unanswered(err error) bool { return failsRun(err) || timedOut(err) }
