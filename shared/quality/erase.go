package quality

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"firn/shared/config"
	"firn/shared/erasure"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Erase counts the results of the groups that are a value, which are all that the checker keeps of a table's rows.
// With Apply it deletes them, and forgets the groups. A group that its table still has comes back with the next check.
func Erase(ctx context.Context, run *job.Run, search erasure.Search) (found erasure.Findings, err error) {
	results := run.Env.Schema(schemaName).With("RESULTS")
	group := sqltext.Column{Name: "GROUP_VALUES", Type: sqltext.TypeOf(sqltext.Variant)}
	found.Located, err = search.Locate(results, []sqltext.Column{group}, erasure.WholeValue)
	if err != nil || search.Check || !search.Covers(results, group.Name) {
		return found, err
	}
	parts := sqltext.Parts{"results": results, "sought": search.Sought(), "holds": search.Equals(group.Name.String(), group.Type)}
	session, err := run.Connect(ctx)
	if err != nil {
		return found, err
	}
	query := sqltext.Fill(`
		SELECT COUNT(*) AS N
		FROM {results}
		CROSS JOIN {sought}
		WHERE {holds}`, parts)
	rows, err := snowflake.One(ctx, session, func(row snowflake.Row) int64 { return row.Int("N") }, query, search.Binds(query)...)
	if snowflake.NotFound(err) || snowflake.Is(err, snowflake.CodeInvalidIdentifier) { // no check has stored a group yet
		return found, nil
	}
	if err == nil && rows > 0 && search.Apply {
		err = run.WithLease(ctx, string(config.Checker), func(run *job.Run) error {
			return eraseGroups(ctx, run, search, sqltext.Fill(`
				DELETE FROM {results}
				USING {sought}
				WHERE {holds}`, parts))
		})
	}
	if err != nil {
		return found, err
	}
	found.Count(erasure.Count{Table: results, Column: group.Name, Rows: rows, Action: erasure.Delete})
	return found, nil
}

// eraseGroups deletes the results last, since they are how another try would know that there is something to do.
func eraseGroups(ctx context.Context, run *job.Run, search erasure.Search, deleteResults string) error {
	if err := eraseAlerts(ctx, run, search); err != nil {
		return err
	}
	session, err := run.Connect(ctx)
	if err != nil {
		return err
	}
	s := newStore(session, run.Env)
	memories, err := s.memories(ctx)
	if err != nil {
		return err
	}
	var labels []string
	var state [][]any
	for label, m := range memories {
		if !m.forgetGroups(search) {
			continue
		}
		encoded, err := json.Marshal(m)
		if err != nil {
			return err
		}
		labels = append(labels, label)
		state = append(state, []any{label, string(encoded)})
	}
	return session.Transact(ctx, func() error {
		if err := s.forget(ctx, labels); err != nil {
			return err
		}
		if _, err := session.Insert(ctx, s.schema.With("STATE"), stateColumns, state); err != nil {
			return err
		}
		_, err := session.Exec(ctx, deleteResults, search.Binds(deleteResults)...)
		return err
	})
}

// eraseAlerts leaves the problems standing, without the words that name a group. The next check writes those afresh.
func eraseAlerts(ctx context.Context, run *job.Run, search erasure.Search) error {
	record, err := job.ReadRecord[State](ctx, run.Store, string(config.Checker))
	if err != nil {
		return err
	}
	for _, problem := range record.Problems {
		if search.IsIn(problem.Detail + "\n" + problem.Action) {
			problem.Detail = "The details named a group that has been erased."
			problem.Action = fmt.Sprintf("Run `firn check --env %s`.", run.Env.Name)
		}
	}
	return record.Save(ctx)
}

// forgetGroups reports whether any group had a value. An answer that had one goes whole, and so is asked for again.
func (m *memory) forgetGroups(search erasure.Search) (changed bool) {
	holds := func(g Group) bool {
		for _, value := range g.values() {
			if search.Is(fmt.Sprint(value)) {
				changed = true
				return true
			}
		}
		return false
	}
	for _, r := range m.Rules {
		maps.DeleteFunc(r.Groups, func(g Group, _ groupMemory) bool { return holds(g) })
		for probe, groups := range r.GroupAnswers {
			if slices.ContainsFunc(slices.Collect(maps.Keys(groups)), holds) {
				delete(r.GroupAnswers, probe)
				delete(r.Answers, probe)
			}
		}
	}
	return changed
}
