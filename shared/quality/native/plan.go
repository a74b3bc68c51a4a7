package native

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"firn/shared/config"
	"firn/shared/snowflake"
	"firn/shared/sqltext"
)

// Plan is the least change that makes a table's DMFs equal its rules.
type Plan struct {
	Steps []Step
	// Rules says what each rule is attached as, by its id.
	Rules map[string]Attachment
	// Made is what will be firn's afterwards.
	Made map[string]Made

	table Table
}

// Step is one statement.
type Step struct {
	SQL string

	key   string   // the association that it changes
	rules []string // those that cannot run without it
}

// Attachment is where a rule's results come from.
type Attachment struct {
	// ID is the association's. It is empty where the plan makes it, or changes what it measures.
	ID     string
	Status string
	// Err says why the rule cannot be attached.
	Err error
}

// Compare reads what is attached to the table and plans the difference.
func Compare(ctx context.Context, session *snowflake.Session, t Table) (Plan, error) {
	p := Plan{Rules: map[string]Attachment{}, Made: map[string]Made{}, table: t}
	actual := map[string]*association{}
	if len(t.Rules) > 0 {
		if err := t.unsupported(ctx, session); err != nil {
			return Plan{}, err
		}
	}
	if t.Listed {
		var err error
		actual, err = t.associations(ctx, session)
		if err != nil {
			return Plan{}, fmt.Errorf("read the table's DMFs: %w; %s", err, Requirements)
		}
	}
	wanted, kept := p.want()
	p.remove(actual, kept)
	// A DMF may be refused until the table has a schedule.
	if err := p.setSchedule(ctx, session, wanted); err != nil {
		return Plan{}, err
	}
	for _, w := range wanted {
		p.reconcile(w, actual[w.key])
	}
	return p, nil
}

// want merges the rules into associations. It also returns the keys of all that should not be removed.
func (p *Plan) want() (wanted []*association, kept map[string]bool) {
	kept = map[string]bool{}
	for _, r := range p.table.Rules {
		a := p.table.association(r)
		err := cmp.Or(r.Broken, p.table.refusal(r))
		i := slices.IndexFunc(wanted, func(w *association) bool { return w.key == a.key })
		if err == nil && i >= 0 && (wanted[i].On != a.On || wanted[i].filter != a.filter) {
			err = fmt.Errorf("%s can be attached only once, and an earlier rule gives it other arguments: %s", a.key, useSQL)
		}
		kept[a.key] = true
		if made, ok := p.table.Made[a.key]; ok {
			p.Made[a.key] = made
		}
		switch {
		case err != nil:
			p.Rules[r.ID] = Attachment{Err: err}
		case i >= 0:
			wanted[i].join(r)
		default:
			a.join(r)
			wanted = append(wanted, a)
		}
	}
	return wanted, kept
}

func (p *Plan) owns(a *association) bool { return a.role == string(p.table.Role) }

func (p *Plan) remove(actual map[string]*association, kept map[string]bool) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(actual)), maps.Keys(p.table.Made))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		a := actual[key]
		made := p.table.Made[key]
		gone := &association{key: key}
		switch {
		case kept[key] || a != nil && !p.owns(a):
			continue
		case a != nil && slices.ContainsFunc(slices.Collect(maps.Keys(a.expectations)), isForeign):
			// Somebody else has added an expectation to it, so only firn's expectations are dropped.
			gone.On = cmp.Or(made.On, a.On)
			p.Made[key] = made
			p.reconcileExpectations(gone, a)
			continue
		case a != nil:
			p.alter(gone, "DROP DATA METRIC FUNCTION "+cmp.Or(made.On, a.On))
		}
		if made.Function != "" {
			p.add(gone, "DROP FUNCTION IF EXISTS "+made.Function)
		}
	}
}

func isForeign(expectation sqltext.Ident) bool {
	return !strings.HasPrefix(string(expectation), expectationPrefix)
}

