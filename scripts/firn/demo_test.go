package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"firn/scripts/demo"
)

// demoHome is the folder in which the demo ran, if it has. TestMain removes it.
var demoHome string

// runDemo runs the demo once for all tests, over what an earlier one left. It returns what the demo printed.
var runDemo = sync.OnceValues(func() (output []byte, err error) {
	demoHome, err = os.MkdirTemp("", "firn-demo-")
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(demoHome, demo.Folder, ".made-by-firn-demo"), 0o700),
		os.WriteFile(filepath.Join(demoHome, demo.Folder, "from-last-time.txt"), nil, 0o600),
	)
	if err != nil {
		return nil, err
	}
	command := exec.Command("firn", "demo") //nolint:noctx // it belongs to no one test
	command.Dir = demoHome
	output, err = command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("firn demo: %w\n%s", err, output)
	}
	return output, nil
})

// demoFolder is the demo's folder, which tests copy and never change.
func demoFolder() string { return filepath.Join(demoHome, demo.Folder) }

// playDemo does for a script what "exec firn demo" would.
func playDemo(script *testscript.TestScript, _ bool, _ []string) {
	output, err := runDemo()
	script.Check(err)
	script.Check(os.CopyFS(script.MkAbs(demo.Folder), os.DirFS(demoFolder())))
	_, err = script.Stdout().Write(output)
	script.Check(err)
}
