package handler

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/job"
	"firn/shared/load"
	"firn/shared/load/inbox"
	"firn/shared/sqltext"
)

func trials(env *config.Env) []job.Trial {
	if len(env.Loads) == 0 {
		return nil
	}
	trials := []job.Trial{{
		Name: "append", Jobs: "loads: [{name: appended}]", Do: tryAppend,
		Assumes: "COPY counts its rows and keeps every character, NULL stays apart from the empty text, and a cast loses no digit",
	}, {
		Name: "widen", Jobs: "loads: [{name: widened}]", Do: tryWidening,
		Assumes: "ADD COLUMN takes several columns, and a column keeps its values when the loader gives it a wider type",
	}, {
		Name: "merge", Jobs: "loads: [{name: merged, write: merge, key: id, order_by: n, deleted_when: {field: op, is: D}}]", Do: tryMerge,
		Assumes: "the loader's MERGE inserts, updates and deletes by key",
	}, {
		Name: "locks", Do: tryLocks,
		Assumes: "an UPDATE locks its table until the commit, and the statements after a wait for that lock see what was committed",
	}}
	if len(env.Streams()) > 0 {
		trials = append(trials, job.Trial{
			Name: "stream", Jobs: "loads: [{name: streamed, mode: stream}]", Do: tryStream,
			Assumes: "an INSERT takes 10,000 bound values, and keeps every character of them",
		})
	}
	for _, direct := range env.DirectLoads() {
		trials = append(trials, job.Trial{
			Name:    "direct load " + direct.Name,
			Do:      func(ctx context.Context, s *job.Scratch) error { return tryDirect(ctx, s, *direct) },
			Assumes: "COPY reads a file of this load and reports it, and METADATA$FILENAME is the file's whole key",
		})
	}
	return trials
}

// loadTexts loads each text as a batch of its own.
func loadTexts(ctx context.Context, s *job.Scratch, texts ...string) error {
	settings := &s.Run.Env.Loads[0]
	var files []load.Object
	for _, text := range texts {
		files = append(files, inbox.Message(settings, "trial.json", text))
	}
	_, err := load.Try(ctx, s.Run, settings, files...)
	return err
}

// The texts that a CSV file or a bound value is most likely to change, as JSON and as they should arrive.
const (
	awkwardJSON = `"\\N a,\"b\"\n\\ é😀 "`
	awkwardText = "\\N a,\"b\"\n\\ é😀 "
)

func tryAppend(ctx context.Context, s *job.Scratch) error {
	const file = `
		{"id": 1, "note": ` + awkwardJSON + `, "big": 18260702004593907, "at": "2024-03-01T10:00:00.123456+01:00", "tags": ["x"]}
		{"id": 2, "note": ""}
		{"id": 3, "note": null}
		{"id": broken}`
	if err := loadTexts(ctx, s, file, file); err != nil {
		return err
	}
	return errors.Join(
		s.Expect(ctx, `SELECT ID, NOTE, BIG, "AT", TAGS[0]::VARCHAR FROM {scratch}.APPENDED ORDER BY ID`,
			"1|"+awkwardText+"|18260702004593907|2024-03-01T09:00:00.123456Z|x", "2||NULL|NULL|NULL", "3|NULL|NULL|NULL|NULL"),
		s.Expect(ctx, `SELECT RECORDS, QUARANTINED FROM {scratch}.FILES WHERE LOAD_NAME = 'appended'`, "3|1"),
		s.Expect(ctx, `SELECT COUNT(*) FROM {scratch}.QUARANTINE WHERE LOAD_NAME = 'appended'`, "1"),
	)
}

func tryWidening(ctx context.Context, s *job.Scratch) error {
	err := loadTexts(ctx, s,
		`{"id": 1, "price": 7, "day": "2024-03-01", "code": 12}`,
		`{"id": 2, "price": 2.5, "day": "2024-03-02T09:00:00Z", "code": "007", "a": true, "b": "new"}`)
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT ID, PRICE::FLOAT, DAY, CODE, A, B FROM {scratch}.WIDENED WHERE _UNMAPPED_DATA IS NULL ORDER BY ID`,
		"1|7|2024-03-01T00:00:00Z|12|NULL|NULL", "2|2.5|2024-03-02T09:00:00Z|007|true|new")
}

func tryMerge(ctx context.Context, s *job.Scratch) error {
	err := loadTexts(ctx, s, `
		{"op": "I", "id": 1, "n": 1}
		{"op": "I", "id": 2, "n": 1}
		{"op": "I", "id": 3, "n": 5}`, `
		{"op": "U", "id": 1, "n": 2}
		{"op": "D", "id": 2, "n": 2}
		{"op": "U", "id": 3, "n": 2}
		{"op": "I", "id": 4, "n": 2}`)
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT ID, N FROM {scratch}.MERGED ORDER BY ID`, "1|2", "3|5", "4|2")
}

func tryStream(ctx context.Context, s *job.Scratch) error {
	const events = 2500 // with the loader's own columns, that fills a statement
	var message strings.Builder
	for id := range events {
		fmt.Fprintf(&message, `{"id": %d, "note": %s}`+"\n", id, awkwardJSON)
	}
	if err := loadTexts(ctx, s, message.String()); err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT NOTE, COUNT(DISTINCT ID) FROM {scratch}.STREAMED GROUP BY NOTE`, fmt.Sprint(awkwardText, "|", events))
}

// tryDirect loads one of the user's own files, since firn may not write to a load's folder.
func tryDirect(ctx context.Context, s *job.Scratch, settings config.Load) error {
	const smallFile = 16 << 20
	key, err := load.SampleKey(ctx, s.Run, &settings, smallFile)
	if err != nil {
		return err
	}
	table := s.Run.Env.FolderStage(&settings).Object // which no other load has
	settings.Table.Name = s.Schema.With(table)
	var result load.Result
	if key != "" {
		result, err = load.Try(ctx, s.Run, &settings, load.Object{Key: key})
	}
	switch {
	case err != nil:
		return err
	case result.Pending > 0:
		return fmt.Errorf("%s would stay pending: %s", key, result.Files[0].Reason)
	case len(result.Tables) == 0 || result.Tables[0].Rows == 0:
		return job.ErrNothingToTry // there is no small file, or it is at fault itself
	}
	query := sqltext.Fill(`SELECT _FILE, COUNT(*) FROM {table} GROUP BY _FILE`, sqltext.Parts{"table": settings.Table.Name})
	return s.Expect(ctx, query, fmt.Sprint(key, "|", result.Tables[0].Rows))
}