func (p *Plan) setSchedule(ctx context.Context, session *snowflake.Session, wanted []*association) error {
	if len(wanted) == 0 {
		return nil
	}
	text, err := p.table.schedule(ctx, session)
	if err != nil {
		return err
	}
	var actual config.CheckSchedule
	schedule := p.table.Rules[0].Schedule.String()
	if actual.UnmarshalText([]byte(text)) == nil && actual.String() == schedule {
		return nil
	}
	all := &association{}
	for _, w := range wanted {
		all.rules = append(all.rules, w.rules...)
	}
	set := "SET DATA_METRIC_SCHEDULE = " + sqltext.Literal("USING CRON "+schedule)
	materialized, err := p.table.materialized(ctx, session)
	if materialized {
		p.add(all, fmt.Sprintf("ALTER MATERIALIZED VIEW %s %s", p.table.Name, set))
	} else {
		p.alter(all, set)
	}
	return err
}

// reconcile adds the steps that turn the actual association a, which may be nil, into the wanted one w.
func (p *Plan) reconcile(w, a *association) {
	var attachment Attachment
	made, remembered := p.table.Made[w.key]
	// Snowflake does not give back a lambda or a second table in any documented form.
	sameArguments := a != nil && (a.On == w.On || remembered && made.On == w.On)
	switch {
	case a == nil:
		p.attach(w)
	case !p.owns(a):
		delete(p.Made, w.key)
		attachment = Attachment{ID: a.id, Status: a.status}
		if a.On != w.On || a.filter != w.filter || a.grouped {
			err := fmt.Errorf("somebody else has attached %s, perhaps with other arguments: drop theirs, or %s", w.key, useSQL)
			attachment = Attachment{Err: err}
		}
	case !sameArguments || strings.Contains(a.status, "FUNCTION_DOES_NOT_EXIST"):
		p.alter(w, "DROP DATA METRIC FUNCTION "+cmp.Or(made.On, w.On))
		p.attach(w)
	default:
		p.Made[w.key] = w.Made
		if a.filter == w.filter {
			attachment = Attachment{ID: a.id, Status: a.status}
		} else {
			p.modify(w, "FILTER ("+w.filter+")")
		}
		p.reconcileExpectations(w, a)
		p.reconcileAnomalies(w, a)
	}
	for _, id := range w.rules {
		p.Rules[id] = attachment
	}
}

func (p *Plan) attach(w *association) {
	if w.create != "" {
		p.add(w, w.create)
	}
	clause := "ADD DATA METRIC FUNCTION " + w.On
	if w.filter != "" {
		clause += " FILTER (" + w.filter + ")"
	}
	if names := slices.Sorted(maps.Keys(w.expectations)); len(names) > 0 {
		clause += " EXPECTATION " + sqltext.List(names, w.expectation)
	}
	clause += " EXECUTE AS ROLE " + p.table.Role.String()
	if w.sensitivity != "" {
		clause += " " + w.anomalySettings()
	}
	p.alter(w, clause)
	p.Made[w.key] = w.Made
}

func (p *Plan) reconcileExpectations(w, a *association) {
	for _, name := range slices.Sorted(maps.Keys(a.expectations)) {
		if _, wanted := w.expectations[name]; !wanted && !isForeign(name) {
			p.modify(w, "DROP EXPECTATION "+name.String())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.expectations)) {
		var actual config.Expectation
		if text, exists := a.expectations[name]; !exists {
			p.modify(w, "ADD EXPECTATION "+w.expectation(name))
		} else if actual.UnmarshalText([]byte(text)) != nil || actual.String() != w.expectations[name] {
			p.modify(w, "MODIFY EXPECTATION "+w.expectation(name))
		}
	}
}

func (p *Plan) reconcileAnomalies(w, a *association) {
	switch w.sensitivity {
	case a.sensitivity:
	case "":
		p.modify(w, "SET ANOMALY_DETECTION = FALSE")
	default:
		p.modify(w, "SET "+w.anomalySettings())
	}
}

func (a *association) expectation(name sqltext.Ident) string {
	return fmt.Sprintf("%s (%s)", name, a.expectations[name])
}

func (a *association) anomalySettings() string {
	return "ANOMALY_DETECTION = TRUE SENSITIVITY = " + sqltext.Literal(a.sensitivity)
}

func (p *Plan) modify(a *association, clause string) {
	p.alter(a, "MODIFY DATA METRIC FUNCTION "+a.On+" "+clause)
}

func (p *Plan) alter(a *association, clause string) {
	p.add(a, fmt.Sprintf("ALTER %s %s %s", p.table.domain(), p.table.Name, clause))
}

func (p *Plan) add(a *association, statement string) {
	p.Steps = append(p.Steps, Step{SQL: statement, key: a.key, rules: a.rules})
}
