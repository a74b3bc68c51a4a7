package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/pflag"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

// nowVariable sets the clock, in the environment local alone.
const nowVariable = "FIRN_NOW"

// workspace is the configuration file, the environment chosen in it, and the clock.
type workspace struct {
	flags      *pflag.FlagSet
	configPath string
	envName    string

	config   *config.File
	fixedNow time.Time
}

// file reads the configuration. local works without one.
func (w *workspace) file() (file *config.File, err error) {
	if w.config != nil {
		return w.config, nil
	}
	w.config, err = config.Read(w.configPath, catalogue.Views())
	if !errors.Is(err, fs.ErrNotExist) {
		return w.config, err
	}
	if w.flags.Changed("config") || w.envName != config.Local {
		return nil, fmt.Errorf("%s does not exist: name another file with --config, or write one with `firn init`", w.configPath)
	}
	w.config, err = config.Parse(w.configPath, nil, catalogue.Views())
	return w.config, err
}

// env returns the environment that --env names.
func (w *workspace) env() (*config.Env, error) {
	file, err := w.file()
	if err != nil {
		return nil, err
	}
	if w.envName == config.Local {
		if err := w.readClock(); err != nil {
			return nil, err
		}
	}
	return file.Env(w.envName)
}

func (w *workspace) readClock() (err error) {
	if text := os.Getenv(nowVariable); text != "" {
		if w.fixedNow, err = time.Parse(time.RFC3339, text); err != nil {
			return fmt.Errorf("%s=%s is not a time in RFC 3339: write it as 2026-01-31T09:00:00Z", nowVariable, text)
		}
	}
	return nil
}

// now is firn's clock, once env has been called.
func (w *workspace) now() time.Time {
	if w.fixedNow.IsZero() {
		return time.Now().UTC()
	}
	return w.fixedNow.UTC()
}

func (w *workspace) findLoad(name string) (*config.Env, *config.Load, error) {
	env, err := w.env()
	if err != nil {
		return nil, nil, err
	}
	found, err := env.Load(name)
	return env, found, err
}

// chooseLoads finds the named loads, or all if there are no names.
func (w *workspace) chooseLoads(names []string) ([]*config.Load, error) {
	env, err := w.env()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		for _, l := range env.Loads {
			names = append(names, l.Name)
		}
	}
	loads := make([]*config.Load, len(names))
	for i, name := range names {
		if loads[i], err = env.Load(name); err != nil {
			return nil, err
		}
	}
	return loads, nil
}
