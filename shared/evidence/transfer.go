package evidence

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"firn/shared/archive/ledger"
	"firn/shared/config"
	"firn/shared/evidence/chain"
	"firn/shared/job"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const (
	// mostFiles is Snowflake's limit on the files that one COPY names.
	mostFiles = 1000
	// sideBySide is how many calls to S3 one table makes at a time.
	sideBySide = 8
	// removedFolder holds the lines of rows that have left their period.
	removedFolder = "removed"
)

// transfer moves lines between Snowflake and the evidence bucket. No line passes through this process.
type transfer struct {
	run    *job.Run
	bucket chain.Bucket
	// folder is where the bucket keeps the files, and stage reads that folder.
	folder string
	stage  sqltext.Name
}

func newTransfer(run *job.Run) transfer {
	return transfer{run: run, bucket: chain.Open(run.AWS, run.Env), folder: config.EvidenceData, stage: run.Env.EvidenceStage()}
}

// unloaded is a file that is now in the evidence bucket.
type unloaded struct {
	chain.File
	removals bool
}

var unloadedName = regexp.MustCompile(`(?:^|/)(\d{4}-\d\d(?:-\d\d)?|undated)/(` + removedFolder + `/)?[^/]+$`)

// unload has Snowflake write the LINE of a query to the state bucket, and S3 copy the files to the evidence.
func (t transfer) unload(ctx context.Context, session *snowflake.Session, table sqltext.Name, s shape, lines string) ([]unloaded, error) {
	id := strings.ToLower(rand.Text()[:12])
	folder := id + "/"
	statement := sqltext.Fill(`
		COPY INTO @{stage}/{folder}
		FROM ({lines})
		PARTITION BY ({period} || IFF({removed} IS NULL, '', '/{removedFolder}'))
		FILE_FORMAT = (TYPE = JSON COMPRESSION = GZIP) MAX_FILE_SIZE = 268435456 DETAILED_OUTPUT = TRUE`, sqltext.Parts{
		"stage": t.run.Env.UnloadStage(), "folder": folder, "lines": lines,
		"period": periodOf(timeIn(s.Time), s.Daily), "removed": member(removedKey), "removedFolder": removedFolder,
	})
	var files []unloaded
	var sources []string
	err := session.Each(ctx, func(row snowflake.Row) error {
		if !row.Has("FILE_NAME") || row.Int("ROW_COUNT") == 0 {
			return nil // there was nothing to unload
		}
		name := unloadedName.FindStringSubmatch(row.Text("FILE_NAME"))
		if name == nil {
			return fmt.Errorf("the file %q is in no period's folder", row.Text("FILE_NAME"))
		}
		key := fmt.Sprintf("%s%s/%s/%s_%s_%d.json.gz", t.folder, folderOf(table), name[1], t.run.ID, id, len(files))
		files = append(files, unloaded{chain.File{Key: key, Rows: row.Int("ROW_COUNT"), Period: chain.Period(name[1])}, name[2] != ""})
		sources = append(sources, config.UnloadPrefix+folder+strings.TrimPrefix(name[0], "/"))
		return nil
	}, statement)
	if err != nil {
		return nil, fmt.Errorf("unload the rows of %s: %w", table.Display(), blameStage(err))
	}
	return files, eachAtOnce(len(files), func(i int) (err error) {
		files[i].SHA256, err = t.bucket.CopyIn(ctx, t.run.Store.Bucket, sources[i], files[i].Key)
		if err != nil {
			return blameBucket(err)
		}
		return t.run.Store.Delete(ctx, sources[i])
	})
}

// load puts the lines of some files in a temporary table of the session, after checking that they are the sealed ones.
func (t transfer) load(ctx context.Context, session *snowflake.Session, files []chain.File) (lines sqltext.Name, _ error) {
	lines = ledger.Of(t.run.Env).Schema().With("_LINES")
	if err := eachAtOnce(len(files), func(i int) error { return blameBucket(t.bucket.Check(ctx, files[i])) }); err != nil {
		return lines, err
	}
	if _, err := session.Exec(ctx, "CREATE OR REPLACE TEMPORARY TABLE "+lines.String()+" (LINE VARIANT)"); err != nil {
		return lines, err
	}
	for group := range slices.Chunk(files, mostFiles) {
		expected := map[string]int64{}
		names := sqltext.List(group, func(file chain.File) string {
			expected["/"+t.bucket.Bucket+"/"+file.Key] = file.Rows
			return sqltext.Literal(strings.TrimPrefix(file.Key, t.folder))
		})
		err := session.Each(ctx, func(row snowflake.Row) error {
			if !row.Has("file") {
				return nil
			}
			// Whoever can alter the stage could point it at a copy of their own.
			_, place, _ := strings.Cut(row.Text("file"), ":/")
			if expected[place] == row.Int("rows_loaded") {
				delete(expected, place)
			}
			return nil
		}, sqltext.Fill(`
			COPY INTO {lines}
			FROM @{stage}
			FILES = ({names})
			FILE_FORMAT = (TYPE = JSON)`, sqltext.Parts{"lines": lines, "stage": t.stage, "names": names}))
		if err != nil {
			return lines, fmt.Errorf("read the evidence: %w", blameStage(err))
		}
		if len(expected) > 0 {
			return lines, &sharedError{fmt.Errorf("the stage %s does not read s3://%s/%s: drop it", t.stage.Display(), t.bucket.Bucket, t.folder)}
		}
	}
	return lines, nil
}

// removeStrays deletes the files that some runs copied and never entered in a manifest.
func (t transfer) removeStrays(ctx context.Context, contents *chain.Contents, runs []string) error {
	sealed := map[string]bool{}
	for _, table := range contents.Tables {
		for _, file := range table.Files {
			sealed[file.Key] = true
		}
	}
	for object, err := range t.bucket.List(ctx, t.folder) {
		if err != nil {
			return err
		}
		run, _, _ := strings.Cut(path.Base(*object.Key), "_")
		if !sealed[*object.Key] && slices.Contains(runs, run) {
			if err := t.bucket.Delete(ctx, *object.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

var unsafeInPath = regexp.MustCompile(`[^A-Z0-9_.]`)

// folderOf spells a table's name so that S3, Snowflake and any file system take it, even one that ignores case.
func folderOf(table sqltext.Name) string {
	return unsafeInPath.ReplaceAllStringFunc(table.Display(), func(c string) string { return fmt.Sprintf("-%X", c) })
}

func eachAtOnce(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// sharedError is a failure that every other table would meet too.
type sharedError struct{ error }

func (e *sharedError) Unwrap() error { return e.error }

func blameStage(err error) error {
	const stageFailed, locationNotAllowed snowflake.Code = 91003, 3127
	if snowflake.NotFound(err) || snowflake.Is(err, snowflake.CodeNoPrivilege, snowflake.CodeStageDenied, stageFailed, locationNotAllowed) {
		return &sharedError{err}
	}
	return err
}

func blameBucket(err error) error {
	if _, damaged := errors.AsType[*chain.BrokenError](err); err == nil || damaged || store.Retryable(err) {
		return err
	}
	return &sharedError{err}
}

func filesOf(all []unloaded) (files []chain.File) {
	for _, file := range all {
		files = append(files, file.File)
	}
	return files
}
