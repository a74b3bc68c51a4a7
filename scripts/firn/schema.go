package main

import (
	_ "embed"
	"io"

	"github.com/spf13/cobra"
)

// schema is generated from the types of package config, by `make generate`.
//
//go:embed firn.schema.json
var schema string

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of firn.yaml, for completion in editors",
		Example: `  firn schema > firn.schema.json
  # Then start firn.yaml with this line:
  # yaml-language-server: $schema=firn.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.stdout, schema)
			return err
		},
	}
}
