package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"firn/scripts/sandbox/wire"
)

// TraceVariable names a file to which every sandbox appends a JSON line for each statement that it is sent.
const TraceVariable = "FIRN_TRACE"

// trace is that file. Each line is a single write, so processes can share the file.
type trace struct {
	file *os.File

	mu  sync.Mutex
	err error
}

type traceLine struct {
	Tag       string `json:"tag"`
	SQL       string `json:"sql"`
	Warehouse bool   `json:"warehouse"`
	Failed    bool   `json:"failed,omitempty"`
}

// startTrace creates the file, if one is named, and returns the function that adds a statement to it.
func (s *Sandbox) startTrace() (func(wire.Statement), error) {
	path := os.Getenv(TraceVariable)
	if path == "" {
		return func(wire.Statement) {}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600) //nolint:gosec // the person chose the path
	if err != nil {
		return nil, fmt.Errorf("%s must name a file that can be written: %w", TraceVariable, err)
	}
	t := &trace{file: file}
	s.closers = append(s.closers, t.close)
	return t.add, nil
}

func (t *trace) add(statement wire.Statement) {
	encoder := json.NewEncoder(t.file)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(traceLine{Tag: statement.Tag, SQL: statement.SQL, Warehouse: statement.UsedWarehouse, Failed: statement.Failed})

	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = cmp.Or(t.err, err)
}

func (t *trace) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := errors.Join(t.err, t.file.Close()); err != nil {
		return fmt.Errorf("the file that %s names lacks some statements: %w", TraceVariable, err)
	}
	return nil
}
