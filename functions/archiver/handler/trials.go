package handler

import (
	"context"
	"errors"
	"fmt"

	"firn/shared/archive"
	"firn/shared/config"
	"firn/shared/evidence"
	"firn/shared/job"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

func trials(env *config.Env) []job.Trial {
	trials := sessionTrials()
	if len(env.Archive.Views) == 0 {
		return trials
	}
	trials = append(trials, []job.Trial{{
		Name: "archive events", Jobs: "archive: {views: [{name: EVENTS, kind: event, time: SEEN, key: [ID]}]}", Do: tryEvents,
		Assumes: "a row and its archived copy have the same HASH, VARIANT included, also once a column has a wider type",
	}, {
		Name: "archive figures", Jobs: "archive: {views: [{name: FIGURES, kind: bucket, time: SEEN, key: [ID]}]}", Do: tryFigures,
		Assumes: "MERGE updates a row that has changed, and reports its counts under the documented names",
	}, {
		Name: "archive states", Jobs: "archive: {views: [{name: STATES, kind: state, key: [ID]}]}", Do: tryStates,
		Assumes: "one MERGE can close a row's old version and add its new one",
	}}...)
	if env.Seals() {
		trials = append(trials, job.Trial{
			Name: "sealing", Do: trySealing,
			Assumes: "an unload sees the rows of its open transaction and does not commit it, names each file by its period, " +
				"and writes values that read back exactly; and that S3 gives the SHA-256 of a copy",
		})
	}
	if _, archived := env.Archive.View("ACCESS_HISTORY"); archived {
		trials = append(trials, job.Trial{
			Name: "lineage", Do: tryLineage,
			Jobs:    "archive: {views: [{name: ACCESS_HISTORY, kind: event, time: QUERY_START_TIME, key: [QUERY_ID]}]}",
			Assumes: "Snowflake takes the nested FLATTENs with which lineage reads ACCESS_HISTORY",
		})
	}
	return trials
}

// change is a script that changes the trial's source, and how many rows the archiver should then add and update.
type change struct {
	script         string
	added, updated int64
}

// archiveAfter archives the trial's view after each change, and in the end verifies it.
func archiveAfter(ctx context.Context, s *job.Scratch, changes ...change) error {
	for _, c := range changes {
		if err := s.Exec(ctx, c.script); err != nil {
			return err
		}
		result, err := archive.Archive(ctx, s.Run, archive.Request{})
		if err := endedAs(archive.Archived, result, err); err != nil {
			return err
		}
		if o := result.Views[0]; o.Added != c.added || o.Updated != c.updated {
			return fmt.Errorf("a run added %d rows and updated %d, and not %d and %d", o.Added, o.Updated, c.added, c.updated)
		}
	}
	result, err := archive.Verify(ctx, s.Run, archive.Request{})
	return endedAs(archive.Verified, result, err)
}

func endedAs(want archive.Status, result archive.Result, err error) error {
	if err != nil {
		return err
	}
	if o := result.Views[0]; o.Status != want {
		return fmt.Errorf("the view's status was %s, and not %s. %s", o.Status, want, o.Reason)
	}
	return nil
}

func tryEvents(ctx context.Context, s *job.Scratch) error {
	err := archiveAfter(ctx, s, change{added: 2, script: `
		CREATE TABLE {scratch}.SOURCE_EVENTS (ID NUMBER, SEEN TIMESTAMP_LTZ(3), N NUMBER(9,2), F FLOAT, S VARCHAR(5), V VARIANT);
		INSERT INTO {scratch}.SOURCE_EVENTS
		SELECT 1, DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 1.25, 0.1::FLOAT, 'é', PARSE_JSON('{"b": 1.50, "a": [null]}')
		UNION ALL
		SELECT 2, DATEADD(HOUR, -4, CURRENT_TIMESTAMP()), NULL, NULL, NULL, NULL`,
	}, change{added: 1, script: `
		CREATE OR REPLACE TABLE {scratch}.SOURCE_EVENTS (ID NUMBER, SEEN TIMESTAMP_LTZ(3), N NUMBER(20,4), F FLOAT, S VARCHAR, V VARIANT);
		INSERT INTO {scratch}.SOURCE_EVENTS SELECT ID, SEEN, N, F, S, V FROM {scratch}.EVENTS;
		INSERT INTO {scratch}.SOURCE_EVENTS (ID, SEEN, N) SELECT 3, DATEADD(HOUR, -6, CURRENT_TIMESTAMP()), 0.0625`,
	})
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT ID, N::FLOAT, F, S, V:b::FLOAT FROM {scratch}.EVENTS ORDER BY ID`,
		"1|1.25|0.1|é|1.5", "2|NULL|NULL|NULL|NULL", "3|0.0625|NULL|NULL|NULL")
}

func tryFigures(ctx context.Context, s *job.Scratch) error {
	err := archiveAfter(ctx, s, change{added: 1, script: `
		CREATE TABLE {scratch}.SOURCE_FIGURES (ID NUMBER, SEEN TIMESTAMP_LTZ, N NUMBER);
		INSERT INTO {scratch}.SOURCE_FIGURES SELECT 1, DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 1`,
	}, change{updated: 1, script: `UPDATE {scratch}.SOURCE_FIGURES SET N = 2`})
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT ID, N FROM {scratch}.FIGURES`, "1|2")
}

