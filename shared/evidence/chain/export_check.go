package chain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"firn/shared/config"
)

// Checked is the verdict on an exported folder. The export is zero if the chain cannot be followed.
type Checked struct {
	Export
	// Faults has a sentence for each thing that is wrong. It is never nil.
	Faults []string `json:"faults"`
}

var manifestName = regexp.MustCompile(`^` + config.EvidenceManifests + `\d{10}\.json$`)

// CheckExport checks an exported folder, with nothing but its own files. The error is for a folder that cannot be read.
func CheckExport(ctx context.Context, folder fs.FS) (Checked, error) {
	checked := Checked{Faults: []string{}}
	// others begins as every file, and ends as those that nothing vouches for.
	others := map[string]bool{}
	var manifests []string
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() || name == exportFile:
		case manifestName.MatchString(name):
			manifests = append(manifests, name)
		default:
			others[name] = true
		}
		return err
	})
	if err != nil {
		return checked, err
	}

	files, err := checked.readChain(ctx, folder, manifests)
	if damage, isBroken := errors.AsType[*BrokenError](err); isBroken {
		return Checked{Faults: []string{damage.Fault}}, nil
	}
	if err != nil {
		return checked, err
	}
	for _, file := range files {
		if !others[file.Key] {
			checked.Faults = append(checked.Faults, file.Key+" is missing")
			continue
		}
		delete(others, file.Key)
		sum, err := digestFile(folder, file.Key)
		if err != nil {
			return checked, err
		}
		if sum != file.SHA256 {
			checked.Faults = append(checked.Faults, file.Key+" has been altered")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		checked.Faults = append(checked.Faults, name+" has been added")
	}
	return checked, nil
}

// readChain follows the manifests to the head that the export names, and returns the data files that it should have.
func (e *Export) readChain(ctx context.Context, folder fs.FS, manifests []string) ([]File, error) {
	text, err := fs.ReadFile(folder, exportFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, broken("%s is missing: this is no folder that `firn export` has finished", exportFile)
	}
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, e) != nil {
		return nil, broken("%s has been altered", exportFile)
	}
	var contents Contents
	read := func(_ context.Context, key string) ([]byte, error) { return fs.ReadFile(folder, key) }
	if err := contents.follow(ctx, manifests, read, func(Manifest, []byte) error { return nil }); err != nil {
		return nil, err
	}
	named, found := e.Head, contents.Head
	files := e.choose(&contents)
	switch {
	case named.Number > found.Number:
		return nil, broken("%s is missing", manifestKey(found.Number+1))
	case named.Number < found.Number:
		return nil, broken("%s has been added", manifestKey(named.Number+1))
	case named.SHA256 != found.SHA256:
		return nil, broken("%s or %s has been altered", manifestKey(found.Number), exportFile)
	case !bytes.Equal(text, e.text()):
		return nil, broken("%s has been altered", exportFile)
	}
	return files, nil
}

func digestFile(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digestOf(file)
}
