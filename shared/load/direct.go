package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"firn/shared/config"
	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const (
	// directBatchBytes is larger than batchBytes, since Snowflake reads files side by side.
	directBatchBytes = 2 << 30
	// largeFile is the least that can use up a run by itself. With less, the warehouse is at fault.
	largeFile = 16 << 20
)

var (
	errTooLarge  = &decode.Error{Reason: "Snowflake ran out of time on this file in three runs: split it, or make the loader's warehouse larger and replay it"}
	errRewritten = errors.New("the file was uploaded again while Snowflake read it")
)

// copies reports whether Snowflake reads the file itself. A record or a message
// that is left from before a change of mode is in no bucket, and is flattened.
func (l *loader) copies(f *file) bool {
	return l.Mode == config.Direct && !f.isRecord() && !f.isMessage()
}

// current is what a key holds now, which is all that COPY can read: it takes no version id.
type current struct {
	Object
	modified time.Time

	flatten.Outcome
	// complaint is Snowflake's own account of a bad file. It can quote data.
	complaint string
}

// holds reports whether these are the bytes that were announced.
func (c *current) holds(announced Object) bool {
	if announced.ETag != "" {
		return bareETag(announced.ETag) == c.ETag
	}
	return !announced.pinned() || announced.Version == c.Version
}

// copyDirect takes the place of flatten. Snowflake reads the files into a temporary
// table, so that nothing lasts, not even in COPY's own memory, until the batch commits.
func (l *loader) copyDirect(ctx context.Context, b *batch) error {
	b.staged = &flatten.Batch{Files: make([]flatten.Outcome, len(b.files))}
	var keys []string
	for _, f := range b.files {
		keys = append(keys, f.Key)
	}
	held, err := l.lookAt(ctx, keys)
	if err != nil {
		return err
	}
	entered, err := l.findEntered(ctx, keys)
	if err != nil {
		return err
	}

	sources := make([]*current, len(b.files))
	var wanted []*current
	for i, f := range b.files {
		c := held[f.Key]
		readable := c.Err == nil && c.holds(f.Object)
		if readable {
			f.Version, f.ETag, f.Size = cmp.Or(f.Version, c.Version), c.ETag, c.Size
		}
		// One with unmapped values is read again, in case the run that loaded it died before it could tell of them.
		unmapped, loaded := entered[f.contentID()]
		f.sha256, f.entered = byETag+bareETag(f.ETag), loaded && (unmapped == 0 || !readable || f.refusal != nil)
		switch outcome := &b.staged.Files[i]; {
		case f.entered:
		case f.refusal == errKillsRuns:
			outcome.Err = errTooLarge
		case f.refusal != nil:
			outcome.Err = f.refusal
		case !readable:
			outcome.Err = cmp.Or(c.Err, error(errReplaced))
		case c.Size > 0: // an empty file, such as _SUCCESS, is no Parquet, but has no record to lose
			sources[i] = c
			remember(&wanted, c)
		}
	}
	if len(wanted) == 0 {
		return nil
	}

	if err := l.copyFiles(ctx, wanted); err != nil {
		return err
	}
	if err := l.discardChanged(ctx, wanted); err != nil {
		return err
	}
	err = l.layOut(ctx, b, held)
	if failure, rejected := dataError(err); rejected {
		return rejectedRows{failure}
	} else if err != nil {
		return err
	}
	for i, c := range sources {
		if c != nil {
			b.staged.Files[i], b.files[i].complaint = c.Outcome, c.complaint
		}
	}
	return nil
}

