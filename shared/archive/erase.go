package archive

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/evidence"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Searched is what one invocation found of some values.
type Searched struct {
	erasure.Findings
	// Unfinished names the views on which the time ran out, each with the time from which to go on.
	Unfinished map[string]time.Time `json:"unfinished,omitempty"`
}

// Search counts the archive's cells that hold a value. With Apply it notes them in the ledger's table of erased
// cells instead, together with those that only the source has so far, and [FinishErasure] then blanks them.
// unfinished is nil, or that of the invocation before.
func Search(ctx context.Context, run *job.Run, search erasure.Search, unfinished map[string]time.Time) (Searched, error) {
	views := slices.DeleteFunc(slices.Clone(run.Env.Archive.Views), func(view config.View) bool {
		_, goesOn := unfinished[view.Name.Display()]
		return unfinished != nil && !goesOn || !search.Reaches(view.Table)
	})
	result := Searched{Unfinished: map[string]time.Time{}}
	if len(views) == 0 {
		return result, nil
	}
	var mu sync.Mutex
	searchOne := func(ctx context.Context, v *viewRun) error {
		s := viewSearch{viewRun: v, search: search}
		err := s.do(ctx)
		mu.Lock()
		defer mu.Unlock()
		result.Add(s.found)
		return err
	}
	err := besideArchiving(ctx, run, search.Apply, func(ctx context.Context, d *driver) error {
		d.request.Resume = unfinished
		runs, err := d.visit(ctx, views, searchOne)
		for _, o := range finishAll(runs) {
			switch o.Status {
			case Unfinished:
				result.Unfinished[o.View.Display()] = o.Resume
			case Archived, Skipped:
			default:
				result.Failures = append(result.Failures, o.Table.Display()+": "+o.Reason)
			}
		}
		if err != nil || unfinished != nil || search.Check {
			return err
		}
		found, err := searchBesideViews(ctx, d, search)
		result.Add(found)
		return err
	})
	return result, err
}

// besideArchiving gives work a driver, under the archiver's lease if it writes. It notes only the
// evidence in the archiver's record, since no view is read up to the present, and a failure here is none of the archive's.
func besideArchiving(ctx context.Context, run *job.Run, writes bool, work func(context.Context, *driver) error) error {
	drive := func(ctx context.Context, run *job.Run) error {
		record, err := job.ReadRecord[State](ctx, run.Store, string(config.Archiver))
		if err != nil {
			return err
		}
		d := newDriver(ctx, run, Request{}, record.State)
		d.readOnly = !writes
		err = work(ctx, d)
		if !writes || d.sealer == nil {
			return err
		}
		report, sealErr := d.closeEvidence(ctx)
		record.State.Evidence.note(run.Env, report)
		// The archiver's own next tick raises the alerts.
		record.State.Evidence.Unfinished = report.Unfinished || sealErr != nil || !evidence.Raised(record, run.Env, report)
		return cmp.Or(err, record.Save(ctx), sealErr)
	}
	left := job.TimeLeft(ctx)
	working, cancel := context.WithTimeout(ctx, left-left/30) // leaves time to answer
	defer cancel()
	if !writes {
		return drive(working, run)
	}
	return run.WithLease(ctx, string(config.Archiver), func(run *job.Run) error { return drive(working, run) })
}

// searchBesideViews covers the rows that a repair has set aside, and names the tables of views that are no longer archived.
func searchBesideViews(ctx context.Context, d *driver, search erasure.Search) (found erasure.Findings, _ error) {
	session, err := d.sessions.Take(ctx)
	if err != nil {
		return found, err
	}
	defer d.sessions.GiveBack(session)
	env := d.run.Env
	holdings, err := ledger.Of(env).Holdings(ctx, session, d.now)
	if err != nil {
		return found, err
	}
	for _, table := range slices.SortedFunc(maps.Keys(holdings.Summaries), sqltext.Name.Compare) {
		archived := slices.ContainsFunc(env.Archive.Views, func(view config.View) bool { return view.Table == table })
		if !archived && holdings.Summaries[table].Rows > 0 && search.Reaches(table) {
			found.Unsearched = append(found.Unsearched,
				table.Display()+" is no longer archived: add its view again, so that it and its evidence can be searched")
		}
	}
	aside, err := searchSetAside(ctx, session, env, search)
	found.Count(aside)
	return found, err
}

// searchSetAside deletes whole rows, since what was set aside is no evidence of anything that happened.
func searchSetAside(ctx context.Context, session *snowflake.Session, env *config.Env, search erasure.Search) (erasure.Count, error) {
	count := erasure.Count{Table: evidence.SetAside(env), Column: "DATA", Action: erasure.Delete}
	var views []string
	for _, view := range env.Archive.Views {
		if search.Reaches(view.Table) {
			views = append(views, view.Table.Display())
		}
	}
	parts := sqltext.Parts{
		"table": count.Table, "sought": search.Sought(), "holds": search.Contains("DATA", sqltext.TypeOf(sqltext.Variant)), "ofViews": "TRUE",
	}
	if len(views) < len(env.Archive.Views) {
		parts["ofViews"] = "TABLE_NAME IN (" + sqltext.List(views, sqltext.Literal) + ")"
	}
	var err error
	if search.Apply {
		statement := sqltext.Fill(`
			DELETE FROM {table}
			USING {sought}
			WHERE {ofViews} AND {holds}`, parts)
		count.Rows, err = session.Exec(ctx, statement, search.Binds(statement)...)
	} else {
		query := sqltext.Fill(`
			SELECT COUNT(*) AS N
			FROM {table}
			CROSS JOIN {sought}
			WHERE {ofViews} AND {holds}`, parts)
		count.Rows, err = snowflake.One(ctx, session, func(row snowflake.Row) int64 { return row.Int("N") }, query, search.Binds(query)...)
	}
	if snowflake.NotFound(err) {
		return count, nil
	}
	return count, err
}
