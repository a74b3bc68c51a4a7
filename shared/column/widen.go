package column

import "firn/shared/sqltext"

// recentValues is the fewest values that a census remembers, of a column that has had so many.
const recentValues = 10_000

// Code is the profile of digits with a leading zero.
const Code = hasCode

// ProfileOf returns the profile of values that come with a type, as Parquet's do.
func ProfileOf(t sqltext.Type) Profile {
	switch {
	case t.Kind == sqltext.Number && t.Scale > 0:
		return hasLongFraction | withScale(t.Scale) // so that an exact type stays exact
	case t.Kind == sqltext.Number && t.Size > floatDigits:
		return hasLongInteger
	case t.Kind == sqltext.Number:
		return hasInteger
	case t.Kind == sqltext.Float:
		return hasFraction | typedFloat
	case t.Kind == sqltext.Varchar:
		return hasText
	case t.Kind == sqltext.Boolean:
		return hasBoolean
	case t.Kind == sqltext.Date:
		return hasDate
	case t.IsTimestamp():
		return hasTimestamp
	}
	return hasNested // only a VARIANT holds it beside other kinds
}

// AddMany counts n values of one profile.
func (c *Census) AddMany(p Profile, n int64) {
	var one Census
	one.Add(p)
	c.Merge(one.scaled(n, 1))
}

// Then returns the census of a column's recent values once a batch has come. Older values count for less and less.
func (c Census) Then(batch Census) Census {
	for c.Total() >= 2*recentValues {
		c = c.scaled(1, 2)
	}
	c.Merge(batch)
	return c
}

func (c Census) scaled(times, by int64) Census {
	for _, count := range []*int64{&c.Numbers, &c.Times, &c.Booleans, &c.Texts, &c.Nested} {
		*count = *count * times / by
	}
	return c
}

// Widen returns the type that a column with these values should have in place of the one that firn gave it.
// It is the type that they would get in one file, unless that is narrower, or could not hold what the column has.
func (c Census) Widen(from sqltext.Type) (to sqltext.Type, widens bool) {
	isNumber := func(t sqltext.Type) bool { return t.Kind == sqltext.Number || t.Kind == sqltext.Float }
	isTime := func(t sqltext.Type) bool { return t == dateType || t == timestampType }
	if c.Nested*valuesPerStray < c.Total() {
		c.Profile &^= hasNested
	}
	to, _ = c.Type()
	switch {
	case c.Total() == 0 || to == from || !isNumber(from) && !isTime(from) && from != booleanType && from != textType:
		return from, false
	case to == variantType:
		return to, true
	case isNumber(from) && isNumber(to):
		return to, to == floatType || to.Scale > from.Scale
	case isTime(from) && isTime(to):
		return to, to == timestampType
	}
	return textType, from != textType
}

// WidenKey is Widen for the column of a key, given whether some key did not fit it. No key is a stray, and
// keys widen only to text. A FLOAT or a time stays, since its keys would not come back as they were written.
func (c Census) WidenKey(from sqltext.Type, misfit bool) (to sqltext.Type, widens bool) {
	alone, _ := c.Profile.AsKey().Type()
	mixed := c.Total() > 0 && alone != from
	return textType, (from == integerType || from == booleanType) && (misfit || mixed)
}
