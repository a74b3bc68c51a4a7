package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var formats = []string{"table", "csv", "json"}

// formatFlags are the flags of a command that can also print CSV.
type formatFlags struct {
	format string
	csv    bool
}

func (f *formatFlags) addTo(command *cobra.Command, flags *pflag.FlagSet) {
	flags.StringVar(&f.format, "format", "table", "the output's `format`: table, csv or json")
	flags.BoolVar(&f.csv, "csv", false, "the same as --format csv")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// settle makes format, csv and the command's --json agree, whichever of them was given.
func (f *formatFlags) settle(a *app, given func(flag string) bool) error {
	for format, chosen := range map[string]bool{"csv": f.csv, "json": a.json} {
		if !chosen {
			continue
		}
		if given("format") && f.format != format || f.csv && a.json {
			return errors.New("give one of --format, --csv and --json")
		}
		f.format = format
	}
	if !slices.Contains(formats, f.format) {
		return fmt.Errorf("--format %s is not known: use table, csv or json", f.format)
	}
	f.csv = f.format == "csv"
	a.json = f.format == "json"
	return nil
}
