package cloud

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxKeyBytes = 1024
	maxTags     = 10
)

// bucketSettings gives, for each subresource that kumo serves, its name in IAM actions.
var bucketSettings = map[string]string{
	"versioning":        "BucketVersioning",
	"location":          "BucketLocation",
	"notification":      "BucketNotification",
	"lifecycle":         "LifecycleConfiguration",
	"encryption":        "EncryptionConfiguration",
	"policy":            "BucketPolicy",
	"publicAccessBlock": "BucketPublicAccessBlock",
}

// s3Request is a path-style request, which is what the SDK sends to an IP address.
type s3Request struct {
	*http.Request
	bucket       *bucket
	key, version string
	query        url.Values
}

func (r s3Request) condition() condition {
	return condition{r.Header.Get("If-Match"), r.Header.Get("If-None-Match")}
}

func (c *Cloud) routeS3(r *http.Request) operation {
	name, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	query := r.URL.Query()
	req := s3Request{r, c.buckets[name], key, query.Get("versionId"), query}
	op := operation{Call: Call{Resource: "arn:aws:s3:::" + name, Prefix: query.Get("prefix")}}

	verb, noun := "Get", "Object"
	if r.Method != http.MethodHead {
		verb = r.Method[:1] + strings.ToLower(r.Method[1:])
	}
	if req.version != "" {
		noun = "ObjectVersion"
	}
	if key != "" {
		op.Resource += "/" + key
	}
	op.Action = "s3:" + verb + noun
	if verb != "Get" && r.Header.Get("If-Match") != "" {
		op.implied = append(op.implied, Call{Action: "s3:GetObject", Resource: op.Resource})
	}
	if r.Header.Get("X-Amz-Tagging") != "" {
		op.implied = append(op.implied, Call{Action: "s3:PutObjectTagging", Resource: op.Resource})
	}

	serve := func(http.ResponseWriter, s3Request) error { return unsupported(r.Method + " " + r.URL.RequestURI()) }
	switch {
	case key == "" && query.Has("versions"):
		op.Action, serve = "s3:ListBucketVersions", listVersions
	case key == "" && (query.Has("list-type") || r.Method == http.MethodHead):
		op.Action, serve = "s3:ListBucket", listObjects
	case key == "":
		for subresource, setting := range bucketSettings {
			if query.Has(subresource) && verb == "Get" {
				op.Action, op.handle = "s3:Get"+setting, c.proxy.ServeHTTP
				return op
			}
		}
	case query.Has("tagging"):
		op.Action, serve = op.Action+"Tagging", tagging
	case query.Has("uploadId") || query.Has("acl") || strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING"):
	case verb == "Get":
		op.Download = r.Method == http.MethodGet
		serve = getObject
	case verb == "Put" && copySource(r) != "":
		op.implied = append(op.implied, Call{Action: "s3:GetObject", Resource: "arn:aws:s3:::" + copySource(r)})
		serve = c.copyObject
	case verb == "Put":
		serve = c.putObject
	case verb == "Delete":
		serve = c.deleteObject
	}
	op.handle = func(w http.ResponseWriter, r *http.Request) {
		var err error = errNoBucket
		if req.bucket != nil {
			err = serve(w, req)
		}
		if known, ok := errors.AsType[*apiError](err); ok {
			refuse(w, r, "s3", known)
		} else if err != nil {
			refuse(w, r, "s3", &apiError{http.StatusInternalServerError, "InternalError", err.Error()})
		}
	}
	return op
}

func (c *Cloud) putObject(w http.ResponseWriter, r s3Request) error {
	switch {
	case len(r.key) > maxKeyBytes:
		return invalid("KeyTooLongError", "Your key is too long")
	case r.ContentLength < 0:
		return &apiError{http.StatusLengthRequired, "MissingContentLength", "You must provide the Content-Length header"}
	}
	o := &object{Key: r.key, Modified: c.now().UTC().Truncate(time.Second), Headers: map[string]string{}}
	for name := range r.Header {
		if name == "Content-Type" || name == "Content-Encoding" || strings.HasPrefix(name, "X-Amz-Meta-") || strings.HasPrefix(name, "X-Amz-Checksum-") {
			o.Headers[name] = r.Header.Get(name)
		}
	}
	tags, err := url.ParseQuery(r.Header.Get("X-Amz-Tagging"))
	if err != nil || len(tags) > maxTags {
		return invalid("InvalidTag", "The tags are not valid")
	}
	for key := range tags {
		o.Tags = append(o.Tags, tag{key, tags.Get(key)})
	}
	if err = r.bucket.receiveBytes(o, r.Body); err == nil {
		err = r.bucket.put(o, r.condition())
	}
	if err != nil {
		r.bucket.discardBytes(o)
		return err
	}
	identify(w, o)
	return c.notify(r.Context(), r.bucket, o)
}

func identify(w http.ResponseWriter, o *object) {
	w.Header().Set("ETag", o.ETag)
	if o.Version != nullVersion {
		w.Header().Set("X-Amz-Version-Id", o.Version)
	}
}

func getObject(w http.ResponseWriter, r s3Request) error {
	var found *object
	var content io.ReadSeekCloser
	err := r.bucket.with(r.key, r.version, func(o *object) (_ *object, err error) {
		found = o
		content, err = r.bucket.openBytes(o)
		return o, err
	})
	if err != nil {
		return err
	}
	defer content.Close()
	identify(w, found)
	for name, value := range found.Headers {
		if r.Header.Get("Range") == "" || !strings.HasPrefix(name, "X-Amz-Checksum-") {
			w.Header().Set(name, value)
		}
	}
	if r.Method == http.MethodHead && found.Headers[checksumHeader] != "" {
		// In S3 an object's bytes cannot change under their checksum. In a folder they can.
		digest := sha256.New()
		if _, err := io.Copy(digest, content); err != nil {
			return err
		}
		w.Header().Set(checksumHeader, base64.StdEncoding.EncodeToString(digest.Sum(nil)))
	}
	http.ServeContent(w, r.Request, "", found.Modified, content)
	return nil
}

func (c *Cloud) deleteObject(w http.ResponseWriter, r s3Request) (err error) {
	if r.bucket.Versioned && r.version == "" {
		err = r.bucket.put(&object{Key: r.key, Marker: true, Modified: c.now().UTC().Truncate(time.Second)}, r.condition())
	} else {
		err = r.bucket.remove(r.key, cmp.Or(r.version, nullVersion), r.condition())
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func tagging(w http.ResponseWriter, r s3Request) error {
	var document struct {
		XMLName xml.Name `xml:"Tagging"`
		Tags    []tag    `xml:"TagSet>Tag"`
	}
	if r.Method == http.MethodPut {
		if err := xml.NewDecoder(r.Body).Decode(&document); err != nil || len(document.Tags) > maxTags {
			return invalid("BadRequest", "The tags are malformed, or more than 10")
		}
	}
	err := r.bucket.with(r.key, r.version, func(o *object) (*object, error) {
		if r.Method == http.MethodGet {
			document.Tags = o.Tags
			return o, nil
		}
		tagged := *o
		tagged.Tags = document.Tags
		return &tagged, r.bucket.save(&tagged)
	})
	if err != nil || r.Method != http.MethodGet {
		return err
	}
	return xml.NewEncoder(w).Encode(document)
}
