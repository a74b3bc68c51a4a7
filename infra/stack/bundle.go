package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"firn/shared/config"
)

// Bundler lays out each function's package: bootstrap, and its settings beside it.
type Bundler struct {
	dir     string
	compile func() error
}

// NewBundler works in a folder, which must last until the app is synthesized.
func NewBundler(dir string) *Bundler {
	return &Bundler{dir: dir, compile: sync.OnceValue(func() error {
		packages := make([]string, 0, len(config.Functions()))
		for _, f := range config.Functions() {
			packages = append(packages, "firn/functions/"+string(f))
		}
		return Compile(filepath.Join(dir, "bin"), "arm64", packages...)
	})}
}

// bundle returns the package's folder. Commands that deploy nothing, such as
// `cdk destroy`, do without the binary.
func (b *Bundler) bundle(env *config.Env, f config.Function, withBinary bool) (string, error) {
	folder := filepath.Join(b.dir, env.FunctionName(f))
	settings, err := env.Deployed()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	files := map[string]os.FileMode{config.DeployedFile: 0o644}
	if err := os.WriteFile(filepath.Join(folder, config.DeployedFile), settings, 0o644); err != nil {
		return "", err
	}
	if withBinary {
		if err := b.compile(); err != nil {
			return "", err
		}
		if err := os.Link(filepath.Join(b.dir, "bin", string(f)), filepath.Join(folder, "bootstrap")); err != nil {
			return "", err
		}
		files["bootstrap"] = 0o755
	}
	// Lambda runs as another user, who could read nothing after a umask of 077.
	for name, mode := range files {
		if err := os.Chmod(filepath.Join(folder, name), mode); err != nil {
			return "", err
		}
	}
	return folder, nil
}

// Compile builds programs for Lambda. It gives the same bytes for the same source,
// so a deploy that changes no code uploads none.
func Compile(dir, architecture string, packages ...string) error {
	build := exec.Command("go", append([]string{
		"build", "-trimpath", "-buildvcs=false", "-tags=lambda.norpc,minicore_disabled", "-ldflags=-s -w -buildid=",
		"-o", dir + string(filepath.Separator),
	}, packages...)...)
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+architecture, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the functions: %w\n%s", err, output)
	}
	return nil
}
