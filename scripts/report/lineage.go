package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"firn/shared/archive/ledger"
	"firn/shared/audit"
	"firn/shared/config"
	"firn/shared/lineage"
	"firn/shared/sqltext"
)

// mostListed is how many tagged columns the printed tables have. The graph has them all.
const mostListed = 200

// graph is the lineage between objects, with every tagged or checked table among them.
type graph struct {
	Part    `json:"-"`
	Objects []*object `json:"objects"`
	Edges   []edge    `json:"edges"`
	// Tagged and Unprotected are the objects' own, gathered for printing.
	Tagged, Unprotected listing `json:"-"`

	index map[string]int
}

type object struct {
	Name   string `json:"name"`
	Domain string `json:"domain"`
	Tags   []tag  `json:"tags,omitempty"`
}

// edge joins two of the graph's Objects, by their positions.
type edge struct {
	From int          `json:"from"`
	To   int          `json:"to"`
	Kind lineage.Kind `json:"kind"`
	// Last is the day on which it was last seen, if that is known.
	Last string `json:"last,omitempty"`
}

// tag is one on a column or, with no Column, on the object and so on all its columns.
// With a Source, the column has neither the tag nor a mask, and holds data from one that has the tag.
type tag struct {
	Object  string `json:"-"`
	Column  string `json:"column,omitempty"`
	Name    string `json:"name"`
	Value   string `json:"value,omitempty"`
	Mask    string `json:"mask,omitempty"`
	Source  string `json:"source,omitempty"`
	Dropped bool   `json:"dropped,omitempty"`
}

type listing struct {
	Tags     []tag
	Unlisted int
}

func (l *listing) add(t tag) {
	if len(l.Tags) < mostListed {
		l.Tags = append(l.Tags, t)
	} else {
		l.Unlisted++
	}
}

func (p *graph) read(ctx context.Context, s Source, rules []*rule) error {
	sources := []sqltext.Ident{"ACCESS_HISTORY", "OBJECT_DEPENDENCIES"}
	if !slices.ContainsFunc(s.Env.Archive.Views, func(view config.View) bool { return slices.Contains(sources, view.Name) }) {
		return nil
	}
	period := ledger.Period{Since: s.Since}
	covered, err := s.Coverage(ctx, period, sources...)
	if err != nil {
		return err
	}
	all, err := s.Graph(ctx, period, false)
	if err != nil {
		return err
	}
	p.Incomplete = append(p.Incomplete, covered.Incomplete...)
	p.Edges = []edge{}
	p.index = map[string]int{}
	for _, e := range all.Edges {
		if e.Source != e.Target {
			from := p.place(e.Source.Object, e.SourceDomain)
			to := p.place(e.Target.Object, e.TargetDomain)
			p.Edges = append(p.Edges, edge{From: from, To: to, Kind: e.Kind, Last: strings.TrimPrefix(date(e.Last), "–")})
		}
	}
	if !slices.ContainsFunc(p.Edges, func(e edge) bool { return e.Kind != lineage.Load }) {
		p.lacks("no flow or dependency of this period is on record, or this role cannot read %s", s.Env.Schema("LINEAGE").Display())
	}
	for _, r := range rules {
		p.place(r.Table, "TABLE")
	}
	p.couldNotRead("the tags", p.readTags(ctx, s, period))
	p.Summary = fmt.Sprintf("%s, %s", counted(len(p.Objects), "object"), counted(len(p.Edges), "link"))
	return nil
}

// place returns an object's position, and adds it if it is new.
func (p *graph) place(name, domain string) int {
	if _, known := p.index[name]; !known {
		p.index[name] = len(p.Objects)
		p.Objects = append(p.Objects, &object{Name: name, Domain: strings.ToLower(domain)})
	}
	return p.index[name]
}

// readTags marks the objects with the answer of `firn audit tag`.
func (p *graph) readTags(ctx context.Context, s Source, period ledger.Period) error {
	answer, err := audit.Ask(ctx, s.Reader, audit.Tag(sqltext.Name{}), audit.Options{Period: period})
	if err != nil {
		return err
	}
	for _, reason := range answer.Incomplete {
		if !slices.Contains(p.Incomplete, reason) {
			p.lacks("tagged data may be unmarked: %s", reason)
		}
	}
	// The answer writes names without quotes.
	quoted := map[string]string{}
	for _, o := range p.Objects {
		if name, err := sqltext.ParseName(o.Name); err == nil {
			quoted[fmt.Sprintf("%s.%s.%s", string(name.DB), string(name.Schema), string(name.Object))] = o.Name
		}
	}
	mark := func(list *listing, t tag) {
		if name, known := quoted[t.Object]; known {
			t.Object = name
		}
		o := p.Objects[p.place(t.Object, "TABLE")]
		o.Tags = append(o.Tags, t)
		list.add(t)
	}
	for row := range answer.Section("tagged").Records() {
		t := tag{Object: row["OBJECT_NAME"], Column: row["COLUMN_NAME"], Name: row["TAG"], Value: row["TAG_VALUE"], Mask: row["MASKING_POLICY"]}
		// What a column inherits shows on its table, unless there is a mask to tell of.
		notable := t.Column != "" && (row["APPLIED"] != "inherited" || t.Mask != "")
		if notable || strings.HasSuffix(row["DOMAIN"], "TABLE") || strings.HasSuffix(row["DOMAIN"], "VIEW") {
			mark(&p.Tagged, t)
		}
	}
	var exposed []string
	for row := range answer.Section("unprotected").Records() {
		t := tag{Object: row["OBJECT_NAME"], Column: row["COLUMN_NAME"], Name: row["TAG"], Source: row["SOURCE"], Dropped: row["DROPPED"] == "true"}
		mark(&p.Unprotected, t)
		if !t.Dropped {
			exposed = append(exposed, lineage.Ref{Object: t.Object, Column: t.Column}.String())
		}
	}
	slices.Sort(exposed)
	exposed = slices.Compact(exposed)
	if exposed != nil {
		p.found(Warning, "unprotected", "Tagged data has flowed into %s with neither the tag nor a mask: %s",
			counted(len(exposed), "column"), some(exposed))
	}
	return nil
}
