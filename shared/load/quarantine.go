package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Quarantined is a record that could not be loaded, or a whole file.
type Quarantined struct {
	Load      string    `json:"load"`
	File      string    `json:"file"`
	Line      int64     `json:"line"`
	WholeFile bool      `json:"whole_file"`
	Reason    string    `json:"reason"`
	Raw       string    `json:"raw"`
	Since     time.Time `json:"since"`
}

// chosen is the condition for the quarantine rows of a load, or of all if it is
// nil. A file is named by its key, with or without the load's prefix.
func chosen(load *config.Load, files []string) string {
	if load == nil {
		return "TRUE"
	}
	condition := "LOAD_NAME = " + sqltext.Literal(load.Name)
	if len(files) > 0 {
		keys := slices.Clone(files)
		for _, file := range files {
			keys = append(keys, load.Prefix+file)
		}
		condition += " AND FILE IN (" + sqltext.List(keys, sqltext.Literal) + ")"
	}
	return condition
}

// ListQuarantine returns the newest rows, up to a limit, and how many there are in all.
// With a nil load it covers every load.
func ListQuarantine(ctx context.Context, session *snowflake.Session, env *config.Env, load *config.Load, files []string, limit int) ([]Quarantined, int64, error) {
	var total int64
	rows, err := snowflake.Collect(ctx, session, func(row snowflake.Row) Quarantined {
		total = row.Int("TOTAL")
		return Quarantined{
			Load: row.Text("LOAD_NAME"), File: row.Text("FILE"), Line: row.Int("LINE"), WholeFile: row.Bool("WHOLE_FILE"),
			Reason: row.Text("REASON"), Raw: row.Text("RAW"), Since: row.Time("QUARANTINED_AT"),
		}
	}, fmt.Sprintf(`SELECT LOAD_NAME, FILE, LINE, WHOLE_FILE, REASON, RAW, QUARANTINED_AT, COUNT(*) OVER () AS TOTAL
		FROM %s WHERE %s ORDER BY QUARANTINED_AT DESC, FILE, LINE, BYTE_OFFSET LIMIT %d`, tablesOf(env).quarantine, chosen(load, files), limit))
	return rows, total, err
}

// Discard deletes from quarantine what came from the files, and returns how many rows that was.
func Discard(ctx context.Context, run *job.Run, load *config.Load, files []string) (discarded int64, err error) {
	l := newLoader(run, load)
	_, err = l.do(ctx, true, func(ctx context.Context) (err error) {
		if err = l.wake(ctx); err == nil {
			discarded, err = l.session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", l.own.quarantine, chosen(load, files)))
			l.state.release(discarded)
		}
		return err
	})
	return discarded, err
}

func (s *State) release(rows int64) { s.Quarantined = max(0, s.Quarantined-rows) }

func (s *State) noteQuarantined(at time.Time) {
	end := at.UTC().Truncate(config.Day).Add(config.Day)
	if i, found := slices.BinarySearchFunc(s.QuarantineDays, end, time.Time.Compare); !found {
		s.QuarantineDays = slices.Insert(s.QuarantineDays, i, end)
	}
}

// expireQuarantine runs at most once a day, and if it can, while the warehouse is awake anyway.
func (l *loader) expireQuarantine(ctx context.Context) error {
	cutoff := l.run.Now().Add(-l.KeepQuarantine.Duration)
	expired := func(day time.Time) bool { return !day.After(cutoff) }
	if !slices.ContainsFunc(l.state.QuarantineDays, expired) || !l.migrated && !l.reached(l.lastExpiryDue(l.state)) {
		return nil
	}
	if err := l.wake(ctx); err != nil {
		return err
	}
	deleted, err := l.session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE LOAD_NAME = ? AND QUARANTINED_AT < ?::TIMESTAMP_LTZ", l.own.quarantine), l.Name, cutoff)
	if err != nil {
		return fmt.Errorf("expire the quarantine: %w", err)
	}
	if l.state.QuarantineDays = slices.DeleteFunc(l.state.QuarantineDays, expired); len(l.state.QuarantineDays) == 0 {
		deleted = l.state.Quarantined
	}
	l.state.release(deleted)
	return nil
}
