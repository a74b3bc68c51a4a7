package lineage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// readersWindow is how far back readers are looked for, in a period that has no start.
const readersWindow = 30 * config.Day

// Consumer is a user who read some of what an answer names.
type Consumer struct {
	User     string    `json:"user"`
	LastRead time.Time `json:"last_read,omitzero"`
	Names    []string  `json:"names"`
}

// consumers finds who read what an answer names, under whichever name it had then.
func (r Reader) consumers(ctx context.Context, a *Answer, period ledger.Period) ([]Consumer, error) {
	names := a.graph.Names
	parts := sqltext.Parts{
		"reads": tablesOf(r.Env).reads, "inPeriod": period.Overlaps("FIRST_SEEN", "LAST_SEEN"), "column": "NULL", "day": "NULL",
	}
	if a.Name.Column != "" {
		parts["column"] = "COLUMN_NAME"
	}
	if names.movedSince(period.Since) {
		parts["day"] = "SEEN_ON"
	}
	query := sqltext.Fill(`
		SELECT OBJECT_NAME, {column} AS WANTED, USER_NAME, {day} AS DAY_READ, MIN(FIRST_SEEN) AS EARLIEST, MAX(LAST_SEEN) AS LATEST
		FROM {reads}
		WHERE {inPeriod} AND USER_NAME IS NOT NULL
		GROUP BY 1, 2, 3, 4`, parts)
	found := map[string]*Consumer{}
	err := r.Session.Each(ctx, func(row snowflake.Row) error {
		name, user := readRef(row, "OBJECT_NAME", "WANTED"), row.Text("USER_NAME")
		for _, at := range []time.Time{row.Time("EARLIEST"), row.Time("LATEST")} {
			ref := names.Current(name, at)
			if !a.reached[ref] {
				ref = ref.whole()
			}
			if !a.reached[ref] || !precedes(at, period.Until) {
				continue
			}
			c := cmp.Or(found[user], &Consumer{User: user})
			c.Names = append(c.Names, ref.String())
			c.LastRead = config.Later(c.LastRead, at)
			found[user] = c
		}
		return nil
	}, query)
	if err != nil && !snowflake.NotFound(err) {
		return nil, err
	}
	consumers := []Consumer{}
	for _, c := range found {
		slices.Sort(c.Names)
		c.Names = slices.Compact(c.Names)
		consumers = append(consumers, *c)
	}
	slices.SortFunc(consumers, func(a, b Consumer) int {
		return cmp.Or(b.LastRead.Compare(a.LastRead), strings.Compare(a.User, b.User))
	})
	return consumers, nil
}
