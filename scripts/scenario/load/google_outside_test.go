//go:build outside

package load_test

import (
	"net"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestOutsideLoadThroughFakeGCSServer(t *testing.T) {
	l := newGoogleLoading(t, "key: id", pinnedN)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.Must(err)
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	l.Must(listener.Close())

	seed := t.TempDir()
	l.Must(os.Mkdir(filepath.Join(seed, "acme-stage"), 0o700))
	server := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("HOME"), ".cache/firn/bin/fake-gcs-server"),
		"-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory", "-data", seed)
	if err := server.Start(); err != nil {
		t.Fatalf("%v: .ci/run installs it", err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	l.Google.Storage = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err := l.Google.List(t.Context(), "acme-stage", ""); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}

	l.Equal(l.failedLinks(), []string(nil))
	l.playTroublesOnGoogle()
}
