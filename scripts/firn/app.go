package main

import (
	"io"

	"firn/scripts/console"
)

// app is what every command is given.
type app struct {
	*printer
	*workspace
	*connector
}

func newApp(stdout, stderr io.Writer) *app {
	out := &printer{stdout: stdout, stderr: stderr, progress: &console.Progress{Output: stderr}}
	settings := &workspace{}
	return &app{printer: out, workspace: settings, connector: &connector{out: out, settings: settings}}
}
