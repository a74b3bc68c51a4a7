package main

import (
	"io"
	"reflect"

	"firn/scripts/console"
)

// printer writes a command's result, for people or as JSON.
type printer struct {
	stdout, stderr io.Writer
	progress       *console.Progress
	json           bool
}

// table is a result as people see it.
type table struct {
	header []string
	rows   [][]any
}

// print writes a command's result: the value under --json, and otherwise the
// table, unless it has no header.
func (p *printer) print(value any, t table) error {
	p.progress.Clear()
	if !p.json {
		if t.header != nil {
			console.Table(p.stdout, t.header, t.rows)
		}
		return nil
	}
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice && list.IsNil() {
		value = []any{}
	}
	return console.JSON(p.stdout, value)
}

// say adds a line to the result for people. Under --json it prints nothing.
func (p *printer) say(format string, args ...any) {
	p.progress.Clear()
	if !p.json {
		console.Line(p.stdout, format, args...)
	}
}

// warn writes a line to standard error.
func (p *printer) warn(format string, args ...any) {
	p.progress.Clear()
	console.Line(p.stderr, format, args...)
}
