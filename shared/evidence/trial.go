package evidence

import (
	"context"
	"crypto/rand"
	"errors"

	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Try unloads a trial's table inside the transaction that fills it, as a batch does, and then rolls that back.
// It returns a query for the rows as the files gave them back. The files never leave the state bucket, and are deleted.
func Try(ctx context.Context, s *job.Scratch, table sqltext.Name, time sqltext.Ident, fill string) (query string, err error) {
	columns, err := s.Session.Describe(ctx, table)
	if err != nil {
		return "", err
	}
	rows := shape{chain.Shape{Time: time}}.absorb(columns)
	t := transfer{run: s.Run, bucket: chain.Bucket{Store: s.Run.Store}, folder: config.UnloadPrefix, stage: s.Run.Env.UnloadStage()}
	if err := s.Exec(ctx, "BEGIN; "+fill); err != nil {
		return "", err
	}
	lines := sqltext.Fill("SELECT {line} AS LINE FROM {table}", sqltext.Parts{"line": rows.encode(columns), "table": table})
	files, err := t.unload(ctx, s.Session, table, rows, lines)
	defer func() {
		for _, file := range files {
			err = errors.Join(err, t.bucket.Delete(ctx, file.Key))
		}
	}()
	if err := errors.Join(blameSetup(err), s.Exec(ctx, "ROLLBACK")); err != nil {
		return "", err
	}

	loaded, err := t.load(ctx, s.Session, filesOf(files))
	if err != nil {
		return "", err
	}
	query = sqltext.Fill("SELECT {columns} FROM {lines}", sqltext.Parts{"columns": rows.decode(), "lines": loaded})
	return query, blameSetup(tryStage(ctx, s.Session, s.Run.Env, loaded))
}

// tryStage has Snowflake look in the evidence bucket for files that are not there.
func tryStage(ctx context.Context, session *snowflake.Session, env *config.Env, lines sqltext.Name) error {
	_, err := session.Exec(ctx, sqltext.Fill("COPY INTO {lines} FROM @{stage}/doctor-{random}/ FILE_FORMAT = (TYPE = JSON)",
		sqltext.Parts{"lines": lines, "stage": env.EvidenceStage(), "random": rand.Text()}))
	return blameStage(err)
}

// blameSetup tells a stage or bucket that cannot be used from an assumption that is wrong.
func blameSetup(err error) error {
	if _, shared := errors.AsType[*sharedError](err); shared {
		return errors.Join(job.ErrNotSetUp, err)
	}
	return err
}
