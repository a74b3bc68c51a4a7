package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"firn/shared/archive/ledger"
	"firn/shared/config"
)

// coverage says which days of each view the archive holds, from its ledger.
type coverage struct {
	Part
	// Since starts the period. It is zero for all time.
	Since    time.Time
	Views    []*view
	Calendar calendar
	// Empty and Unread name the catalogue's lesser views that have nothing to show, and so get no strip.
	Empty, Unread []string
}

type view struct {
	config.View
	ledger.Summary
	// Horizon is the time before which Snowflake has forgotten. A state view has no past, and so none.
	Horizon time.Time
	// Gaps includes those before the period.
	Gaps []ledger.Gap
	// From is where its archive starts within the period.
	From time.Time
	// PeriodRows is nil if the period's rows are not known.
	PeriodRows *rowCount
	// Trouble is empty if there is none.
	Trouble string
	Days    days

	// snapshots holds the days on which a state view was read, as Unix times.
	snapshots map[int64]bool
}

func (p *coverage) read(ctx context.Context, s Source) error {
	if len(s.Env.Archive.Views) == 0 {
		return nil
	}
	book := ledger.Of(s.Env)
	holdings, err := s.Holdings(ctx)
	if err != nil {
		return err
	}
	if holdings.Absent {
		p.noteAbsent(s, book.Name())
		return nil
	}
	snapshots, err := book.SnapshotDays(ctx, s.Session)
	if err != nil {
		return err
	}
	for _, configured := range s.Env.Archive.Views {
		v := &view{View: configured, Summary: holdings.Summaries[configured.Table], snapshots: map[int64]bool{}}
		if s.Env.Archive.Whole && p.fold(v, holdings) {
			continue
		}
		if v.Kind != config.StateView {
			v.Horizon = s.Now.Add(-v.Retention.Duration)
		}
		for _, gap := range holdings.Gaps[v.Table] {
			if gap.To.After(v.Since) {
				v.Gaps = append(v.Gaps, gap)
			}
		}
		for _, day := range snapshots[v.Table] {
			v.snapshots[day.Unix()] = true
		}
		if !v.Through.IsZero() {
			p.from = config.Earlier(p.from, v.Since)
			v.From = config.Earlier(config.Later(s.Since, v.Since), v.Through)
		}
		p.Views = append(p.Views, v)
	}
	p.Since = s.Since
	p.judge(holdings, ledger.Period{Since: s.Since})
	p.couldNotRead("the archive's rows of this period", countRows(ctx, s, p.Views))
	p.Calendar = newCalendar(s, p.Views)
	return nil
}

// fold puts a view in Empty or Unread, if it belongs there. Most accounts use few of the features that have a view.
func (p *coverage) fold(v *view, holdings ledger.Holdings) bool {
	if !v.Documented || v.Core || v.Filled {
		return false
	}
	switch {
	case v.Through.IsZero():
		p.Unread = append(p.Unread, v.Name.Display())
	case holdings.Reasons(v.View, ledger.Period{}) == nil:
		p.Empty = append(p.Empty, v.Name.Display())
	default:
		return false
	}
	return true
}

// troubles labels the causes for which a view is not up to date.
var troubles = map[ledger.Cause]string{
	ledger.NeverArchived: "never archived",
	ledger.Unavailable:   "unavailable",
	ledger.Behind:        "behind",
	ledger.Tampered:      "tampered with",
}

// judge gathers the ledger's reasons by cause, since a sentence for each view would fill the page.
func (p *coverage) judge(holdings ledger.Holdings, period ledger.Period) {
	affected := map[ledger.Cause][]string{}
	var gapped, gappedEarlier []string
	upToDate := 0
	for _, v := range p.Views {
		for _, reason := range holdings.Reasons(v.View, period) {
			switch reason.Cause {
			case ledger.NeverArchived, ledger.Unavailable, ledger.Behind, ledger.StartsLater, ledger.Tampered:
				affected[reason.Cause] = including(affected[reason.Cause], v.Name.Display())
				v.Trouble = cmp.Or(v.Trouble, troubles[reason.Cause])
			case ledger.HasGap: // told below, if it lies in the time that is kept
			case ledger.NeverFilled: // told with the lineage, which it leaves incomplete
			default:
				p.lacks("%s", reason.Text)
			}
		}
		if slices.ContainsFunc(v.Gaps, func(gap ledger.Gap) bool { return gap.To.After(period.Since) }) {
			gapped = append(gapped, v.Name.Display())
		} else if v.Gaps != nil {
			gappedEarlier = append(gappedEarlier, v.Name.Display())
		}
		if v.Trouble == "" {
			upToDate++
		}
	}
	if names := affected[ledger.Behind]; names != nil {
		p.found(Attention, anchor("view", names[0]), "The archive is behind for %s", some(names))
	}
	if gapped != nil {
		p.found(Warning, "gaps", "Some time is lost for good from the archive of %s", some(gapped))
	}
	if names := affected[ledger.NeverArchived]; names != nil {
		p.lacks("nothing has been archived of %s", some(names))
	}
	if names := affected[ledger.Unavailable]; names != nil {
		p.lacks("the account leaves %s empty, as on Standard Edition", some(names))
	}
	if names := affected[ledger.Tampered]; names != nil {
		p.lacks("what the archive holds of %s differs from its evidence", some(names))
	}
	if names := affected[ledger.StartsLater]; names != nil {
		p.lacks("the period starts before the archive of %s", some(names))
	}
	p.Summary = fmt.Sprintf("%d of %s up to date", upToDate, counted(len(p.Views), "view"))
	if p.Empty != nil {
		p.Summary += fmt.Sprintf(", and %d more that are empty", len(p.Empty))
	}
	if gappedEarlier != nil {
		p.Summary += ". Gaps before this period: " + some(gappedEarlier)
	}
}

type viewGroup struct {
	Title string
	Views []*view
}

// Groups puts the state views last, since their days mean something else.
func (p *coverage) Groups() []viewGroup {
	groups := []viewGroup{{}, {Title: "Views of the present, kept as dated versions. Snowflake keeps no earlier version."}}
	for _, v := range p.Views {
		group := &groups[0]
		if v.Kind == config.StateView {
			group = &groups[1]
		}
		group.Views = append(group.Views, v)
	}
	return slices.DeleteFunc(groups, func(group viewGroup) bool { return group.Views == nil })
}

// Gapped lists the views that have a gap.
func (p *coverage) Gapped() []*view {
	return slices.DeleteFunc(slices.Clone(p.Views), func(v *view) bool { return v.Gaps == nil })
}
