//go:build outside

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"firn/infra/stack"
	"firn/scripts/sandbox"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/archive/catalogue"
	"firn/shared/config"
	"firn/shared/sqltext"
	"firn/shared/store"
)

const emulatedSettings = `
archive: {views: [LOGIN_HISTORY]}
loads: [{name: web, table: EVENTS}]
checks: [{table: SHOP.PUBLIC.ORDERS, rules: [{metric: NULL_COUNT, column: ID, expect: VALUE = 0}]}]
environments:
  emulated:
    aws: {account: "000000000000", region: us-east-1}
    snowflake: {account: sandbox, host: 127.0.0.1, port: %d, auth: {method: password, secret: %s}}
`

// The binaries that would be deployed, but for the host's processor, each in a
// process of its own under AWS's runtime interface emulator.
func TestOutsideBootstrapsDoTheirJobs(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	settings := func(port int, secret string) *config.Env {
		file, err := config.Parse("firn.yaml", fmt.Appendf(nil, emulatedSettings, port, secret), catalogue.Views())
		must(t, err)
		return file.Envs[1]
	}
	must(t, stack.Compile(dir, runtime.GOARCH, "firn/functions/archiver", "firn/functions/checker", "firn/functions/loader"))
	local, err := sandbox.Open(ctx, settings(1, "unknown"), sandbox.Options{Now: time.Now})
	must(t, err)
	defer local.Close()
	deployed, err := settings(local.Snowflake.Port, local.Env.Snowflake.Auth.Secret).Deployed()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, config.DeployedFile), deployed, 0o600))

	session, err := local.Connect(ctx, "test")
	must(t, err)
	defer session.Close()
	for _, statement := range sqltext.SplitScript(`
		INSERT INTO SNOWFLAKE.ACCOUNT_USAGE.LOGIN_HISTORY (EVENT_ID, EVENT_TIMESTAMP) SELECT column1, DATEADD(DAY, -column1, CURRENT_TIMESTAMP()) FROM VALUES (1), (200);
		CREATE DATABASE SHOP; CREATE TABLE SHOP.PUBLIC.ORDERS AS SELECT column1 AS ID FROM VALUES (1), (NULL)`) {
		_, err := session.Exec(ctx, statement)
		must(t, err)
	}
	_, err = store.New(local.Cloud.Config("producer"), "").Client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: aws.String(local.Env.LandingBucket()), Key: aws.String("web/a b.ndjson"), Body: strings.NewReader("{\"n\":1}\n{\"n\":2}\n{\"n\":4}\n"),
	})
	must(t, err)

	invoke := map[config.Function]func(context.Context, []byte) ([]byte, error){}
	for _, function := range config.Functions() {
		invoke[function] = emulate(t, filepath.Join(dir, string(function)), append(local.Cloud.Environ(string(function)), config.EnvVariable+"=emulated"))
	}
	tickAll := func() {
		for _, function := range config.Functions() {
			_, err := invoke[function](ctx, []byte(`{"action":"tick"}`))
			must(t, err)
		}
	}
	_, err = local.Cloud.Poll(ctx, local.Env.Queue(), invoke[config.Loader])
	must(t, err)
	tickAll()

	result, err := session.Query(ctx, `SELECT (SELECT SUM(EVENT_ID) FROM ACCOUNT_USAGE.LOGIN_HISTORY), (SELECT SUM(N) FROM EVENTS),
		(SELECT COUNT(*) FROM LOADS.FILES), (SELECT LISTAGG(STATUS) FROM QUALITY.RESULTS)`)
	must(t, err)
	if got := fmt.Sprint(sandboxtest.Cells(result)); got != "[[201 7 1 fail]]" || len(local.Cloud.Published()) == 0 {
		t.Errorf("the archive, events, ledger and results hold %s; the alerts are %q", got, local.Cloud.Published())
	}
}

// emulate starts a bootstrap, and returns what invokes it.
func emulate(t *testing.T, program string, environment []string) func(context.Context, []byte) ([]byte, error) {
	t.Helper()
	address := freeAddress(t)
	emulator := exec.Command(tool(t, "bin/aws-lambda-rie"), "--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(t), program)
	emulator.Env = append(environment, "HOME="+filepath.Dir(program), "AWS_EC2_METADATA_DISABLED=true",
		"SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true", "AWS_LAMBDA_FUNCTION_TIMEOUT=900")
	t.Cleanup(serve(t, emulator, address))
	return func(_ context.Context, payload []byte) ([]byte, error) {
		response, err := http.Post("http://"+address+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(payload))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		answer := readAll(t, response.Body)
		if response.StatusCode != http.StatusOK || bytes.Contains(answer, []byte(`"errorMessage"`)) {
			return nil, fmt.Errorf("%s answered %s", filepath.Base(program), answer)
		}
		return answer, nil
	}
}
