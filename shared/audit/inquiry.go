package audit

import (
	"context"

	"firn/shared/lineage"
)

// inquiry holds what every question and watch works with.
type inquiry struct {
	options Options
	db      *querier
	archive *inventory
	period  *timeframe
	views   *viewReader
	names   *nameResolver
	answer  *draft
}

func newInquiry(ctx context.Context, from lineage.Reader, options Options) *inquiry {
	db := &querier{ctx: ctx, reader: from.Cached()}
	archive := &inventory{db: db, env: from.Env}
	period := &timeframe{Period: options.Period, now: from.Now}
	answer := &draft{Answer: Answer{Notes: []string{}}}
	views := &viewReader{archive: archive, period: period, answer: answer}
	if options.Live {
		views.live = &liveReader{db: db, archive: archive, period: period, answer: answer}
	}
	names := &nameResolver{db: db, period: period, answer: answer}
	return &inquiry{options: options, db: db, archive: archive, period: period, views: views, names: names, answer: answer}
}
