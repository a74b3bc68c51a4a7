package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"firn/scripts/importer/jitsu"
)

const maxImportBytes = 4 << 20

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "import",
		Short:   "Print a firn.yaml for another tool's configuration",
		Example: "  firn import jitsu eventnative.yaml > firn.yaml",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name the tool and its file: firn import jitsu FILE")
		},
	}
	options := jitsu.Options{Getenv: os.Getenv}
	fromJitsu := &cobra.Command{
		Use:   "jitsu FILE",
		Short: "Print a firn.yaml that goes on loading the tables of Jitsu Classic",
		Long: `Print a firn.yaml with a load for each Snowflake destination of a Jitsu Classic configuration,
in YAML or JSON. FILE may be - for standard input.

It copies no secret, and lists what it did not carry over and why. A placeholder such as
${env.NAME} is filled in from this command's environment.`,
		Example: "  firn import jitsu eventnative.yaml > firn.yaml\n  firn import jitsu eventnative.yaml --destination warehouse_eu",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.importJitsu(args[0], options) },
	}
	fromJitsu.Flags().StringSliceVar(&options.Destinations, "destination", nil, "import only the destination of this `name`; may be repeated")
	command.AddCommand(fromJitsu)
	return command
}

func (a *app) importJitsu(path string, options jitsu.Options) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(file, maxImportBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxImportBytes {
		return fmt.Errorf("%s is over %d MiB: give Jitsu's configuration, not its events", path, maxImportBytes>>20)
	}
	imported, err := jitsu.Import(text, options)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if a.json {
		return a.print(imported, table{})
	}
	if _, err := io.WriteString(a.stdout, imported.Config); err != nil {
		return err
	}
	// The file ends with the notes, so a terminal has just shown them.
	if out, ok := a.stdout.(*os.File); len(imported.Notes) > 0 && (!ok || !term.IsTerminal(int(out.Fd()))) {
		a.warn("%s", jitsu.Describe(imported.Notes))
	}
	return nil
}
