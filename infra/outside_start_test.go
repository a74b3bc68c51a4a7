//go:build outside

package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"firn/infra/stack"
	"firn/shared/config"
)

// BenchmarkColdStart times each bootstrap, and an empty function that imports the
// driver, from the first request to its answer. The emulator's own "Init Duration"
// is of no use: it stops the clock before the program has started.
func BenchmarkColdStart(b *testing.B) {
	const rounds, target = 31, 2.0
	dir, names := b.TempDir(), []string{"empty", "archiver", "checker", "loader"}
	if err := stack.Compile(dir, runtime.GOARCH, "./infra/testdata/empty", "firn/functions/archiver", "firn/functions/checker", "firn/functions/loader"); err != nil {
		b.Fatal(err)
	}
	// The whole catalogue, which is the default and the most to resolve.
	settings := `environments: {prod: {aws: {account: "123456789012", region: us-east-1}, snowflake: {account: sandbox, host: 127.0.0.1}, loads: [{name: web}],
  checks: [{table: SHOP.PUBLIC.ORDERS, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]}}`
	if err := os.WriteFile(filepath.Join(dir, config.DeployedFile), []byte(settings), 0o600); err != nil {
		b.Fatal(err)
	}

	times := map[string][]time.Duration{}
	for b.Loop() {
		for range rounds {
			for _, name := range names {
				times[name] = append(times[name], coldStart(b, filepath.Join(dir, name)))
			}
		}
	}
	median := func(name string) float64 {
		return slices.Sorted(slices.Values(times[name]))[len(times[name])/2].Seconds() * 1000
	}
	for _, name := range names {
		b.ReportMetric(median(name), name+"-ms")
		if ratio := median(name) / median("empty"); ratio > target {
			b.Errorf("the %s starts in %.1f ms, %.2f× the empty function's time", name, median(name), ratio)
		}
	}
}

// coldStart sends a payload that is refused at once, but only after the settings were read.
func coldStart(b *testing.B, program string) time.Duration {
	address := freeAddress(b)
	emulator := exec.Command(tool(b, "bin/aws-lambda-rie"), "--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(b), program)
	emulator.Env = []string{
		"HOME=" + filepath.Dir(program), config.EnvVariable + "=prod", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true",
		"AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=none", "AWS_SECRET_ACCESS_KEY=none", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://" + address,
	}
	defer serve(b, emulator, address)()

	start := time.Now()
	response, err := http.Post("http://"+address+"/2015-03-31/functions/function/invocations", "application/json", strings.NewReader("[]"))
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if answer := string(readAll(b, response.Body)); !strings.Contains(answer, "the payload must be") {
		b.Fatalf("%s answered %s", program, answer)
	}
	return time.Since(start)
}
