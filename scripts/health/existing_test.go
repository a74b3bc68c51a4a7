package health

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"firn/shared/archive/catalogue"
	"firn/shared/config"
)

func TestExistingBucketsMustReachTheQueue(t *testing.T) {
	file, err := config.Parse("", []byte(`loads: [{name: a, bucket: wired}, {name: b, bucket: silent}, {name: c, bucket: foreign}, {name: d}]`), catalogue.Views())
	if err != nil {
		t.Fatal(err)
	}
	states := []string{"ENABLED", "DISABLED", "ENABLED"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.Trim(r.URL.Path, "/") {
		case "wired":
			fmt.Fprint(w, "<NotificationConfiguration><EventBridgeConfiguration/></NotificationConfiguration>")
		case "silent":
			fmt.Fprint(w, "<NotificationConfiguration/>")
		case "foreign":
			w.WriteHeader(http.StatusForbidden)
		default:
			fmt.Fprintf(w, `{"State": %q}`, states[0])
			states = states[1:]
		}
	}))
	defer server.Close()
	cloud := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("person", "none", "")}

	var got []string
	for _, finding := range existingBuckets(t.Context(), file.Envs[0], cloud, "") {
		got = append(got, finding.Status)
	}
	if want := "ok fail warn ok fail ok"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
