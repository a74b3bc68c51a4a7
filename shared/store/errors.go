package store

import (
	"errors"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that another writer got there first.
	ErrChanged = errors.New("changed by another writer")
)

// Status returns the HTTP status with which AWS or Google refused a call, or zero.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gcsError](err); ok {
		return refusal.status
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// Retryable reports whether a call to AWS or Google may succeed later with nobody changing anything: the
// fault was theirs, the call was throttled, its connection was lost or its reply was cut short.
func Retryable(err error) bool {
	status := Status(err)
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() ||
		errors.As(err, &ratelimit.QuotaExceededError{}) || errors.Is(err, io.ErrUnexpectedEOF)
}
