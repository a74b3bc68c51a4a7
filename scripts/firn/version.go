package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// build is what Go recorded when it built the command. Outside a Git checkout there is no commit.
type build struct {
	Version     string `json:"version"`
	Commit      string `json:"commit"`
	CommittedAt string `json:"committed_at"`
	Modified    bool   `json:"modified"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Tell which build this is",
		Long:    "Print the version, which is the commit's tag or else its time and hash, and what the command was built with.",
		Example: "  firn version\n  firn version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := thisBuild()
			a.say("firn %s (%s, %s)", b.Version, b.Go, b.Platform)
			return a.print(b, table{})
		},
	}
}

func thisBuild() build {
	b := build{Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Version, b.Commit = info.Main.Version, setting.Value
		case "vcs.time":
			b.CommittedAt = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}
