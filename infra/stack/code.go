package stack

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"firn/shared/config"
)

// Code returns a function's program, which Lambda runs as bootstrap. It must be of the same version of firn as this package.
type Code func(config.Function) ([]byte, error)

// FromRelease reads the programs from the folder "functions" of a release archive.
func FromRelease(folder string) Code {
	return func(f config.Function) ([]byte, error) {
		archive, err := zip.OpenReader(filepath.Join(folder, string(f)+".zip"))
		if err != nil {
			return nil, fmt.Errorf("read the code of the %s: %w: unpack the release archive again, and keep its files together", f, err)
		}
		defer archive.Close()
		return fs.ReadFile(archive, "bootstrap")
	}
}

// FromSource compiles the programs, once and only if they are needed. It needs Go, and a working
// directory in a module that is firn or requires it.
func FromSource() Code {
	compiled := sync.OnceValues(compileFunctions)
	return func(f config.Function) ([]byte, error) {
		programs, err := compiled()
		return programs[f], err
	}
}

func compileFunctions() (map[config.Function][]byte, error) {
	dir, err := os.MkdirTemp("", "firn-functions-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var packages []string
	for _, f := range config.Functions() {
		packages = append(packages, "firn/functions/"+string(f))
	}
	if err := Compile(dir, "arm64", packages...); err != nil {
		return nil, err
	}
	programs := map[config.Function][]byte{}
	for _, f := range config.Functions() {
		programs[f], err = os.ReadFile(filepath.Join(dir, string(f)))
		if err != nil {
			return nil, err
		}
	}
	return programs, nil
}

// Compile builds programs of firn's module for Lambda. It gives the same bytes for the same source,
// so a deploy that changes no code uploads none.
func Compile(dir, architecture string, packages ...string) error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "firn").Output()
	if err != nil {
		return fmt.Errorf("find firn's source with `go list -m firn`: %w", err)
	}
	build := exec.Command("go", append([]string{
		"build", "-trimpath", "-buildvcs=false", "-tags=lambda.norpc,minicore_disabled", "-ldflags=-s -w -buildid=",
		"-o", dir + string(filepath.Separator),
	}, packages...)...)
	// In firn's own module they get the dependencies that it was tested with, whatever the caller's module requires.
	build.Dir = strings.TrimSpace(string(module))
	build.Env = append(os.Environ(), "GOWORK=off", "GOOS=linux", "GOARCH="+architecture, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the functions: %w\n%s", err, output)
	}
	return nil
}
