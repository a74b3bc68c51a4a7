package cloud

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Call is one request, as IAM would judge it.
type Call struct {
	Principal string // the access key
	Action    string // such as s3:GetObjectVersion
	Resource  string // an ARN
	Prefix    string // the s3:prefix of a listing
	Download  bool   // set if the caller is sent an object's bytes, as it is not by a HEAD or a copy
}

// Fault makes calls fail. The SDK tries a call three times, so it heals a fault that is not Lasting.
type Fault struct {
	Match   func(Call) bool // nil matches every call
	Nth     int             // strike the Nth matching call from now; 0 means the first
	After   bool            // carry the call out, then lose the reply
	Lasting bool            // refuse every later matching call too, as after a crash or in an outage
	Denied  bool            // answer 403, which is not retried, rather than 500
	Do      func()          // if set, runs at that moment in place of the failure
}

type armedFault struct {
	Fault
	seen int
}

// Inject arms f until disarm is called, which reports whether it struck.
func (c *Cloud) Inject(f Fault) (disarm func() (struck bool)) {
	f.Nth = max(f.Nth, 1)
	armed := &armedFault{Fault: f}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, armed)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.faults = slices.DeleteFunc(c.faults, func(other *armedFault) bool { return other == armed })
		return armed.seen >= armed.Nth
	}
}

// Calls lists every call so far, failed ones too.
func (c *Cloud) Calls() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// admit logs a call, with the further actions that IAM asks of it, and returns the fault that strikes it, if any.
func (c *Cloud) admit(call Call, implied []Call) (struck *Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, call)
	for _, further := range implied {
		further.Principal = call.Principal
		c.calls = append(c.calls, further)
	}
	for _, f := range c.faults {
		if f.Match != nil && !f.Match(call) {
			continue
		}
		if f.seen++; f.seen == f.Nth || f.Lasting && f.seen > f.Nth {
			struck = new(f.Fault)
			struck.After = f.After && f.seen == f.Nth
		}
	}
	return struck
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	// The header reads "AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request, …".
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	if len(scope) < 5 {
		refuse(w, r, "s3", &apiError{http.StatusForbidden, "AccessDenied", "the request is not signed"})
		return
	}
	service := scope[3]
	route := c.routeS3
	if service != "s3" {
		route = func(r *http.Request) operation { return c.routeAPI(service, r) }
	}
	op := route(r)
	op.Principal = scope[0]

	switch fault := c.admit(op.Call, op.implied); {
	case fault == nil:
		op.handle(w, r)
	case fault.Do != nil && fault.After:
		op.handle(w, r)
		fault.Do()
	case fault.Do != nil:
		fault.Do()
		op.handle(w, r)
	default:
		if fault.After {
			op.handle(httptest.NewRecorder(), r)
		}
		failure := &apiError{http.StatusInternalServerError, "InternalError", "injected fault"}
		if fault.Denied {
			failure = &apiError{http.StatusForbidden, "AccessDenied", "injected fault"}
		}
		refuse(w, r, service, failure)
	}
}

type operation struct {
	Call
	implied []Call
	handle  http.HandlerFunc
}

// routeAPI names a call in AWS's JSON or query protocol, and leaves the answer to kumo.
func (c *Cloud) routeAPI(service string, r *http.Request) operation {
	body, _ := io.ReadAll(r.Body) // kumo refuses a body that was cut short
	r.Body = io.NopCloser(bytes.NewReader(body))
	op := operation{Call: Call{Resource: "*"}, handle: c.proxy.ServeHTTP}
	if !slices.Contains([]string{"sqs", "sns", "secretsmanager", "sts"}, service) { // other parts of kumo post to fixed ports
		op.handle = func(w http.ResponseWriter, r *http.Request) { refuse(w, r, service, unsupported(service)) }
	}

	if _, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isJSON {
		var in struct{ QueueURL, QueueName, SecretID, Name string }
		_ = json.Unmarshal(body, &in) // likewise
		op.Action = service + ":" + strings.TrimSuffix(action, "Batch")
		switch secret := cmp.Or(in.SecretID, in.Name); {
		case service == "sqs":
			op.Resource = arn(service, path.Base(cmp.Or(in.QueueURL, in.QueueName, "*")))
		case strings.HasPrefix(secret, "arn:"):
			op.Resource = secret
		case service == "secretsmanager":
			op.Resource = arn(service, "secret:"+secret)
		}
		return op
	}
	form, _ := url.ParseQuery(string(body))
	op.Action, op.Resource = service+":"+form.Get("Action"), cmp.Or(form.Get("TopicArn"), "*")
	if op.Action == "sns:Publish" {
		op.handle = func(w http.ResponseWriter, r *http.Request) { c.publish(w, r, form) }
	}
	return op
}
