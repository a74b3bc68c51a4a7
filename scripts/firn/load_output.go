package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/functions/loader/handler"
	"firn/shared/load"
)

// printLoaded reports on load, sweep and replay: as JSON, a list with a result for each load.
func printLoaded(out *printer, responses ...handler.Response) error {
	results := []load.Result{}
	var failures []error
	found := false
	for _, response := range responses {
		result := response.Result
		results = append(results, result)
		found = found || result.Quarantined+result.Kept > 0
		switch {
		case response.Error != "":
			failures = append(failures, fmt.Errorf("%s: %s", result.Load, response.Error))
		case result.Pending > 0:
			failures = append(failures, fmt.Errorf("%s: %d could not be loaded for now", result.Load, result.Pending))
		case result.Unfinished:
			failures = append(failures, fmt.Errorf("%s: the loader's time ran out with work left; run the command again", result.Load))
		}
	}
	if err := out.print(results, filesTable(results...)); err != nil {
		return err
	}
	for _, result := range results {
		explainLoaded(out, result)
	}
	if len(failures) == 0 && found {
		return errFound
	}
	return errors.Join(failures...)
}

func filesTable(results ...load.Result) (files table) {
	for _, result := range results {
		for _, f := range result.Files {
			files.header = []string{"File", "Status", "Records", "Quarantined", "Unmapped"}
			files.rows = append(files.rows, []any{f.File, string(f.Status), f.Records, f.Quarantined, f.Unmapped})
		}
	}
	return files
}

func explainFiles(out *printer, result load.Result) {
	for _, f := range result.Files {
		for _, note := range f.Notes {
			out.warn("%s: %s", f.File, note)
		}
		if f.Reason != "" {
			out.warn("%s: %s", f.File, f.Reason)
		}
	}
}

func explainLoaded(out *printer, result load.Result) {
	explainFiles(out, result)
	if result.Loaded+result.Repeats > int64(len(result.Files)) {
		out.say("Not every file is listed: %d were loaded, and %d had been already.", result.Loaded, result.Repeats)
	}
	for _, t := range result.Tables {
		changes := ""
		if t.Updated+t.Deleted > 0 {
			changes = fmt.Sprintf("; updated: %d; deleted: %d", t.Updated, t.Deleted)
		}
		out.say("%s: rows added: %d%s; columns added: %d", t.Table.Display(), t.Rows, changes, len(t.NewColumns))
		for _, column := range slices.Sorted(maps.Keys(t.Widened)) {
			out.say("%s: %s was widened to %s", t.Table.Display(), column, t.Widened[column])
		}
		if len(t.Unmapped) > 0 {
			out.warn("%s: values of %s are in _UNMAPPED_DATA; `firn retype %s COLUMN TYPE` brings them back",
				t.Table.Display(), strings.Join(t.Unmapped, ", "), t.Table.Display())
		}
	}
	if result.Duplicates > 0 {
		out.say("Records left out because their key is stored already: %d", result.Duplicates)
		out.say("If they are updates, set `write: merge`, which keeps the newest record of each key.")
	}
	if result.Quarantined > 0 {
		warnQuarantined(out, result.Load, result.Quarantined)
	}
}

func warnQuarantined(out *printer, load string, count int64) {
	out.warn("%d in quarantine: see `firn quarantine %s`, mend the cause, then run `firn replay %s`", count, load, load)
}
