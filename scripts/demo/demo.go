// Package demo shows the three functions at work on a simulated account. It
// drives them with the payloads that AWS would send, and prints only what it
// reads back.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"firn/scripts/console"
	"firn/scripts/sandbox"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

const (
	// Folder is the demo's own, in the current one.
	Folder = "firn-demo"
	// marker shows that the demo made a folder, and so may empty it.
	marker = ".made-by-firn-demo"
)

// Options configures a demo.
type Options struct {
	// Present is where the simulated clock ends.
	Present  time.Time
	Output   io.Writer
	Progress *console.Progress
	// Waiting is called if another command is using the folder.
	Waiting func()
}

type demo struct {
	*sandbox.Sandbox
	teller
	// session is a person's, and may do anything.
	session *snowflake.Session
	present time.Time
	clock   atomic.Pointer[time.Time]
}

// Run makes the folder anew, and tells the story.
func Run(ctx context.Context, options Options) (_ *Story, err error) {
	d := &demo{teller: teller{output: options.Output, progress: options.Progress}, present: options.Present.Truncate(time.Second)}
	d.setNow(d.present.Add(-history))
	release, err := claimFolder(ctx, options.Waiting)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()

	path, text := filepath.Join(Folder, "firn.yaml"), []byte(archiveConfig+auditConfig+loadConfig+modesConfig+checkConfig)
	file, err := config.Parse(path, text, catalogue.Views())
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	d.Sandbox, err = sandbox.Open(ctx, file.Envs[0], sandbox.Options{
		Dir: filepath.Join(Folder, sandbox.Folder), Now: d.now, Progress: options.Progress.Show, Waiting: options.Waiting,
		Threads: 1, // its tables are small
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if d.session, err = d.Connect(ctx, "demo"); err != nil {
		return nil, err
	}
	defer d.session.Close()

	parts := []func(context.Context) error{d.openAccount, d.archive, d.evidence, d.lineage, d.audit, d.load, d.check, d.report}
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return nil, err
		}
	}
	d.conclude()
	return &d.story, nil
}

func (d *demo) now() time.Time { return *d.clock.Load() }

func (d *demo) setNow(now time.Time) { d.clock.Store(&now) }

// exec runs statements that are separated by semicolons.
func (d *demo) exec(ctx context.Context, script string) error {
	for _, statement := range sqltext.SplitScript(script) {
		if _, err := d.session.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.80s: %s", statement, snowflake.Detail(err))
		}
	}
	return nil
}

// show runs a query and prints its rows.
func (d *demo) show(ctx context.Context, query string) error {
	result, err := d.session.Query(ctx, query)
	if err != nil {
		return err
	}
	d.table(result.Header(), result.Rows)
	return nil
}

// claimFolder empties the folder, but only one that a demo made.
func claimFolder(ctx context.Context, waiting func()) (release func() error, err error) {
	entries, err := os.ReadDir(Folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(Folder, marker)); err != nil && len(entries) > 0 {
		return nil, fmt.Errorf("%s/ holds files that the demo did not make: move it, or run the demo in another folder", Folder)
	}
	if release, err = sandbox.Claim(ctx, filepath.Join(Folder, marker), waiting); err != nil {
		return nil, err
	}
	entries, err = os.ReadDir(Folder)
	for _, entry := range entries {
		switch path := filepath.Join(Folder, entry.Name()); entry.Name() {
		case marker:
		case sandbox.Folder:
			err = errors.Join(err, sandbox.Erase(ctx, path, waiting))
		default:
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}
