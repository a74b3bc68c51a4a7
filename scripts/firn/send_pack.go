package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"firn/shared/load/decode"
)

const (
	// packBytes is what SQS bills as one request.
	packBytes = 64 << 10
	// largestEvent leaves room in a message of 1 MiB for its name.
	largestEvent = 1<<20 - 2<<10
	// largestSend bounds the input, which is all read before any of it is sent.
	largestSend = 256 << 20
)

// message is some events, one to a line.
type message struct {
	name   string
	body   []byte
	events int
}

// packEvents cuts JSON, in any form that the loader reads, into messages. A malformed
// record is sent too, for quarantine to keep, and alone, so that it cannot spoil another.
func packEvents(name string, input io.Reader, options decode.Options) (messages []message, notes []string, err error) {
	options.MaxBytes = largestSend
	reader, err := decode.NewReader(input, options)
	if err != nil {
		return nil, nil, err
	}
	closed := true // the last message takes no more events
	for {
		record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return messages, reader.Notes(), nil
		case err != nil:
			return nil, nil, err
		case len(record.Data) > largestEvent || record.Fragment(nil).Cut:
			return nil, nil, fmt.Errorf("line %d: the event is over SQS's 1 MiB", record.Line)
		case !utf8.Valid(record.Data):
			return nil, nil, fmt.Errorf("line %d: the event is not UTF-8, which SQS refuses; mend it, or set encoding", record.Line)
		case strings.ContainsFunc(string(record.Data), barredFromSQS):
			return nil, nil, fmt.Errorf("line %d: the event has a control character, which SQS refuses", record.Line)
		}
		event := string(record.Data)
		malformed := !json.Valid(record.Data)
		if record.Wrapped() {
			event = wrap(options.Records, event)
		}
		if closed || malformed || len(messages[len(messages)-1].body)+len(event) > packBytes {
			messages = append(messages, message{name: fmt.Sprintf("%s#%d", name, len(messages)+1)})
		}
		last := &messages[len(messages)-1]
		last.body = append(last.body, event+"\n"...)
		last.events++
		closed = malformed
	}
}

// wrap puts an event back in the wrapper that the load's `records` names.
func wrap(path, event string) string {
	text := "[" + event + "]"
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		quoted, _ := json.Marshal(key) // a string cannot fail
		text = "{" + string(quoted) + ":" + text + "}"
	}
	return text
}

// barredFromSQS follows https://docs.aws.amazon.com/AWSSimpleQueueService/latest/APIReference/API_SendMessage.html.
func barredFromSQS(c rune) bool {
	return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
}
