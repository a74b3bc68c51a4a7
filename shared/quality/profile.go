package quality

import (
	"context"
	"errors"

	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// A text column is a set of choices when it has at most maxChoices short values, each seen choiceRepeats times on average.
const maxChoices, maxChoiceLength, choiceRepeats = 10, 40, 10

// profile is what a table holds now.
type profile struct {
	*source
	count    int64
	profiles []columnProfile
}

type columnProfile struct {
	sqltext.Column
	filled, distinct, blank, negative, longest, newest int64
	choices                                            []string
}

// readProfile scans the table once, and once more for each column that is a set of choices.
func readProfile(ctx context.Context, session *snowflake.Session, s *source) (profile, error) {
	s.describe(ctx, session)
	if s.err != nil {
		return profile{}, s.err
	}
	p := profile{source: s, profiles: make([]columnProfile, len(s.columns))}
	if err := p.readCounts(ctx, session); err != nil {
		return profile{}, err
	}
	if p.count == 0 {
		return profile{}, errors.New(s.name.Display() + " is empty, so there is nothing to learn rules from")
	}
	for i, c := range p.profiles {
		isFew := c.distinct > 0 && c.distinct <= maxChoices && c.filled >= choiceRepeats*c.distinct
		if c.Type.Kind != sqltext.Varchar || !isFew || c.longest > maxChoiceLength {
			continue
		}
		query := s.whole().where(c.Name.String()+" IS NOT NULL").query("DISTINCT "+c.Name.String()+" AS CHOICE") + " ORDER BY 1"
		choices, err := snowflake.Collect(ctx, session, func(row snowflake.Row) string { return row.Text("CHOICE") }, query)
		if err != nil {
			return profile{}, err
		}
		p.profiles[i].choices = choices
	}
	return p, nil
}

func (p *profile) readCounts(ctx context.Context, session *snowflake.Session) error {
	all := p.whole()
	var probes []probe
	var targets []*int64
	want := func(into *int64, asked []probe) {
		probes = append(probes, asked...)
		targets = append(targets, into)
	}
	want(&p.count, all.probe("COUNT(*)"))
	for i, column := range p.columns {
		c := &p.profiles[i]
		c.Column = column
		name := column.Name.String()
		want(&c.filled, all.probe(all.count(name+" IS NOT NULL")))
		switch kind := column.Type.Kind; {
		case kind == sqltext.Varchar:
			want(&c.distinct, all.probe("COUNT(DISTINCT "+name+")"))
			want(&c.blank, all.probe(all.count("TRIM("+name+") = ''")))
			want(&c.longest, all.probe("MAX(LENGTH("+name+"))"))
		case kind == sqltext.Number || kind == sqltext.Float:
			want(&c.distinct, all.probe("COUNT(DISTINCT "+name+")"))
			want(&c.negative, all.probe(all.count(name+" < 0")))
		case column.Type.IsTimestamp():
			want(&c.newest, all.newest(name))
		}
	}
	known := answers{}
	known.ask(ctx, session, probes)
	for i, asked := range probes {
		a := known.to(asked)
		if a.err != nil {
			return a.err
		}
		*targets[i] = integer(a.value)
	}
	return nil
}
