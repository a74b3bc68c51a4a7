package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"firn/shared/config"
)

// S3's limits.
const (
	largestPut = 5 << 30
	longestKey = 1024
)

// uploadPlan lists the files that `firn load` was given, each with the key that it gets. It is made
// before anything is sent, so that a typing error changes nothing.
type uploadPlan struct {
	load   *config.Load
	bucket string
	// paths holds each file's path by its key, and keys holds the order.
	paths map[string]string
	keys  []string
	// leftOut lists what was passed over inside folders.
	leftOut []string
}

func planUpload(env *config.Env, target *config.Load, paths []string) (*uploadPlan, error) {
	plan := &uploadPlan{load: target, bucket: env.BucketOf(target), paths: map[string]string{}}
	for _, path := range paths {
		if err := plan.addArgument(path); err != nil {
			return nil, err
		}
	}
	if len(plan.keys) == 0 {
		return nil, fmt.Errorf("there is no file in %s, other than hidden and excluded ones", strings.Join(paths, ", "))
	}
	return plan, nil
}

func (p *uploadPlan) addArgument(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return p.addFolder(path)
	}
	key := p.key(filepath.Base(path))
	if !p.load.Takes(key) {
		return fmt.Errorf("%s matches an exclude pattern of the load %s", path, p.load.Name)
	}
	return p.addFile(path, key, info.Size())
}

// addFolder passes over hidden names, as a shell's * does: .git and .DS_Store hold no events.
func (p *uploadPlan) addFolder(folder string) error {
	root := folder + string(filepath.Separator) // so that the walk enters a link to a folder
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		below, err := filepath.Rel(folder, path)
		if err != nil {
			return err
		}
		key := p.key(filepath.ToSlash(below))
		if strings.HasPrefix(entry.Name(), ".") || !p.load.Takes(key) {
			p.leftOut = append(p.leftOut, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if entry.IsDir() {
			return nil
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link to a folder, or not an ordinary file: move it out of %s, or exclude it", path, folder)
		}
		return p.addFile(path, key, info.Size())
	})
}

func (p *uploadPlan) addFile(path, key string, size int64) error {
	switch other, taken := p.paths[key]; {
	case taken:
		return fmt.Errorf("%s and %s would both get the key %s: name the folder that holds both, or rename one", other, path, key)
	case len(key) > longestKey:
		return fmt.Errorf("%s would get a key of over %d bytes, which S3 refuses: shorten its path", path, longestKey)
	case size > largestPut:
		return fmt.Errorf("%s is over 5 GiB: split it, or upload it with `aws s3 cp` to s3://%s/%s", path, p.bucket, p.load.Prefix)
	}
	p.paths[key] = path
	p.keys = append(p.keys, key)
	return nil
}

func (p *uploadPlan) key(name string) string {
	return p.load.Prefix + strings.ToValidUTF8(name, "\uFFFD")
}
