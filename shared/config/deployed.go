package config

import (
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// A Lambda's variables hold only 4 KB, so its settings travel in its package.
const (
	// DeployedFile is the name of the file that stands beside bootstrap.
	DeployedFile = "firn.yaml"
	// EnvVariable is the Lambda variable that names the environment in that file.
	EnvVariable = "FIRN_ENV"
)

// Deployed writes a firn.yaml that holds this environment and no other.
func (e *Env) Deployed() ([]byte, error) {
	file := map[string]map[string]any{"environments": {e.Name: e.source.yaml()}}
	if len(e.Archive.Peers) > 0 {
		// Their default comes from the environments that are left out.
		file["archive"] = map[string]any{"peers": e.Archive.Peers}
	}
	return yaml.Marshal(file)
}

// ReadDeployed reads the environment that the running Lambda was deployed with.
func ReadDeployed(catalogue []View) (*Env, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := Read(filepath.Join(filepath.Dir(program), DeployedFile), catalogue)
	if err != nil {
		return nil, err
	}
	return file.Env(os.Getenv(EnvVariable))
}
