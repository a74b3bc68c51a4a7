package cloud

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	pageSize  = 1000
	isoMillis = "2006-01-02T15:04:05.000Z"
	afterAll  = "\xff" // sorts after every UTF-8 text
)

type listing struct {
	XMLName               xml.Name
	EncodingType          string `xml:",omitempty"`
	IsTruncated           bool
	KeyCount              int
	NextContinuationToken string `xml:",omitempty"`
	NextKeyMarker         string `xml:",omitempty"`
	NextVersionIDMarker   string `xml:"NextVersionIdMarker,omitempty"`
	Entries               []entry
}

type entry struct {
	XMLName      xml.Name
	Prefix       string `xml:",omitempty"`
	Key          string `xml:",omitempty"`
	VersionID    string `xml:"VersionId,omitempty"`
	IsLatest     bool
	LastModified string `xml:",omitempty"`
	ETag         string `xml:",omitempty"`
	Size         int64
}

// listPage is a listing being filled.
type listPage struct {
	listing
	limit int
}

func newPage(element string, query url.Values) *listPage {
	limit, err := strconv.Atoi(query.Get("max-keys"))
	if err != nil {
		limit = pageSize
	}
	return &listPage{listing{XMLName: xml.Name{Local: element}, EncodingType: query.Get("encoding-type")}, min(limit, pageSize)}
}

func (p *listPage) encode(key string) string {
	if p.EncodingType == "url" {
		return strings.ReplaceAll(url.QueryEscape(key), "%2F", "/")
	}
	return key
}

// add reports whether there was room.
func (p *listPage) add(element string, e entry) bool {
	p.IsTruncated = p.KeyCount >= p.limit
	if p.IsTruncated {
		return false
	}
	e.XMLName.Local = element
	e.Key = p.encode(e.Key)
	e.Prefix = p.encode(e.Prefix)
	p.Entries = append(p.Entries, e)
	p.KeyCount++
	return true
}

func (p *listPage) write(w http.ResponseWriter) error {
	if !p.IsTruncated {
		p.NextContinuationToken, p.NextKeyMarker, p.NextVersionIDMarker = "", "", ""
	}
	return xml.NewEncoder(w).Encode(p.listing)
}

func (o *object) entry() entry {
	return entry{Key: o.Key, LastModified: o.Modified.Format(isoMillis), ETag: o.ETag, Size: o.Size}
}

func listObjects(w http.ResponseWriter, r s3Request) error {
	token, err := base64.URLEncoding.DecodeString(r.query.Get("continuation-token"))
	if err != nil {
		return invalid("InvalidArgument", "The continuation token provided is incorrect")
	}
	prefix, delimiter, after := r.query.Get("prefix"), r.query.Get("delimiter"), cmp.Or(string(token), r.query.Get("start-after"))
	page := newPage("ListBucketResult", r.query)
	b := r.bucket

	b.mu.Lock()
	for room := true; room; {
		i := b.seek(max(prefix, after+"\x00"))
		if i == len(b.objects) || !strings.HasPrefix(b.objects[i].Key, prefix) {
			break
		}
		page.NextContinuationToken = base64.URLEncoding.EncodeToString([]byte(after))
		o := b.objects[i]
		after = o.Key
		switch folder, _, nested := strings.Cut(o.Key[len(prefix):], delimiter); {
		case o.Marker:
		case nested && delimiter != "":
			room = page.add("CommonPrefixes", entry{Prefix: prefix + folder + delimiter})
			after = prefix + folder + delimiter + afterAll
		default:
			room = page.add("Contents", o.entry())
		}
	}
	b.mu.Unlock()
	return page.write(w)
}

func listVersions(w http.ResponseWriter, r s3Request) error {
	if r.query.Get("delimiter") != "" {
		return unsupported("a delimiter in a listing of versions")
	}
	prefix, afterKey, afterVersion := r.query.Get("prefix"), r.query.Get("key-marker"), r.query.Get("version-id-marker")
	page := newPage("ListVersionsResult", r.query)
	b := r.bucket

	b.mu.Lock()
	start := b.seek(afterKey + "\x00")
	if afterVersion != "" {
		start = b.seek(afterKey)
		if i, _ := b.find(afterKey, afterVersion); i >= 0 {
			start = i + 1
		}
	}
	for i := max(start, b.seek(prefix)); i < len(b.objects) && strings.HasPrefix(b.objects[i].Key, prefix); i++ {
		o, element := b.objects[i], "Version"
		if o.Marker {
			element = "DeleteMarker"
		}
		e := o.entry()
		e.VersionID = o.Version
		e.IsLatest = i == 0 || b.objects[i-1].Key != o.Key
		if !page.add(element, e) {
			break
		}
		page.NextKeyMarker = page.encode(o.Key)
		page.NextVersionIDMarker = o.Version
	}
	b.mu.Unlock()
	return page.write(w)
}
