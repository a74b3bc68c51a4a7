package inbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"firn/shared/config"
)

// Object is one version of a file in its load's bucket. Only Key is needed.
type Object struct {
	Key     string `json:"key"`
	Version string `json:"version,omitempty"`
	ETag    string `json:"etag,omitempty"`
	Size    int64  `json:"size,omitempty"`
	// Uploaded is when S3 stored the version, to the second, or when SQS took the message. A notification lacks it.
	Uploaded time.Time `json:"uploaded,omitzero"`
	// Body is set for a [Message], which is in no bucket.
	Body string `json:"body,omitempty"`
}

// ID identifies a file. It is short, since a sweep holds millions. At 96 bits no two files share one by chance.
type ID string

func newID(parts ...string) ID {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return ID(base64.RawURLEncoding.EncodeToString(sum[:12]))
}

// Versioned reports whether the object can never have other bytes. S3 gives the
// version "null" to what is written while versioning is off, and overwrites it.
func (o Object) Versioned() bool { return o.Version != "" && o.Version != "null" }

// ID identifies one upload.
func (o Object) ID() ID {
	if o.Versioned() {
		return newID(o.Key, o.Version)
	}
	return o.ContentID()
}

// ContentID is the same for each upload of the same bytes to a key, if they were uploaded in the same way.
func (o Object) ContentID() ID { return newID(o.Key, "", BareETag(o.ETag)) }

// IsMessage reports whether the object came from a stream's queue.
func (o Object) IsMessage() bool { return o.Body != "" }

func (o Object) versionID() *string {
	if o.Version == "" {
		return nil
	}
	return &o.Version
}

// BareETag evens out S3's two spellings: events leave the quotes off, and the API does not.
func BareETag(etag string) string { return strings.Trim(etag, `"`) }

// Message makes one delivery of a message into a file that carries its own bytes.
// Like any file, it is then known by its name and the SHA-256 of those bytes.
func Message(load *config.Load, id, body string) Object {
	digest := sha256.Sum256([]byte(body))
	return Object{
		Key: MessagePrefix(load) + id, Version: rand.Text(), ETag: fmt.Sprintf("%x", digest[:16]),
		Size: int64(len(body)), Body: body,
	}
}

// NamedMessage is Message for one that its sender has named, and so may send again at any time.
func NamedMessage(load *config.Load, name, body string) Object {
	message := Message(load, name, body)
	message.Version = NamedPrefix + message.Version
	return message
}

// NamedPrefix starts the version of a named message.
const NamedPrefix = "named:"

// MessageScheme starts the key of every message.
const MessageScheme = "sqs:"

// MessagePrefix starts the key of each of a load's messages.
func MessagePrefix(load *config.Load) string { return MessageScheme + load.Name + "/" }
