//go:build outside

package main

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"firn/infra/stack"
	"firn/shared/config"
)

// All tests share one release archive.
var unpack = sync.OnceValues(func() (string, error) {
	dist, name := filepath.Join(assemblyDir, "dist"), "firn-"+runtime.GOOS+"-"+runtime.GOARCH
	for _, command := range []*exec.Cmd{
		exec.Command("make", "-C", "..", "dist", "DIST="+dist),
		exec.Command("tar", "-C", dist, "-xzf", filepath.Join(dist, name+".tar.gz")),
	} {
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", command, err, output)
		}
	}
	return filepath.Join(dist, name), nil
})

// release returns the folder of the unpacked archive.
func release(t *testing.T) string {
	t.Helper()
	folder, err := unpack()
	must(t, err)
	return folder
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
	tryAsANewUser(t, filepath.Join(release(t), "firn"))
}

// The notices are made from the source's imports. This holds them to what the programs say that they link.
func TestOutsideTheArchiveHasItsDependenciesNotices(t *testing.T) {
	t.Parallel()
	folder := release(t)
	programs := [][]byte{readFile(t, folder, "firn"), readFile(t, folder, "firn-cdk")}
	for _, f := range config.Functions() {
		program, err := stack.FromRelease(filepath.Join(folder, "functions"))(f)
		must(t, err)
		programs = append(programs, program)
	}
	wanted := []string{"Go: LICENSE", "dagre.LICENSE", "uPlot.LICENSE"}
	for _, program := range programs {
		info, err := buildinfo.Read(bytes.NewReader(program))
		must(t, err)
		for _, module := range info.Deps {
			wanted = append(wanted, "\n"+module.Path+" "+module.Version+": ")
		}
	}
	bindings := runIn(t, "..", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/duckdb/duckdb-go-bindings/lib/"+runtime.GOOS+"-"+runtime.GOARCH)
	libraries, err := fs.Glob(os.DirFS(bindings), "libduckdb_*.a")
	if err != nil || len(libraries) == 0 {
		t.Fatalf("DuckDB's libraries are not in %s: %v", bindings, err)
	}
	for _, library := range libraries {
		name := strings.TrimSuffix(strings.TrimPrefix(library, "libduckdb_"), ".a")
		if name != "static" && name != "generated_extension_loader" { // DuckDB's own
			wanted = append(wanted, name+" ")
		}
	}
	notices := string(readFile(t, folder, "NOTICES.txt"))
	for _, name := range wanted {
		if !strings.Contains(notices, name) {
			t.Errorf("NOTICES.txt lacks %q", name)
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
