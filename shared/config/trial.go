package config

import (
	"fmt"
	"strings"

	"firn/shared/sqltext"
)

// ScratchSchema names the schema in which a function runs the doctor's trials.
func (e *Env) ScratchSchema(f Function) sqltext.Name {
	return sqltext.Name{DB: e.Snowflake.DB, Schema: "DOCTOR_" + sqltext.Ident(strings.ToUpper(string(f)))}
}

// ForTrial returns an environment with the same account, sign-in and stages, whose jobs are those of a piece of firn.yaml.
// All its tables, the jobs' own included, are in the function's scratch schema.
func (e *Env) ForTrial(f Function, jobs string) (*Env, error) {
	scratch := e.ScratchSchema(f)
	text := fmt.Sprintf("snowflake: {db: %q, schema: %q}\n%s", scratch.DB.Display(), scratch.Schema.Display(), jobs)
	file, err := Parse("the trial", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	trial := file.Envs[0]
	trial.Name = e.Name
	trial.AWS = e.AWS
	trial.Snowflake = e.Snowflake
	trial.Google = e.Google
	trial.Evidence.Seal = false // what enters the evidence bucket may be locked there for years
	trial.Evidence.Seal = false // no manifest may name a scratch table
	trial.scratch = scratch.Schema
	for i := range trial.Archive.Views {
		view := &trial.Archive.Views[i]
		view.From = scratch.With("SOURCE_" + view.Name)
		view.Table = scratch.With(view.Name)
	}
	return trial, nil
}
