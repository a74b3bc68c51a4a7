package main

import (
	"slices"

	"github.com/spf13/cobra"
)

func (w *workspace) completeLoad(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	loads, err := w.chooseLoads(nil)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, l := range loads {
		names = append(names, l.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (w *workspace) completeViews(_ *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if env, err := w.env(); err == nil {
		for _, view := range env.Archive.Views {
			if !slices.Contains(given, view.Name.Display()) {
				names = append(names, view.Name.Display())
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (w *workspace) completeEnvironments(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if file, err := w.file(); err == nil {
		for _, env := range file.Envs {
			names = append(names, env.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
