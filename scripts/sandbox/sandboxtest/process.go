package sandboxtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"firn/scripts/sandbox"
	"firn/shared/config"
	"firn/shared/job"
)

// A Process is a function's real bootstrap, running apart from the sandbox so that its own cost can be measured.
type Process struct {
	t                 testing.TB
	command           *exec.Cmd
	payloads, replies chan []byte
}

// StartProcess builds a function and starts it against a sandbox, whose firn.yaml it is given. Its clock is the real one.
func StartProcess(t testing.TB, box *sandbox.Sandbox, function config.Function, yaml string) *Process {
	t.Helper()
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("needs Linux, as Lambda does")
	}
	folder := t.TempDir()
	bootstrap := filepath.Join(folder, "bootstrap")
	build := exec.CommandContext(t.Context(), "go", "build", "-tags", "lambda.norpc,minicore_disabled",
		"-o", bootstrap, "firn/functions/"+string(function))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	settings := box.Env.Snowflake
	deployed := fmt.Sprintf("snowflake: {account: %s, host: %s, port: %d, auth: {method: password, secret: %s}}\n%s",
		settings.Account, settings.Host, settings.Port, settings.Auth.Secret, yaml)
	if err := os.WriteFile(filepath.Join(folder, config.DeployedFile), []byte(deployed), 0o600); err != nil {
		t.Fatal(err)
	}

	p := &Process{t: t, command: exec.CommandContext(t.Context(), bootstrap), payloads: make(chan []byte, 1), replies: make(chan []byte, 1)}
	runtime := httptest.NewServer(http.HandlerFunc(p.serveRuntime))
	t.Cleanup(runtime.Close)
	p.command.Env = append(box.Cloud.Environ(string(function)),
		config.EnvVariable+"="+config.Local, "AWS_LAMBDA_RUNTIME_API="+runtime.Listener.Addr().String())
	p.command.Stderr = os.Stderr
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	return p
}

// Invoke hands the function a payload, and returns its reply.
func (p *Process) Invoke(_ context.Context, payload []byte) ([]byte, error) {
	p.payloads <- payload
	select {
	case reply := <-p.replies:
		return reply, nil
	case <-time.After(job.Timeout):
		return nil, context.DeadlineExceeded
	}
}

// Stop ends the process, and returns the CPU time that it took and its peak resident memory.
func (p *Process) Stop() (cpu time.Duration, peakBytes float64) {
	p.t.Helper()
	// The peak that wait reports would include this process's, which the child inherits until it execs.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	if err != nil {
		p.t.Fatal(err)
	}
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	if err != nil {
		p.t.Fatal(err)
	}
	p.kill()
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime(), kibibytes * 1024
}

func (p *Process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

// serveRuntime serves the two calls of https://docs.aws.amazon.com/lambda/latest/dg/runtimes-api.html that a function makes.
func (p *Process) serveRuntime(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/next") {
		reply, _ := io.ReadAll(r.Body)
		p.replies <- reply
		w.WriteHeader(http.StatusAccepted)
		return
	}
	select {
	case payload := <-p.payloads:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "benchmark")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(job.Timeout).UnixMilli(), 10))
		_, _ = w.Write(payload)
	case <-r.Context().Done():
	}
}
