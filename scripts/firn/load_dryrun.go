package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"firn/functions/loader/handler"
	"firn/shared/config"
	"firn/shared/load"
	"firn/shared/sqltext"
)

// previewLoad reads the files on this machine. Only the names of tables leave it.
func previewLoad(ctx context.Context, a *app, env *config.Env, plan *uploadPlan) error {
	describe := func(ctx context.Context, object sqltext.Ident) (*load.Description, error) {
		response, err := askLoader(ctx, a, handler.Request{Action: handler.ActionDescribe, Load: plan.load.Name, Table: string(object)})
		if err == nil && response.Error != "" {
			err = errors.New(response.Error)
		}
		return response.Described, err
	}
	var files []load.Object
	for _, key := range plan.keys {
		info, err := os.Stat(plan.paths[key])
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("a dry run may read %s more than once, so it cannot be a pipe: save it as a file", plan.paths[key])
		}
		files = append(files, load.Object{Key: key, Size: info.Size()})
	}
	result, err := load.DryRun{Env: env, Load: plan.load, Files: localFiles(plan.paths), Describe: describe}.Read(ctx, files)
	if err != nil {
		return err
	}
	if err := a.print([]load.Result{result}, filesTable(result)); err != nil {
		return err
	}
	explainFiles(a.printer, result)
	explainForeseen(a.printer, result)
	switch {
	case result.Pending > 0:
		return fmt.Errorf("%d of the files could not be read", result.Pending)
	case result.Quarantined > 0:
		return errFound
	}
	return nil
}

func explainForeseen(out *printer, result load.Result) {
	for _, t := range result.Tables {
		name := t.Table.Display()
		out.say("%s: records: %d; new columns: %d", name, t.Rows, len(t.NewColumns))
		for _, column := range t.NewColumns {
			out.say("%s: %s would be added as %s", name, column, t.NewTypes[column])
		}
		for _, column := range slices.Sorted(maps.Keys(t.Widened)) {
			out.say("%s: %s would be widened to %s", name, column, t.Widened[column])
		}
		if len(t.Unmapped) > 0 {
			out.say("%s: values of %s would go to _UNMAPPED_DATA", name, strings.Join(t.Unmapped, ", "))
		}
	}
	out.say("Nothing was stored. A dry run does not look for files or keys that are loaded already.")
}

// localFiles gives the path of each key's file.
type localFiles map[string]string

// Open implements fetch.Opener.
func (paths localFiles) Open(_ context.Context, o load.Object) (io.ReadCloser, load.Object, error) {
	file, err := os.Open(paths[o.Key])
	if err != nil {
		return nil, o, err
	}
	return file, o, nil
}
