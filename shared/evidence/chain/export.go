package chain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// exportFile describes an exported folder. It is written last, so a folder that lacks it is not complete.
const exportFile = "export.json"

// Export says what an exported folder holds: every manifest up to the head, and the data files of a stretch of time.
type Export struct {
	Version int  `json:"version"`
	Head    Head `json:"head"`
	// Since and Until bound the time, and Until is the first moment outside it. A zero end is open.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Files int       `json:"files"`
	Rows  int64     `json:"rows"`
	// Unsealed names the tables of which some rows were not sealed yet.
	Unsealed []string `json:"unsealed_tables,omitempty"`
	// SHA256 is that of this record with the field empty. It shows damage; only a head that was noted elsewhere shows forgery.
	SHA256 string `json:"sha256"`
}

// choose returns the data files that belong in the export, and completes its description.
func (e *Export) choose(c *Contents) (files []File) {
	*e = Export{Version: Version, Head: c.Head, Since: e.Since, Until: e.Until}
	for _, name := range slices.Sorted(maps.Keys(c.Tables)) {
		table, since := c.Tables[name], e.Since
		if table.Shape.Lasting {
			since = time.Time{}
		}
		files = append(files, table.FilesOf(func(p Period) bool { return p.Meets(since, e.Until) })...)
		if len(table.Backlog)+len(table.Unsealed) > 0 {
			e.Unsealed = append(e.Unsealed, name)
		}
	}
	e.Files = len(files)
	for _, file := range files {
		e.Rows += file.Rows
	}
	e.SHA256 = digest(e.text())
	return files
}

func (e *Export) text() []byte {
	text, _ := json.MarshalIndent(e, "", "  ") // its fields always encode
	return append(text, '\n')
}

// Export copies the evidence to an empty folder, and checks it on the way.
func (b Bucket) Export(ctx context.Context, folder *os.Root, since, until time.Time, progress func(done, total int)) (Export, error) {
	export := Export{Since: since, Until: until}
	var contents Contents
	err := b.CatchUp(ctx, &contents, func(m Manifest, content []byte) error {
		_, err := save(folder, manifestKey(m.Number), bytes.NewReader(content))
		return err
	})
	if err != nil {
		return export, err
	}
	if contents.Head.Number == 0 {
		return export, errors.New("nothing is sealed yet: run `firn archive`, and see that evidence.seal is not false")
	}
	files := export.choose(&contents)
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(readAhead)
	for i, file := range files {
		copying.Go(func() error { return b.copyOut(ctx, folder, file) })
		progress(i+1, len(files))
	}
	if err := copying.Wait(); err != nil {
		return export, err
	}
	return export, folder.WriteFile(exportFile, export.text(), 0o600)
}

func (b Bucket) copyOut(ctx context.Context, folder *os.Root, file File) error {
	body, err := b.open(ctx, file.Key)
	if err != nil {
		return err
	}
	defer body.Close()
	sum, err := save(folder, file.Key, body)
	if err == nil && sum != file.SHA256 {
		return broken("%s has been replaced", file.Key)
	}
	return err
}

// save writes a file, and returns its SHA-256.
func save(folder *os.Root, key string, content io.Reader) (string, error) {
	if err := folder.MkdirAll(path.Dir(key), 0o700); err != nil {
		return "", err
	}
	file, err := folder.OpenFile(key, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	sum, err := digestOf(io.TeeReader(content, file))
	return sum, errors.Join(err, file.Close())
}

func digestOf(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
