package handler

import (
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"

	"firn/shared/config"
	"firn/shared/load"
	"firn/shared/load/inbox"
)

// longestName keeps a message's name within what S3 allows a key.
const longestName = 1024

// streamed returns the load whose own queue a message came from, if any, and the message as its file.
func streamed(env *config.Env, message events.SQSMessage) (*config.Load, load.Object) {
	for _, stream := range env.Streams() {
		if strings.HasSuffix(message.EventSourceARN, ":"+env.StreamQueue(stream)) {
			file := inbox.Message(stream, message.MessageId, message.Body)
			if name := aws.ToString(message.MessageAttributes[load.NameAttribute].StringValue); name != "" && len(name) <= longestName {
				file = inbox.NamedMessage(stream, name, message.Body)
			}
			if sent, err := strconv.ParseInt(message.Attributes["SentTimestamp"], 10, 64); err == nil {
				file.Uploaded = time.UnixMilli(sent).UTC()
			}
			return stream, file
		}
	}
	return nil, load.Object{}
}
