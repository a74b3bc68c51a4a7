//go:build outside

package main

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const assetBucket = "cdk-hnb659fds-assets-123456789012-us-east-1"

// user is a person with an empty folder, the unpacked release, Node and the CDK's command, but no Go.
type user struct {
	t           *testing.T
	dir         string
	environment []string
}

// newUser takes the only address at which the user's AWS commands may call.
func newUser(t *testing.T, endpoint string) user {
	t.Helper()
	home, jsiiCache := t.TempDir(), filepath.Join(os.Getenv("HOME"), ".cache/aws/jsii/package-cache")
	node, err := exec.LookPath("node")
	must(t, err)
	cdk, err := filepath.Abs("../node_modules/.bin/cdk")
	must(t, err)
	must(t, os.Symlink(node, filepath.Join(home, "node")))
	must(t, os.Symlink(cdk, filepath.Join(home, "cdk")))
	must(t, os.WriteFile(filepath.Join(home, ".cdk.json"), []byte(`{"notices": false}`), 0o600)) // which it would fetch
	return user{t: t, dir: t.TempDir(), environment: []string{
		"HOME=" + home, "PATH=" + release(t) + ":" + home, "JSII_RUNTIME_PACKAGE_CACHE_ROOT=" + jsiiCache,
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint, "CDK_S3_FORCE_PATH_STYLE=true",
		"AWS_ACCESS_KEY_ID=moto", "AWS_SECRET_ACCESS_KEY=moto", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true",
	}}
}

// run has a shell run a line in the user's folder.
func (u user) run(line string) {
	u.t.Helper()
	command := exec.CommandContext(u.t.Context(), "/bin/sh", "-c", line)
	command.Dir, command.Env = u.dir, u.environment
	outputOf(u.t, command)
}

func (u user) write(name string, text []byte) {
	u.t.Helper()
	must(u.t, os.WriteFile(filepath.Join(u.dir, name), text, 0o600))
}

// moto is an empty AWS account.
type moto struct {
	t        *testing.T
	endpoint string
	aws      aws.Config
}

func startMoto(t *testing.T) moto {
	t.Helper()
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(tool(t, "checkers/bin/python"), "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
	// moto would run a function in Docker. None is invoked here, and none could be.
	server.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"))
	t.Cleanup(serve(t, server, address))

	endpoint := "http://localhost:" + port // the CDK's asset upload does not take an address
	return moto{t, endpoint, aws.Config{
		Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("moto", "moto", ""),
	}}
}

// query calls a service for which firn has no SDK, and returns its XML.
func (m moto) query(service string, form url.Values) string {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), http.MethodPost, m.endpoint, strings.NewReader(form.Encode()))
	must(m.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// moto reads the service from this, and checks no signature.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=moto/20260101/us-east-1/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	must(m.t, err)
	defer response.Body.Close()
	answer := string(readAll(m.t, response.Body))
	if response.StatusCode != http.StatusOK {
		m.t.Fatalf("%s %s: %s", service, form.Get("Action"), answer)
	}
	return answer
}
