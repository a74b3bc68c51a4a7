package lineage

import "time"

// instant is less than the time between any two of Snowflake's records.
const instant = time.Microsecond

var endOfTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// inOrder reports whether one time is not known to come after another.
func inOrder(first, then time.Time) bool { return then.IsZero() || !first.After(then) }

// precedes reports whether a time comes before an end, which may be open.
func precedes(moment, end time.Time) bool { return end.IsZero() || moment.Before(end) }
