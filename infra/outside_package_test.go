//go:build outside

package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"firn/infra/stack"
	"firn/shared/config"
)

// runIn returns what a program prints, and fails the test unless it exits 0.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// tryAsANewUser runs the command in an empty folder.
func tryAsANewUser(t *testing.T, firn string) {
	t.Helper()
	empty := t.TempDir()
	var build struct{ Version, Commit string }
	if err := json.Unmarshal([]byte(runIn(t, empty, firn, "version", "--json")), &build); err != nil {
		t.Fatal(err)
	}
	if head := runIn(t, "..", "git", "rev-parse", "HEAD"); build.Commit != head || !strings.HasPrefix(build.Version, "v") {
		t.Errorf("firn version says %+v at the commit %s", build, head)
	}
	if story := runIn(t, empty, firn, "demo"); !strings.Contains(story, "Try next") {
		t.Errorf("the demo did not end:\n%s", story)
	}
}

func TestOutsideDist(t *testing.T) {
	t.Parallel()
	dist, release := t.TempDir(), "firn-"+runtime.GOOS+"-"+runtime.GOARCH
	runIn(t, "..", "make", "dist", "DIST="+dist)
	runIn(t, dist, "tar", "-xzf", release+".tar.gz")
	tryAsANewUser(t, filepath.Join(dist, release, "firn"))

	deployed := t.TempDir()
	err := stack.Compile(deployed, "arm64", "firn/functions/archiver", "firn/functions/checker", "firn/functions/loader")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range config.Functions() {
		want, err := os.ReadFile(filepath.Join(deployed, string(f)))
		if err != nil {
			t.Fatal(err)
		}
		archive, err := zip.OpenReader(filepath.Join(dist, release, "functions", string(f)+".zip"))
		if err != nil {
			t.Fatal(err)
		}
		defer archive.Close()
		if got, err := fs.ReadFile(archive, "bootstrap"); err != nil || !bytes.Equal(got, want) || archive.File[0].Mode().Perm() != 0o755 {
			t.Errorf("%s.zip does not hold, as an executable, the bootstrap that cdk deploy builds (%v)", f, err)
		}
	}
}

func TestOutsideInstallFromAClone(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	clone, bin := t.TempDir(), t.TempDir()
	runIn(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+checkout, ".")
	runIn(t, clone, "make", "install", "GOBIN="+bin)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	tryAsANewUser(t, filepath.Join(bin, "firn"))
}
