package cloud

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const checksumHeader = "X-Amz-Checksum-Sha256"

// copySource returns the bucket and key that a request copies from, with a slash between them.
func copySource(r *http.Request) string {
	source, _ := url.PathUnescape(strings.TrimPrefix(r.Header.Get("X-Amz-Copy-Source"), "/")) // a bad one names no bucket
	return source
}

// copyObject copies a key's current version. As in S3, it computes a SHA-256 only on request.
func (c *Cloud) copyObject(w http.ResponseWriter, r s3Request) error {
	name, key, _ := strings.Cut(copySource(r.Request), "/")
	from := c.buckets[name]
	if from == nil {
		return errNoBucket
	}
	var content io.ReadSeekCloser
	err := from.with(key, "", func(o *object) (_ *object, err error) {
		content, err = from.openBytes(o)
		return o, err
	})
	if err != nil {
		return err
	}
	defer content.Close()

	o := &object{Key: r.key, Modified: c.now().UTC().Truncate(time.Second), Headers: map[string]string{}}
	digest := sha256.New()
	err = r.bucket.receiveBytes(o, io.TeeReader(content, digest))
	result := struct {
		XMLName        xml.Name `xml:"CopyObjectResult"`
		ETag           string
		ChecksumSHA256 string `xml:",omitempty"`
	}{ETag: o.ETag}
	if r.Header.Get("X-Amz-Checksum-Algorithm") == "SHA256" {
		result.ChecksumSHA256 = base64.StdEncoding.EncodeToString(digest.Sum(nil))
		o.Headers[checksumHeader] = result.ChecksumSHA256
	}
	if err == nil {
		err = r.bucket.put(o, r.condition())
	}
	if err != nil {
		r.bucket.discardBytes(o)
		return err
	}
	identify(w, o)
	return xml.NewEncoder(w).Encode(result)
}
