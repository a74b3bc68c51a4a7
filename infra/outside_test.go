//go:build outside

package main

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// tool finds a program that .ci/run installed.
func tool(tb testing.TB, path string) string {
	tb.Helper()
	path = filepath.Join(os.Getenv("HOME"), ".cache/firn", path)
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("%v: .ci/run installs it", err)
	}
	return path
}

func freeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// serve starts a server, waits until it listens, and returns what ends it.
func serve(tb testing.TB, server *exec.Cmd, address string) (stop func()) {
	tb.Helper()
	if err := server.Start(); err != nil {
		tb.Fatal(err)
	}
	stop = func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return stop
		}
	}
	stop()
	tb.Fatalf("%s does not listen on %s", server, address)
	return nil
}

func TestOutsideCfnLint(t *testing.T) {
	lint := func(template []byte) (string, error) {
		path := filepath.Join(t.TempDir(), "template.json")
		if err := os.WriteFile(path, template, 0o600); err != nil {
			t.Fatal(err)
		}
		output, err := exec.Command(tool(t, "checkers/bin/python"), "-c", "from cfnlint.runner import main; main()", "--non-zero-exit-code", "error", "-t", path).CombinedOutput()
		return string(output), err
	}
	for _, env := range []string{"dev", "prod"} {
		output, err := lint(assembled(t, "firn-"+env+".template.json"))
		if t.Log(output); err != nil {
			t.Errorf("%s: %v", env, err)
		}
	}
	broken := bytes.ReplaceAll(assembled(t, "firn-dev.template.json"), []byte(`"MemorySize"`), []byte(`"Memory"`))
	if output, err := lint(broken); err == nil || !strings.Contains(output, "E3002") {
		t.Errorf("an unknown property passed: %v\n%s", err, output)
	}
}

func readAll(tb testing.TB, from io.ReadCloser) []byte {
	tb.Helper()
	defer from.Close()
	data, err := io.ReadAll(from)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// runIn returns what a program prints, and fails the test unless it exits 0.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	return outputOf(t, command)
}

func outputOf(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return text
}
