package table

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"firn/shared/config"
	"firn/shared/load/batch"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
	"firn/shared/sqltext"
)

// The fields of a row in the batch's list of files, after those that all rows share.
const (
	fieldSHA256 = flatten.FieldName + 1 + iota
	fieldVersion
	fieldETag
	fieldBytes
	fieldRecords
	fieldBad
	fieldUnmapped
	fieldReplayID
	fieldQuarantinedAt
	fieldUploadedAt
	fieldTurn // from 1, in the order of upload; 0 for a replayed record, whose file has had its turn
)

// ListFiles adds to the sink a row for each judged file, and a quarantine row for each that is refused whole.
func ListFiles(ctx context.Context, load *config.Load, b *batch.Batch, sink flatten.Sink) error {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	turns := map[*batch.File]int64{}
	for i, f := range b.InUploadOrder() {
		if !f.IsRecord() {
			turns[f] = int64(i + 1)
		}
	}
	var rows [][]string
	for i, f := range b.Files {
		if f.Status == batch.Pending {
			continue
		}
		index := strconv.Itoa(i)
		digest := f.Digest
		if f.Skip {
			digest = "" // keeps it out of the ledger
		}
		replay := cmp.Or(f.Replay, &batch.Replay{Since: b.At})
		rows = append(rows, []string{
			fileRows, index, f.Key, digest, f.Version, inbox.BareETag(f.ETag), number(f.Size),
			number(f.Outcome.Rows), number(f.Outcome.Bad), number(f.Outcome.Unmapped),
			replay.ID, replay.Since.UTC().Format(sqltext.TimeLayout),
			b.Uploaded(f).UTC().Format(sqltext.TimeLayout), number(turns[f]),
		})
		refusal, refused := errors.AsType[*decode.Error](f.Outcome.Err)
		if !refused {
			continue
		}
		// A message is nowhere else, so its row keeps its text.
		raw, err := flatten.OptionsOf(load).Redact(f.Body)
		if err != nil {
			return err
		}
		const noOffset = "" // which is what marks a whole file
		line := number(max(refusal.Line, 1))
		rows = append(rows, []string{quarantineRows, index, f.Key, line, noOffset, refusal.Reason, cmp.Or(raw, f.Message)})
	}
	b.StagedRows += int64(len(rows))
	return sink.Append(ctx, rows)
}

// files is a subquery that gives the batch's list of files, with names and types.
func (s Staged) files() string {
	return sqltext.Fill(`
		(SELECT {index} AS FILE_INDEX, {name} AS FILE, {sha256} AS SHA256, {version} AS VERSION_ID, {etag} AS ETAG,
		   {bytes} AS BYTES,
		   {records} AS RECORDS,
		   {bad} AS QUARANTINED,
		   {unmapped} AS UNMAPPED,
		   {replayID} AS REPLAY_ID,
		   TRY_CAST({quarantinedAt} AS TIMESTAMP_LTZ) AS QUARANTINED_AT,
		   TRY_CAST({uploadedAt} AS TIMESTAMP_LTZ) AS UPLOADED_AT, {turn} AS TURN
		 FROM {staged} s
		 WHERE {kind} = '{files}')`, sqltext.Parts{
		"index":         field(flatten.FieldFile),
		"name":          field(flatten.FieldName),
		"sha256":        field(fieldSHA256),
		"version":       field(fieldVersion),
		"etag":          field(fieldETag),
		"bytes":         numberIn(fieldBytes),
		"records":       numberIn(fieldRecords),
		"bad":           numberIn(fieldBad),
		"unmapped":      numberIn(fieldUnmapped),
		"replayID":      field(fieldReplayID),
		"quarantinedAt": field(fieldQuarantinedAt),
		"uploadedAt":    field(fieldUploadedAt),
		"turn":          field(fieldTurn),
		"staged":        s.name,
		"kind":          field(flatten.FieldTable),
		"files":         fileRows,
	})
}
