package column

import "firn/shared/sqltext"

// valuesPerStray is the rule for strays: values of another kind are strays while they are fewer than one in so many.
const valuesPerStray = 100

// Census counts a column's values by kind. Blanks and null markers are in no count.
type Census struct {
	Profile  Profile `json:"profile,omitempty"`
	Numbers  int64   `json:"numbers,omitempty"`
	Times    int64   `json:"times,omitempty"` // dates and timestamps
	Booleans int64   `json:"booleans,omitempty"`
	Texts    int64   `json:"texts,omitempty"`
	Nested   int64   `json:"nested,omitempty"`
}

// Add counts one value, given its profile.
func (c *Census) Add(p Profile) {
	c.Profile |= p
	switch {
	case p&numeric != 0:
		c.Numbers++
	case p&temporal != 0:
		c.Times++
	case p&hasBoolean != 0:
		c.Booleans++
	case p&textual != 0:
		c.Texts++
	case p&hasNested != 0:
		c.Nested++
	}
}

// AddCommon is a quick Add for the commonest values. If it reports true, it has counted v, and
// [Conventions.Infer] would append v.Text. If it reports false, it has done nothing.
func (c *Census) AddCommon(v *Value) bool {
	switch {
	case v.Kind == String && c.Profile&hasText != 0 && !mayBeDate(v.Text) && (len(v.Text) == 0 || v.Text[0] != '0'):
		c.Texts++
	case v.Kind == Integer && c.Profile&hasInteger != 0 && len(v.Text) < len(largestExact):
		c.Numbers++
	default:
		return false
	}
	return true
}

// Merge adds the values of another census.
func (c *Census) Merge(other Census) {
	c.Profile |= other.Profile
	c.Numbers += other.Numbers
	c.Times += other.Times
	c.Booleans += other.Booleans
	c.Texts += other.Texts
	c.Nested += other.Nested
}

// Total is the number of values.
func (c Census) Total() int64 { return c.Numbers + c.Times + c.Booleans + c.Texts + c.Nested }

// Type is [Profile.Type] for the values that are not strays.
func (c Census) Type() (t sqltext.Type, sameText bool) {
	strays := c.strays()
	t, sameText = (c.Profile &^ strays).Type()
	return t, sameText && strays == 0
}

// strays returns the kinds that are too rare to decide the type. A code is never a stray: it shows that the numbers are codes too.
func (c Census) strays() Profile {
	hasNearlyAll := func(count int64) bool { return (c.Total()-count)*valuesPerStray < c.Total() }
	switch kinds := c.Profile.kinds(); {
	case hasNearlyAll(c.Numbers) && kinds&hasCode == 0:
		return kinds &^ numeric
	case hasNearlyAll(c.Times):
		return kinds &^ temporal
	case hasNearlyAll(c.Booleans):
		return kinds &^ hasBoolean
	case hasNearlyAll(c.Texts + c.Numbers):
		return kinds & hasNested
	}
	return 0
}
