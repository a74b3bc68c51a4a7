package table

import (
	"context"
	"fmt"
	"strings"

	"firn/shared/config"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Sink carries one batch's rows from its reader to the temporary table.
type Sink interface {
	// Input is where the reader puts the rows.
	Input() flatten.Sink
	// Clear removes what the sink has stored outside this process.
	Clear(ctx context.Context) error
	// deliver fails unless exactly want rows arrive in the table.
	deliver(ctx context.Context, session *snowflake.Session, table sqltext.Name, columns []sqltext.Column, want int64) error
}

// BindSink holds the rows in memory, and sends them with bound INSERTs.
type BindSink struct{ rows flatten.Rows }

// Input implements Sink.
func (s *BindSink) Input() flatten.Sink { return &s.rows }

// Clear implements Sink.
func (*BindSink) Clear(context.Context) error { return nil }

func (s *BindSink) deliver(
	ctx context.Context, session *snowflake.Session, table sqltext.Name, columns []sqltext.Column, want int64,
) error {
	inserted, err := session.Insert(ctx, table, columns, s.rows.Values)
	if err == nil && inserted != want {
		return fmt.Errorf("INSERT took %d of the batch's %d rows, so it will be tried again", inserted, want)
	}
	return err
}

// StageSink writes the rows to the stage as gzip CSV, for COPY to read.
type StageSink struct {
	env     *config.Env
	stage   Stage
	folder  string
	parts   flatten.Parts
	written []string
}

// NewStageSink makes the sink of one batch.
func NewStageSink(env *config.Env, stage Stage, batchID string) *StageSink {
	s := &StageSink{env: env, stage: stage, folder: env.StageFolder() + batchID + "/"}
	s.parts.Put = s.put
	return s
}

// Input implements Sink.
func (s *StageSink) Input() flatten.Sink { return &s.parts }

// Clear implements Sink.
func (s *StageSink) Clear(ctx context.Context) error {
	return inbox.Each(ctx, s.written, s.stage.Delete)
}

func (s *StageSink) put(ctx context.Context, part string, data []byte) error {
	s.written = append(s.written, s.folder+part)
	if err := s.stage.Put(ctx, s.folder+part, data); err != nil {
		return fmt.Errorf("write to the stage: %w", err)
	}
	return nil
}

// deliver checks COPY's count, since a COPY can succeed and load nothing.
func (s *StageSink) deliver(
	ctx context.Context, session *snowflake.Session, table sqltext.Name, columns []sqltext.Column, want int64,
) error {
	fields := make([]string, len(columns))
	for i := range fields {
		fields[i] = fmt.Sprint("$", i+1)
	}
	statement := sqltext.Fill(`
		COPY INTO {table}
		FROM (SELECT {fields} FROM @{stage}/{folder})
		FILE_FORMAT = ({format})
		ON_ERROR = ABORT_STATEMENT`, sqltext.Parts{
		"table": table, "stage": s.env.Snowflake.Stage, "folder": s.folder + s.parts.Folder(), "format": flatten.FileFormat,
		"fields": strings.Join(fields, ", "),
	})
	var copied int64
	err := session.Each(ctx, func(row snowflake.Row) error {
		if row.Has("rows_loaded") { // with no file, the only column is a status
			copied += row.Int("rows_loaded")
		}
		return nil
	}, statement)
	if err == nil && copied != want {
		return fmt.Errorf("COPY loaded %d of the %d rows staged, so the batch will be tried again; "+
			"if this lasts, check that the stage %s points at %s", copied, want, s.env.Snowflake.Stage.Display(), s.env.StageLocation())
	}
	return err
}
