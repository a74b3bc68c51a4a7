package handler

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	"firn/shared/job"
	"firn/shared/quality"
)

// Response answers a check or a request for suggestions. A plan is answered with a quality.Plan.
type Response struct {
	Results []quality.Result `json:"results,omitempty"`
	// Error says why a check ended early. The results that it had by then stand.
	Error string `json:"error,omitempty"`
	// Busy is set when the reason is another run, which will end.
	Busy bool `json:"busy,omitempty"`
	// YAML holds suggested rules.
	YAML string `json:"yaml,omitempty"`
}

// plainResponse is a Response without its methods.
type plainResponse Response

// wireResponse has Gzip in place of every other key when the JSON is too long for Lambda's reply.
type wireResponse struct {
	plainResponse
	Gzip []byte `json:"gzip,omitempty"`
}

// MarshalJSON compresses a response that would not fit otherwise.
func (r Response) MarshalJSON() ([]byte, error) {
	plain, err := json.Marshal(plainResponse(r))
	if err != nil || len(plain) < job.MaxReply {
		return plain, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write(plain); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	reply, err := json.Marshal(wireResponse{Gzip: packed.Bytes()})
	if len(reply) >= job.MaxReply {
		return nil, errors.New("the answer is too long for Lambda's reply: read the results in QUALITY.LATEST, or name fewer tables")
	}
	return reply, err
}

// UnmarshalJSON reads either form.
func (r *Response) UnmarshalJSON(text []byte) error {
	var wire wireResponse
	if err := json.Unmarshal(text, &wire); err != nil || wire.Gzip == nil {
		*r = Response(wire.plainResponse)
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(wire.Gzip))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode((*plainResponse)(r))
}