// lookAt asks S3 what each key holds.
func (l *loader) lookAt(ctx context.Context, keys []string) (map[string]*current, error) {
	held := map[string]*current{}
	var distinct []*current
	for _, key := range keys {
		if held[key] == nil {
			held[key] = &current{Object: Object{Key: key}}
			distinct = append(distinct, held[key])
		}
	}
	return held, each(ctx, distinct, func(ctx context.Context, c *current) error {
		head, err := l.landing.Client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &l.landing.Bucket, Key: &c.Key})
		switch {
		case store.Status(err) == http.StatusNotFound:
			c.Err = errDeleted
		case err != nil:
			c.Err = fmt.Errorf("read %s: %w", c.Key, err)
		case archived(head):
			c.Err = errArchived
		default:
			c.Version, c.ETag, c.Size = aws.ToString(head.VersionId), bareETag(aws.ToString(head.ETag)), aws.ToInt64(head.ContentLength)
			c.modified = aws.ToTime(head.LastModified)
		}
		return ctx.Err()
	})
}

func archived(head *s3.HeadObjectOutput) bool {
	cold := head.StorageClass == types.StorageClassGlacier || head.StorageClass == types.StorageClassDeepArchive
	return head.ArchiveStatus != "" || cold && !strings.Contains(aws.ToString(head.Restore), `ongoing-request="false"`)
}

// findEntered counts, by content, the unmapped values of the files that the ledger has under these keys. Asking
// first spares a large file a second COPY, and one that was loaded and then replaced a false quarantine.
func (l *loader) findEntered(ctx context.Context, keys []string) (map[fileID]int64, error) {
	if err := l.wake(ctx); err != nil {
		return nil, err
	}
	// The warehouse is awake, so `every` must pass before the next try, even if nothing comes of this one.
	l.state.Committed = l.run.Now()
	entered := map[fileID]int64{}
	for _, group := range inGroups(keys, sqltext.Literal) {
		err := l.session.Each(ctx, func(row snowflake.Row) error {
			entered[Object{Key: row.Text("FILE"), ETag: row.Text("ETAG")}.contentID()] = row.Int("UNMAPPED")
			return nil
		}, fmt.Sprintf("SELECT l.FILE, l.ETAG, l.UNMAPPED FROM %s l WHERE l.ETAG IS NOT NULL AND %s AND l.FILE IN (%s)",
			l.own.ledger, l.ownEntry(), sqltext.List(group, sqltext.Literal)))
		if err != nil {
			return nil, err
		}
	}
	return entered, nil
}

// discardChanged looks at the files again. Of one that changed meanwhile, nobody can say which bytes COPY read.
func (l *loader) discardChanged(ctx context.Context, files []*current) error {
	var keys []string
	for _, c := range files {
		keys = append(keys, c.Key)
	}
	after, err := l.lookAt(ctx, keys)
	if err != nil {
		return err
	}
	var changed []*current
	for _, c := range files {
		switch now := after[c.Key]; {
		case now.Err != nil:
			c.Outcome = now.Outcome
		case now.ETag != c.ETag:
			c.Outcome = flatten.Outcome{Err: errReplaced}
		case now.Version != c.Version || !now.modified.Equal(c.modified): // other bytes may have come and gone
			c.Outcome = flatten.Outcome{Err: errRewritten}
		default:
			continue
		}
		c.complaint, changed = "", append(changed, c)
	}
	return l.discard(ctx, changed)
}

// discard takes the files' rows out of the temporary table.
func (l *loader) discard(ctx context.Context, files []*current) error {
	key := func(c *current) string { return sqltext.Literal(c.Key) }
	for _, group := range inGroups(files, key) {
		if _, err := l.session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE FILE IN (%s)", l.own.copied, sqltext.List(group, key))); err != nil {
			return err
		}
	}
	return nil
}

// blameTimeout counts a run that ran out of time in Snowflake against its batch's large file, if it has just one.
func (l *loader) blameTimeout(batch []*file) {
	large := slices.DeleteFunc(slices.Clone(batch), func(f *file) bool { return f.Size < largeFile || f.refusal != nil })
	if len(large) != 1 {
		return
	}
	if l.state.Deaths == nil {
		l.state.Deaths = map[fileID]int{}
	}
	l.state.Deaths[large[0].notedAs]++
}
