package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
)

//go:embed starter.yaml
var starter []byte

// cdkApp is the compiled CDK app, which stands beside this command in the release archive.
const cdkApp = "firn-cdk"

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter firn.yaml, and the cdk.json that deploys it",
		Long: `Write a firn.yaml that works at once in the environment local, and shows what to add for a real account.
Beside it, write a cdk.json that runs the release's CDK app, ` + cdkApp + `, which must be on PATH.

A file that exists is never changed. If that is firn.yaml, the exit status is 2.`,
		Example: "  firn init\n  firn init --config audit.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return writeStarter(a) },
	}
}

func writeStarter(a *app) error {
	wroteConfig, err := writeNewFile(a.configPath, starter)
	if err != nil {
		return err
	}
	if wroteConfig {
		a.say("Wrote %s. Edit it, then run `firn validate`. To try it with no account: firn load web FILE", a.configPath)
	}
	cdkPath, err := writeCDKSettings(a)
	if err != nil {
		return err
	}
	if !wroteConfig {
		return fmt.Errorf("%s already exists: edit it, or name a new file with --config", a.configPath)
	}
	return a.print(struct {
		File string `json:"file"`
		CDK  string `json:"cdk,omitempty"`
	}{a.configPath, cdkPath}, table{})
}

// writeCDKSettings writes cdk.json beside the configuration. It returns the path, or nothing if the file was there already.
func writeCDKSettings(a *app) (string, error) {
	path, config := filepath.Join(filepath.Dir(a.configPath), "cdk.json"), filepath.Base(a.configPath)
	text, err := json.MarshalIndent(map[string]any{
		"app": cdkApp, "versionReporting": false, "context": map[string]any{"config": config, "cli-telemetry": false},
	}, "", "  ")
	if err != nil {
		return "", err
	}
	wrote, err := writeNewFile(path, append(text, '\n'))
	if err != nil {
		return "", err
	}
	if !wrote {
		a.say("Left %s as it is. If it runs another app or file, deploy with: cdk deploy --app %s -c config=%s -c env=NAME", path, cdkApp, config)
		return "", nil
	}
	a.say("Wrote %s, for `cdk deploy`.", path)
	if _, err := exec.LookPath(cdkApp); err != nil {
		a.warn("%s runs %s, which is not on PATH. Before you deploy, add the folder of the unpacked release to PATH.", path, cdkApp)
	}
	return path, nil
}

// writeNewFile reports false, and changes nothing, if the file exists.
func writeNewFile(path string, text []byte) (wrote bool, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // it holds no secret
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.Write(text)
	return true, errors.Join(err, file.Close())
}
