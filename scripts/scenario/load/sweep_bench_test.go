package load_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"testing"

	"firn/functions/loader/handler"
	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/job"
	"firn/shared/store"
)

const (
	sweptVersions = 2_000_000
	missedVersion = 1_234_567
)

func sweptKey(n int) string { return fmt.Sprintf("web/2026/03/01/events-%08d.ndjson", n) }

// BenchmarkSweep looks for the one version in two million that has no receipt.
// The listing is made up page by page, as uploading that many would take hours.
func BenchmarkSweep(b *testing.B) {
	a := sandboxtest.New(b, webLoad())
	state := store.New(a.Cloud.Config("test"), a.Env.StateBucket())
	for first := 0; first < sweptVersions; first += 5000 {
		var ids []string
		for n := first; n < first+5000; n++ {
			if sum := sha256.Sum256([]byte(sweptKey(n) + "\x00" + strconv.Itoa(n))); n != missedVersion {
				ids = append(ids, base64.RawURLEncoding.EncodeToString(sum[:12]))
			}
		}
		key := fmt.Sprintf("loads/web/receipts/20260301T000000%d.json", first)
		if err := state.Write(b.Context(), key, map[string]any{"version": 1, "files": ids}); err != nil {
			b.Fatal(err)
		}
	}
	target, _ := url.Parse(a.Cloud.URL)
	front := httptest.NewServer(madeUpListing(httputil.NewSingleHostReverseProxy(target)))
	defer front.Close()
	host := job.Host{Env: a.Env, AWS: a.Cloud.Config("loader"), Now: a.Now, Output: io.Discard}
	host.AWS.BaseEndpoint = &front.URL

	for b.Loop() {
		reply, err := handler.Function().Invoke(b.Context(), host, json.RawMessage(`{"action":"sweep","load":"web"}`))
		response, _ := reply.(handler.Response)
		if result := response.Result; err != nil || result.Unfinished || result.Found != 1 || result.Files[0].File != sweptKey(missedVersion) {
			b.Fatalf("%+v, %v", response, err)
		}
	}
	b.ReportMetric(sweptVersions/b.Elapsed().Seconds(), "versions/s")
}

func madeUpListing(rest http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("versions") {
			rest.ServeHTTP(w, r)
			return
		}
		first := 0
		if last, err := strconv.Atoi(r.URL.Query().Get("version-id-marker")); err == nil {
			first = last + 1
		}
		page, last := bufio.NewWriter(w), first+999
		fmt.Fprintf(page, "<ListVersionsResult><IsTruncated>%t</IsTruncated><NextKeyMarker>%s</NextKeyMarker><NextVersionIdMarker>%d</NextVersionIdMarker>",
			last+1 < sweptVersions, sweptKey(last), last)
		for n := first; n <= last; n++ {
			fmt.Fprintf(page, "<Version><Key>%s</Key><VersionId>%d</VersionId><LastModified>2026-03-01T00:00:00.000Z</LastModified>"+
				"<ETag>%d</ETag><Size>9</Size></Version>", sweptKey(n), n, n)
		}
		fmt.Fprint(page, "</ListVersionsResult>")
		_ = page.Flush()
	}
}
