package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// loads holds what each load took in during the period, and what stands aside now.
type loads struct {
	Part    `json:"-"`
	Loads   []*load  `json:"loads"`
	Windows []window `json:"windows"`

	// Streams names the loads whose counts do not reach far back.
	Streams string `json:"-"`

	Quarantine aside[refusal] `json:"-"`
	Unmapped   aside[misfit]  `json:"-"`
}

type load struct {
	Name  string `json:"name"`
	Table string `json:"table"`
	// The ledger's counts for the period.
	Files       int64     `json:"files"`
	Records     int64     `json:"records"`
	Quarantined int64     `json:"-"`
	Unmapped    int64     `json:"-"`
	Last        time.Time `json:"-"`
	// Bars has a list for each window.
	Bars [][]bar `json:"bars"`
}

// count adds a slice of the ledger to the load's totals. Slices come in order of time.
func (l *load) count(slice snowflake.Row) {
	l.Files += slice.Int("TAKEN")
	l.Records += slice.Int("GOOD")
	l.Quarantined += slice.Int("BAD")
	l.Unmapped += slice.Int("MISFITS")
	l.Last = slice.Time("LATEST")
}

// bar is a slice's start in seconds, then its records, quarantined records and unmapped values.
type bar [4]int64

func (p *loads) read(ctx context.Context, s Source) (err error) {
	if len(s.Env.Loads) == 0 {
		return nil
	}
	ledger := s.Env.Schema(config.LoadsSchema).With("FILES")
	if p.from, err = s.oldest(ctx, ledger, "LOADED_AT"); p.absent(s, ledger, err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := p.readLedger(ctx, s, ledger); err != nil {
		return err
	}
	var files, records int64
	var idle []string
	for _, l := range p.Loads {
		files += l.Files
		records += l.Records
		if l.Files == 0 {
			idle = append(idle, l.Name)
		}
	}
	var streams []string
	for _, l := range s.Env.Streams() {
		streams = append(streams, l.Name)
	}
	p.Streams = some(streams)
	if idle != nil {
		p.lacks("no file of this period is on record for %s", some(idle))
	}
	p.Summary = fmt.Sprintf("%s from %s", counted(records, "record"), counted(files, "file"))
	p.readAside(ctx, s)
	return nil
}

func (p *loads) readLedger(ctx context.Context, s Source, ledger sqltext.Name) error {
	const mostBars = 90
	var windows []window
	if !p.from.IsZero() {
		windows = s.windows(p.from, 30*config.Day, config.Day, mostBars)
	}
	var list []*load
	for _, l := range s.Env.Loads {
		list = append(list, &load{Name: l.Name, Table: l.Table.Display(), Bars: slices.Repeat([][]bar{{}}, len(windows))})
	}
	for i, w := range windows {
		err := s.Session.Each(ctx, func(row snowflake.Row) error {
			at := slices.IndexFunc(list, func(l *load) bool { return l.Name == row.Text("LOAD_NAME") })
			if at < 0 {
				return nil
			}
			l := list[at]
			start := int64(row.Float("SLICE")) * w.Slice
			l.Bars[i] = append(l.Bars[i], bar{start, row.Int("GOOD"), row.Int("BAD"), row.Int("MISFITS")})
			if i == len(windows)-1 { // the last window is the whole period
				l.count(row)
			}
			return nil
		}, sqltext.Fill(`
			SELECT LOAD_NAME, {slice} AS SLICE, COUNT(*) AS TAKEN, SUM(RECORDS) AS GOOD, SUM(QUARANTINED) AS BAD,
			  SUM(UNMAPPED) AS MISFITS, MAX(LOADED_AT) AS LATEST
			FROM {ledger}
			WHERE {inWindow}
			GROUP BY 1, 2
			ORDER BY 1, 2`,
			sqltext.Parts{"slice": w.sliceOf("LOADED_AT"), "ledger": ledger, "inWindow": w.holds("LOADED_AT")}))
		if err != nil {
			return err
		}
	}
	p.Loads, p.Windows = list, windows
	return nil
}
