package config

import (
	"slices"
	"strings"
	"time"

	"firn/shared/sqltext"
)

const maxQueueName = 80

// StreamQueue names the queue that a load in stream mode takes events from.
func (e *Env) StreamQueue(load *Load) string { return e.Resource("events-" + load.Name) }

// DeadEventQueue takes the events that the loader kept failing to note. Unlike a notification, such a message is the only copy.
func (e *Env) DeadEventQueue() string { return e.Resource("dead-events") }

// Queues names all the loader's queues.
func (e *Env) Queues() []string {
	queues := []string{e.Queue(), e.DeadLetterQueue()}
	for _, load := range e.Streams() {
		queues = append(queues, e.StreamQueue(load))
	}
	if len(e.Streams()) > 0 {
		queues = append(queues, e.DeadEventQueue())
	}
	return queues
}

// Streams lists the loads in stream mode.
func (e *Env) Streams() (loads []*Load) {
	for i := range e.Loads {
		if e.Loads[i].Mode == Stream {
			loads = append(loads, &e.Loads[i])
		}
	}
	return loads
}

// AutoSuspend returns after how many idle seconds a warehouse should suspend. Each resume bills a minute, even
// within the minute of the last. So a warehouse stays up for that long if its batches can come more often.
func (e *Env) AutoSuspend(warehouse sqltext.Ident) int64 {
	frequent := func(l Load) bool { return l.Every.Duration < time.Minute }
	if warehouse == e.Warehouse(Loader) && slices.ContainsFunc(e.Loads, frequent) {
		return 60
	}
	return 1 // 0 would mean never
}

func (l *Load) resolveStream(at place, e *Env) {
	if l.Mode != Stream {
		return
	}
	if !at.key("every").given() {
		l.Every = Duration{}
	}
	if l.Format == "csv" {
		at.key("format").mistake("must be json in stream mode: use mode: batch for CSV")
	}
	l.Format = "json" // or a message of plain text would pass for a CSV header, and leave no trace
	if queue := e.StreamQueue(l); strings.Contains(l.Name, ".") || len(queue) > maxQueueName {
		at.key("name").mistake("%s cannot be a queue's name, which has no dot and at most %d characters", queue, maxQueueName)
	}
}
