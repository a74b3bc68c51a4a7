// Command notices prints the licences of what the release archive's programs are made from. `make dist` runs it.
package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"go/build"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// duckDB covers the libraries inside DuckDB's, whose Go module has no licence for them.
//
//go:embed duckdb.txt
var duckDB string

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|unlicense)([-._].*)?$|\.licen[cs]e$`)

// goPackage is what `go list -json` says of a package. The standard library's have no module.
type goPackage struct {
	Dir        string
	EmbedFiles []string
	Module     *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// notices maps the text of each licence to the names of the files that hold it.
type notices map[string][]string

func main() {
	if err := write(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func write(out io.Writer) error {
	commands, err := dependencies(nil, "firn/scripts/firn", "firn/infra")
	if err != nil {
		return err
	}
	functions, err := dependencies([]string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0"}, "firn/functions/...")
	if err != nil {
		return err
	}
	found := notices{duckDB: {"The libraries inside DuckDB"}}
	for _, p := range slices.Concat(commands, functions) {
		if err := found.add(p); err != nil {
			return err
		}
	}
	_, err = io.WriteString(out, found.String())
	return err
}

func dependencies(environment []string, patterns ...string) ([]goPackage, error) {
	list := exec.Command("go", append([]string{"list", "-deps", "-json=Dir,EmbedFiles,Module"}, patterns...)...)
	list.Env = append(os.Environ(), environment...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", list, err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// add takes the licences among the files that a package embeds, in its folder, and in each folder above it in its module.
func (n notices) add(p goPackage) error {
	owner, root := "Go", build.Default.GOROOT
	if p.Module != nil {
		owner, root = strings.TrimSpace(p.Module.Path+" "+p.Module.Version), p.Module.Dir
	}
	var paths []string
	for _, name := range p.EmbedFiles {
		paths = append(paths, filepath.Join(p.Dir, name))
	}
	for dir := p.Dir; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !entry.IsDir() && filepath.Ext(entry.Name()) != ".go" {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !licenceFile.MatchString(filepath.Base(path)) })
	if len(paths) == 0 && (p.Module == nil || !p.Module.Main) {
		return fmt.Errorf("%s has no licence file in %s", owner, root)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		name := owner + ": " + strings.TrimPrefix(path, root+string(filepath.Separator))
		if !slices.Contains(n[string(text)], name) {
			n[string(text)] = append(n[string(text)], name)
		}
	}
	return nil
}

// String gives each text once, under the names of all that have it.
func (n notices) String() string {
	var out strings.Builder
	out.WriteString("The programs in this archive contain other people's software, under these licences.\n")
	rule := strings.Repeat("=", 100)
	texts := slices.SortedFunc(maps.Keys(n), func(a, b string) int { return cmp.Compare(slices.Min(n[a]), slices.Min(n[b])) })
	for _, text := range texts {
		names := strings.Join(slices.Sorted(slices.Values(n[text])), "\n")
		fmt.Fprintf(&out, "\n%s\n%s\n%s\n\n%s\n", rule, names, rule, strings.TrimRight(text, "\n"))
	}
	return out.String()
}
