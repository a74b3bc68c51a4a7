package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/gofrs/flock"
)

const (
	// Folder is where local's data lasts, beside the configuration.
	Folder = ".firn"

	databaseFile = "snowflake.duckdb"
	setupFile    = "setup.sql"
	lockFile     = "lock"
)

// Claim waits until no other process is using a sandbox's folder, and makes the
// folder if need be. The system releases the claim of a process that is killed.
func Claim(ctx context.Context, dir string, waiting func()) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("make the folder for local data: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	held, err := lock.TryLock()
	if err == nil && !held {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return lock.Unlock, nil
}

// Erase empties a sandbox's folder, once no other process is using it.
func Erase(ctx context.Context, dir string, waiting func()) error {
	release, err := Claim(ctx, dir, waiting)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != lockFile { // others may be waiting on it
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, release())
}

// prepareFolder gives a new folder an empty database. DuckDB refuses a file whose
// header is half written, so it is made under another name first.
func prepareFolder(dir string) error {
	path := filepath.Join(dir, databaseFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := errors.Join(
		os.RemoveAll(path+".new"), os.RemoveAll(path+".wal"), os.RemoveAll(filepath.Join(dir, setupFile)),
		os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600))
	if err != nil {
		return err
	}
	empty, err := duckdb.NewConnector(path+".new", nil)
	if err != nil {
		return err
	}
	if err := empty.Close(); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// unlessApplied skips a set-up that the folder has had already, which saves each
// command the time and lets a grant that was revoked by hand stay revoked.
func (s *Sandbox) unlessApplied(statements []string, apply func() error) error {
	if s.options.Dir == "" {
		return apply()
	}
	path := filepath.Join(s.options.Dir, setupFile)
	script := strings.Join(statements, ";\n") + ";\n"
	if applied, err := os.ReadFile(path); err == nil && string(applied) == script {
		return nil
	}
	if err := apply(); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(script), 0o600)
}