func tryStates(ctx context.Context, s *job.Scratch) error {
	err := archiveAfter(ctx, s, change{added: 2, script: `
		CREATE TABLE {scratch}.SOURCE_STATES (ID NUMBER, S VARCHAR);
		INSERT INTO {scratch}.SOURCE_STATES VALUES (1, 'old'), (2, 'same')`,
	}, change{added: 1, updated: 1, script: `UPDATE {scratch}.SOURCE_STATES SET S = 'new' WHERE ID = 1`})
	if err != nil {
		return err
	}
	return s.Expect(ctx, `SELECT S, _VALID_TO IS NULL FROM {scratch}.STATES ORDER BY S`, "new|true", "old|false", "same|true")
}

func trySealing(ctx context.Context, s *job.Scratch) error {
	err := s.Exec(ctx, `
		CREATE TABLE {scratch}.ORIGINAL (SEEN TIMESTAMP_LTZ, ZONED TIMESTAMP_TZ, F FLOAT, N NUMBER(38,9), S VARCHAR, V VARIANT);
		INSERT INTO {scratch}.ORIGINAL
		SELECT COLUMN1::TIMESTAMP_LTZ, COLUMN1::TIMESTAMP_TZ, COLUMN2::FLOAT, COLUMN3::NUMBER(38,9), COLUMN4, PARSE_JSON(COLUMN5)
		FROM VALUES
		  ('2024-03-01 10:00:00.123456789 +05:30', '0.30000000000000004', '12345678901234567890123456789.123456789', 'é"', '{"a": [1.5, null]}'),
		  ('2024-04-01 10:00:00 -08:00', '5e-324', '-0.000000001', '', '"text"'),
		  (NULL, 'NaN', NULL, NULL, NULL);
		CREATE TABLE {scratch}.SEALED LIKE {scratch}.ORIGINAL`)
	if err != nil {
		return err
	}
	readBack, err := evidence.Try(ctx, s, s.Schema.With("SEALED"), "SEEN", `INSERT INTO {scratch}.SEALED SELECT * FROM {scratch}.ORIGINAL`)
	if err != nil {
		return err
	}
	const values = `SEEN, TO_VARCHAR(ZONED, 'YYYY-MM-DD"T"HH24:MI:SS.FF9TZH:TZM'), F, N, S, TO_JSON(V)`
	changed := sqltext.Fill(`SELECT {values} FROM {original} MINUS SELECT {values} FROM ({readBack})`,
		sqltext.Parts{"values": values, "original": s.Schema.With("ORIGINAL"), "readBack": readBack})
	return errors.Join(s.Expect(ctx, changed), s.Expect(ctx, `SELECT COUNT(*) AS COMMITTED FROM {scratch}.SEALED`, "0"))
}

func tryLineage(ctx context.Context, s *job.Scratch) error {
	err := archiveAfter(ctx, s, change{added: 1, script: `
		CREATE TABLE {scratch}.SOURCE_ACCESS_HISTORY (
		  QUERY_ID VARCHAR, QUERY_START_TIME TIMESTAMP_LTZ, USER_NAME VARCHAR, PARENT_QUERY_ID VARCHAR, ROOT_QUERY_ID VARCHAR,
		  DIRECT_OBJECTS_ACCESSED ARRAY, BASE_OBJECTS_ACCESSED ARRAY, OBJECTS_MODIFIED ARRAY, OBJECT_MODIFIED_BY_DDL OBJECT);
		INSERT INTO {scratch}.SOURCE_ACCESS_HISTORY (QUERY_ID, QUERY_START_TIME, USER_NAME, OBJECTS_MODIFIED)
		SELECT 'trial', DATEADD(HOUR, -5, CURRENT_TIMESTAMP()), 'TRIAL', PARSE_JSON('[{
		  "objectDomain": "Table", "objectId": 2, "objectName": "D.S.TARGET",
		  "columns": [{"columnId": 2, "columnName": "B", "baseSources": [], "directSources": [
		    {"objectDomain": "Table", "objectId": 1, "objectName": "D.S.SOURCE", "columnName": "A"}]}]}]')::ARRAY`,
	})
	if err == nil {
		err = lineage.Derive(ctx, s.Run, true)
	}
	if err != nil {
		return err
	}
	return s.Expect(ctx, `
		SELECT SOURCE_NAME, SOURCE_COLUMN, TARGET_NAME, TARGET_COLUMN
		FROM {scratch}.EDGES
		WHERE SOURCE_COLUMN <> ''`, "D.S.SOURCE|A|D.S.TARGET|B")
}
