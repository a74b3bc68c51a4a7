package stack

import (
	"os"
	"path/filepath"

	"firn/shared/config"
)

// writePackages lays out each function's package in a folder of its own: bootstrap, and its settings beside it.
func (s *stack) writePackages(code Code) error {
	settings, err := s.env.Deployed()
	if err != nil {
		return err
	}
	for _, f := range config.Functions() {
		if err := writeFile(filepath.Join(s.packageOf(f), config.DeployedFile), settings, 0o644); err != nil {
			return err
		}
		if !*s.BundlingRequired() {
			continue // a command that deploys nothing, such as `cdk destroy`
		}
		program, err := code(f)
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(s.packageOf(f), "bootstrap"), program, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) packageOf(f config.Function) string { return filepath.Join(s.packages, string(f)) }

// writeFile ignores the umask. Lambda runs as another user, who could read nothing after one of 077.
func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, data, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
