package quality

import (
	"context"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// explainTimeout is the longest that alerts wait for their explanations.
const explainTimeout = 30 * time.Second

// Explainer returns a paragraph for the alerts of a table whose rules fail, such as what lies downstream.
type Explainer func(ctx context.Context, session *snowflake.Session, table sqltext.Name) string

// explanation is an Explainer's answer. It is used for a day, so that a failure which lasts adds no query to each run.
type explanation struct {
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}

// explain adds to alerts that are already saved, so they go out whatever becomes of it.
func (c *checkRun) explain(ctx context.Context, explainer Explainer) {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	known := map[string]explanation{}
	for label, e := range c.record.State.Explained {
		if age := c.run.Now().Sub(e.At); age >= 0 && age < config.Day {
			known[label] = e
		}
	}
	c.record.State.Explained = known

	for t, keys := range c.alerts.failing {
		isNewer := func(key string) bool { return c.record.Problems[key].Since.After(known[t.label].At) }
		if slices.ContainsFunc(keys, isNewer) {
			err := c.pool.With(ctx, func(session *snowflake.Session) error {
				known[t.label] = explanation{Text: explainer(snowflake.WithItem(ctx, t.label), session, t.name), At: c.run.Now()}
				return ctx.Err()
			})
			if err != nil {
				c.run.Log.WarnContext(ctx, "some alerts go without an explanation", "error", err)
				return
			}
		}
		c.alerts.addDetail(keys, known[t.label].Text)
	}
}
