package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"firn/shared/alert"
	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// WatchTask names the task, and so the run record, of the watches.
const WatchTask = string(config.Archiver) + "/watch"

// Finding is the alert that a watch raised.
type Finding struct {
	Watch string `json:"watch"`
	alert.Alert
	// Failed is set if the watch could not look. It will see those rows once it can.
	Failed bool `json:"failed,omitempty"`
}

// watchState is saved in one write with the alerts that it accounts for, so each row is told of once.
type watchState struct {
	// Archived is the start of the latest run of the archiver that every watch has looked at.
	Archived time.Time `json:"archived,omitzero"`
	// Seen holds, by watch and archive table, the last batch that was looked at.
	Seen map[string]map[string]int64 `json:"seen,omitempty"`
}

// archiverState is the part of the archiver's record that tells a run from a verification.
type archiverState struct {
	Views map[string]struct {
		Tried time.Time `json:"tried"`
	} `json:"views"`
}

func (s archiverState) latest() (latest time.Time) {
	for _, view := range s.Views {
		if view.Tried.After(latest) {
			latest = view.Tried
		}
	}
	return latest
}

// Watch looks at the rows that were archived since it last did. archived says that this invocation
// has just added some; without that it connects only to make up for a look that failed or never came.
func Watch(ctx context.Context, run *job.Run, archived bool) (findings []Finding, err error) {
	if len(run.Env.Watch) == 0 || archived && job.TimeLeft(ctx) < time.Minute {
		return nil, nil
	}
	archiver, err := job.ReadRecord[archiverState](ctx, run.Store, string(config.Archiver))
	if err != nil {
		return nil, err
	}
	latest := archiver.State.latest()
	_, err = job.Task[watchState]{
		Name: WatchTask,
		Now:  archived,
		Next: func(record *job.Record[watchState]) time.Time {
			if record.Failures == 0 && !latest.After(record.State.Archived) {
				return time.Time{}
			}
			return archiver.Started
		},
		Work: func(ctx context.Context, run *job.Run, record *job.Record[watchState]) (err error) {
			if findings, err = look(ctx, run, record, archiver.Started); err == nil {
				record.State.Archived = latest
			}
			return err
		},
	}.Do(ctx, run)
	return findings, job.Unhandled(err)
}

// batchRange is the batches after one, up to and including another.
type batchRange struct{ after, through int64 }

func (b batchRange) holds() string {
	return fmt.Sprintf("_BATCH > %d AND _BATCH <= %d", b.after, b.through)
}

// shelf is where an archive table stands in the ledger.
type shelf struct {
	// latest holds the batches of the latest run that wrote to it, if that was the archiver's latest.
	latest      batchRange
	unavailable bool
}

func readShelves(ctx context.Context, session *snowflake.Session, env *config.Env, started time.Time) (map[string]shelf, error) {
	shelves := map[string]shelf{}
	err := session.Each(ctx, func(row snowflake.Row) error {
		shelves[row.Text("TABLE_NAME")] = shelf{batchRange{row.Int("EARLIER"), row.Int("LATEST")}, row.Text("LAST_PURPOSE") == "unavailable"}
		return nil
	}, fmt.Sprintf(`SELECT TABLE_NAME, MAX(BATCH) AS LATEST, MAX_BY(PURPOSE, BATCH) AS LAST_PURPOSE,
  MAX(IFF(RUN_ID = LAST_RUN AND RUN_AT >= ?::TIMESTAMP_LTZ, 0, BATCH)) AS EARLIER
FROM (SELECT b.*, FIRST_VALUE(RUN_ID) OVER (PARTITION BY TABLE_NAME ORDER BY BATCH DESC) AS LAST_RUN FROM %s b) GROUP BY 1`, ledger(env)), started.Truncate(time.Second))
	if snowflake.NotFound(err) {
		err = nil
	}
	return shelves, err
}

const blindPrefix = "blind/"

func look(ctx context.Context, run *job.Run, record *job.Record[watchState], started time.Time) (findings []Finding, err error) {
	configured := func(name string) bool {
		return slices.ContainsFunc(run.Env.Watch, func(watch config.Watch) bool { return watch.Name == name })
	}
	if record.State.Seen == nil {
		record.State.Seen = map[string]map[string]int64{}
	}
	maps.DeleteFunc(record.State.Seen, func(name string, _ map[string]int64) bool { return !configured(name) })
	record.Forget(blindPrefix, func(key string) bool { return configured(key[len(blindPrefix):]) })

	session, err := run.Connect(ctx)
	if err != nil {
		return nil, err
	}
	shelves, err := readShelves(ctx, session, run.Env, started)
	if err != nil {
		return nil, fmt.Errorf("read the archive's ledger: %w", err)
	}
	var passing []error
	for _, watch := range run.Env.Watch {
		if record.State.Seen[watch.Name] == nil {
			record.State.Seen[watch.Name] = map[string]int64{}
		}
		q := newInquiry(snowflake.WithItem(ctx, "watch:"+watch.Name), lineage.Reader{Session: session, Env: run.Env, Now: run.Now()}, Options{})
		found, err := q.follow(watch, shelves, record.State.Seen[watch.Name])
		if found.Title != "" {
			record.Notify("found/"+watch.Name+"/"+run.ID, found)
			findings = append(findings, Finding{Watch: watch.Name, Alert: found})
		}
		switch {
		case err == nil:
			record.Resolve(blindPrefix + watch.Name)
			continue
		case snowflake.Retryable(err) || snowflake.StopsRun(err):
			passing = append(passing, fmt.Errorf("watch %s: %w", watch.Name, err))
		default:
			// A lasting fault waits for the archiver's next run, since each try wakes the warehouse.
			record.Raise(blindPrefix+watch.Name, blind(watch, err))
		}
		findings = append(findings, Finding{watch.Name, blind(watch, err), true})
	}
	return findings, errors.Join(passing...)
}

func blind(watch config.Watch, cause error) alert.Alert {
	return alert.Alert{
		Severity: alert.Severity(watch.Severity),
		Title:    "watch " + watch.Name + " cannot look",
		Detail:   cause.Error(),
		Action:   "Mend the cause, or remove the watch from firn.yaml. It goes on from the last row that it saw.",
	}
}

// follow looks at the batches after those seen, and then notes them as seen. A watch that is new
// starts with the archiver's latest run.
func (q *inquiry) follow(watch config.Watch, shelves map[string]shelf, seen map[string]int64) (found alert.Alert, err error) {
	fresh, news := map[sqltext.Ident]batchRange{}, false
	for _, name := range watch.Views() {
		view, _ := q.view(name)
		table := view.Table.Display()
		at, archived := shelves[table]
		if _, known := seen[table]; !known || seen[table] > at.latest.through {
			seen[table] = at.latest.after
		}
		switch {
		case !archived:
			err = errors.Join(err, fmt.Errorf("%s has not been archived", name.Display()))
		case at.unavailable:
			err = errors.Join(err, fmt.Errorf("%s is empty, as on Standard Edition", name.Display()))
		}
		fresh[name], news = batchRange{seen[table], at.latest.through}, news || seen[table] < at.latest.through
	}
	if err != nil || !news {
		return found, err
	}
	found = q.examine(watch, fresh)
	if q.err != nil {
		return alert.Alert{}, q.err
	}
	for name, batches := range fresh {
		view, _ := q.view(name)
		seen[view.Table.Display()] = batches.through
	}
	return found, nil
}
