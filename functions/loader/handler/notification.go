package handler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"firn/shared/load"
)

// drop is a new object, as a notification tells of it.
type drop struct {
	bucket string
	load.Object
	// decodedKey is set where the key may or may not be encoded. AWS does not say
	// which EventBridge's are, and reports differ.
	decodedKey string
}

// notification has the members of every shape that news of an object comes in.
type notification struct {
	// From S3, or from SNS around that.
	Records []struct {
		EventName string
		S3        *s3Detail
		SNS       *struct{ Message string }
	}
	// S3's test of a new destination.
	Event string
	// From SNS through SQS.
	Type, Message string
	// From EventBridge.
	Source     string
	DetailType string `json:"detail-type"`
	Detail     s3Detail
}

type s3Detail struct {
	Bucket struct{ Name string }
	Object struct {
		Key, ETag, VersionID string
		BridgeVersionID      string `json:"version-id"`
		Size                 int64
	}
}

func (d s3Detail) drop() drop {
	o := d.Object
	object := load.Object{Key: o.Key, Version: cmp.Or(o.VersionID, o.BridgeVersionID), ETag: o.ETag, Size: o.Size}
	return drop{bucket: d.Bucket.Name, Object: object}
}

var errNoNotification = errors.New(
	`this is no S3 notification (direct, or through SQS, SNS or EventBridge), and names no action such as {"action":"tick"}`)

// parseDrops ignores S3's news of anything but a new object.
func parseDrops(body []byte) ([]drop, error) {
	var n notification
	switch err := json.Unmarshal(body, &n); {
	case err != nil:
		return nil, errNoNotification
	case n.Type == "Notification":
		return parseDrops([]byte(n.Message))
	case n.Source == "aws.s3" && n.DetailType == "Object Created":
		d := n.Detail.drop()
		if decoded, err := url.QueryUnescape(d.Key); err == nil && decoded != d.Key {
			d.decodedKey = decoded
		}
		return []drop{d}, nil
	case n.Source == "aws.s3" || n.Event == "s3:TestEvent":
		return nil, nil
	case n.Records == nil:
		return nil, errNoNotification
	}

	var drops []drop
	for _, record := range n.Records {
		switch {
		case record.SNS != nil:
			inner, err := parseDrops([]byte(record.SNS.Message))
			if err != nil {
				return nil, err
			}
			drops = append(drops, inner...)
		case record.S3 == nil:
			return nil, errNoNotification
		case strings.Contains(record.EventName, "ObjectCreated"):
			d := record.S3.drop()
			key, err := url.QueryUnescape(d.Key)
			if err != nil {
				return nil, fmt.Errorf("the key %q is not form-encoded, as S3's are: %w", d.Key, err)
			}
			d.Key = key
			drops = append(drops, d)
		}
	}
	return drops, nil
}
