package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"firn/scripts/importer/dbt"
	"firn/scripts/importer/jitsu"
)

// The largest files that are imported.
const (
	maxJitsuBytes    = 4 << 20
	maxManifestBytes = 512 << 20
)

func importCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "import",
		Short:   "Print a firn.yaml for another tool's configuration",
		Example: "  firn import dbt target/manifest.json > firn.yaml\n  firn import jitsu eventnative.yaml > firn.yaml",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name the tool and its file: firn import dbt MANIFEST, or firn import jitsu FILE")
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
		RunE:    func(_ *cobra.Command, args []string) error { return importJitsu(a.printer, args[0], options) },
	}
	fromJitsu.Flags().StringSliceVar(&options.Destinations, "destination", nil, "import only the destination of this `name`; may be repeated")
	fromDBT := &cobra.Command{
		Use:   "dbt MANIFEST",
		Short: "Print a firn.yaml with a dbt project's tests as checks",
		Long: `Print a firn.yaml with a rule for each data test and source freshness in a dbt manifest, and list
what it could not carry over and why. MANIFEST may be - for standard input.

Run dbt compile first, with the target whose tables are to be checked.`,
		Example: "  dbt compile --target prod && firn import dbt target/manifest.json > firn.yaml",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return importDBT(a.printer, args[0]) },
	}
	command.AddCommand(fromDBT, fromJitsu)
	return command
}

func importDBT(out *printer, path string) error {
	text, err := readImport(path, maxManifestBytes, "import a manifest with fewer models")
	if err != nil {
		return err
	}
	imported, err := dbt.Import(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printImport(out, imported, imported.Config, dbt.Describe(imported.Notes))
}

func importJitsu(out *printer, path string, options jitsu.Options) error {
	text, err := readImport(path, maxJitsuBytes, "give Jitsu's configuration, not its events")
	if err != nil {
		return err
	}
	imported, err := jitsu.Import(text, options)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printImport(out, imported, imported.Config, jitsu.Describe(imported.Notes))
}

// readImport reads a file, or standard input for -.
func readImport(path string, limit int64, wayOut string) (text []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err = io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is over %d MiB: %s", path, limit>>20, wayOut)
	}
	return text, err
}

func printImport(out *printer, imported any, config, notes string) error {
	if out.json {
		return out.print(imported, table{})
	}
	if _, err := io.WriteString(out.stdout, config); err != nil {
		return err
	}
	// The file ends with the notes, so a terminal has just shown them.
	if file, ok := out.stdout.(*os.File); notes != "" && (!ok || !term.IsTerminal(int(file.Fd()))) {
		out.warn("%s", notes)
	}
	return nil
}
