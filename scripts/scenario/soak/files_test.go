//go:build soak

package soak_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"firn/scripts/sandbox/sandboxtest"
	"firn/shared/config"
	"firn/shared/load"
)

// What the soak's producers send, and what each load must therefore come to hold.

const (
	quarantinedLines = "SELECT FILE, IFF(WHOLE_FILE, 0, LINE) FROM FIRN.LOADS.QUARANTINE"
	ledgerFiles      = "SELECT FILE FROM FIRN.LOADS.FILES WHERE BYTES > 0 AND FILE NOT LIKE 'sqs:%'"
)

func (s *soak) planFiles() {
	for i := range s.Env.Loads {
		to, period := &s.Env.Loads[i], 4*time.Hour
		if to.ExpectEvery.Duration > 0 {
			period = time.Hour
			for at := s.end; at.Before(s.end.Add(config.Day)); at = at.Add(period) { // or the last day would be too quiet
				s.at(at, func() { s.send(to, fmt.Sprint(to.Prefix, at.Unix()), "") })
			}
		}
		for n, at := range s.moments(s.start, period) {
			s.at(at, func() {
				if !s.isDown(to.Name) {
					s.produce(to, n)
				}
			})
		}
	}
}

// produce sends a load its nth file or message, and now and then sends that again later.
func (s *soak) produce(to *config.Load, n int) {
	name, by := fmt.Sprintf("%sday=%d/part %d", to.Prefix, s.Now().YearDay(), n), s.Now().Add(healing)
	file, streamed := name, to.Mode == config.Stream
	if streamed {
		file = "sqs:" + to.Name + "/" + name
	} else if n > 0 && s.oneIn(40) {
		s.send(to, name, sandboxtest.Gzip(`{"messageId":"cut off"}`)[:20])
		s.promise(quarantinedLines, by, file, 0)
		return
	}
	content := s.events(to, file, n, by)
	if !streamed { // the ledger forgets a message
		s.promise(ledgerFiles, by, file)
		if to.Mode != config.Direct && s.oneIn(4) {
			content = sandboxtest.Gzip(content)
		}
	}
	s.send(to, name, content)
	if again := s.Now().Add(time.Second + s.within(config.Day)); s.oneIn(12) && again.Before(s.end) {
		s.at(again, func() {
			if !s.isDown(to.Name) {
				s.count("file sent again")
				s.send(to, name, content)
			}
		})
	}
}

// events gives a load with a key some events twice. One without must keep every record, so it shows a double load.
func (s *soak) events(to *config.Load, file string, n int, by time.Time) string {
	loaded := "SELECT MESSAGE_ID, AMOUNT FROM FIRN.PUBLIC." + strings.ToUpper(to.Name) + " WHERE MESSAGE_ID NOT LIKE 'w%'"
	var lines, tuples []string
	field := fmt.Sprint("new", s.Now().YearDay()/2) // and so a new column, every other day
	for line := range 1 + s.random.IntN(6) {
		id, amount := fmt.Sprintf("m%d-%d", n, line), s.random.IntN(1000)
		switch earlier := s.promises[loaded]; {
		case line > 0 && to.Mode != config.Direct && s.oneIn(30):
			lines = append(lines, "{broken")
			s.promise(quarantinedLines, by, file, line+1)
			continue
		case len(to.Key) > 0 && len(earlier) > 0 && s.oneIn(4):
			_, err := fmt.Sscan(earlier[max(0, len(earlier)-1-s.random.IntN(20))].row, &id, &amount)
			s.Must(err)
		default:
			s.promise(loaded, by, id, amount)
		}
		lines = append(lines, fmt.Sprintf(`{"messageId":%q,"amount":%d,%q:true}`, id, amount, field))
		tuples = append(tuples, fmt.Sprintf("('%s', %d, true)", id, amount))
	}
	if to.Mode == config.Direct {
		return s.Parquet(fmt.Sprintf("FROM (VALUES %s) t(messageId, amount, %s)", strings.Join(tuples, ", "), field))
	}
	return strings.Join(lines, "\n")
}

func (s *soak) send(to *config.Load, name, content string) {
	if to.Mode == config.Stream {
		_, err := sqs.NewFromConfig(s.Cloud.Config("producer")).SendMessage(s.T.Context(), &sqs.SendMessageInput{
			QueueUrl: new(s.Cloud.QueueURL(s.Env.StreamQueue(to))), MessageBody: &content,
			MessageAttributes: map[string]types.MessageAttributeValue{load.NameAttribute: {DataType: new("String"), StringValue: &name}},
		})
		s.Must(err)
		return
	}
	lost := content != "" && s.oneIn(15)
	if lost {
		s.count("notification lost")
	}
	s.Cloud.DropNotifications(lost)
	s.Drop(name, content)
}
