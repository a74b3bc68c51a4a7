package column

import "firn/shared/sqltext"

// OrderType is Type for a column by which records are ordered. If half of its values are numbers,
// or times, the others are strays. As text, 9 would come after 10.
func (c Census) OrderType() (t sqltext.Type, sameText bool) {
	kept := c.Profile
	switch {
	case 2*c.Numbers >= c.Total() && c.Numbers > 0 && c.Profile&hasCode == 0:
		kept = c.Profile.only(numeric)
	case 2*c.Times >= c.Total() && c.Times > 0:
		kept = c.Profile.only(temporal)
	}
	t, sameText = kept.Type()
	return t, sameText && kept == c.Profile
}

// WidenOrder is [Census.Widen] for such a column. A number stays a number, and a time a time.
func (p Profile) WidenOrder(from sqltext.Type) (to sqltext.Type, widens bool) {
	family := ProfileOf(from)
	var alike Census
	switch {
	case family&numeric != 0:
		alike.Add(p.only(numeric))
	case family&temporal != 0:
		alike.Add(p.only(temporal))
	}
	return alike.Widen(from)
}

// only leaves out the other kinds.
func (p Profile) only(kinds Profile) Profile { return p &^ (allKinds &^ kinds) }
