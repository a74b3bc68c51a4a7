package column

import (
	"math/bits"

	"firn/shared/sqltext"
)

// Profile is a set of facts about a column's values. Profiles are joined with |, so the type that
// follows from one does not depend on the order of the values. They are stored, so no bit may move.
type Profile uint64

const (
	hasBoolean      Profile = 1 << iota
	hasInteger              // one that FLOAT holds exactly
	hasLongInteger          // one that FLOAT does not hold
	hasFraction             // one that FLOAT gives back as it was written
	hasLongFraction         // one that FLOAT would round
	hasTimestamp
	hasDate
	hasText
	hasCode // a value that only looks like a number or a time: 007, or a key
	hasNested
	hasBlank // "" or a null marker in CSV, which is NULL in any column but one for text

	// Each of these remarks goes with one of the facts above.
	respelled   // a value's text was changed, or left out
	localNumber // a text would be a number under some decimal_mark
	amount      // a text would be a number without its currency or per cent sign
	localDate   // a text would be a date under some date_order

	// typedFloat goes with a fraction that was a FLOAT in its file, so that no exact type holds it.
	typedFloat Profile = 1 << (scaleShift - 1)

	// From scaleShift up, a fraction sets one bit for each of its decimals.
	scaleShift = 24

	fractional = hasFraction | hasLongFraction
	long       = hasLongInteger | hasLongFraction
	numeric    = hasInteger | fractional | long
	temporal   = hasTimestamp | hasDate
	textual    = hasText | hasCode
	allKinds   = hasBoolean | numeric | temporal | textual | hasNested
)

func (p Profile) kinds() Profile { return p & allKinds }

// scale is the most decimals that a value has, of those that a NUMBER could hold.
func (p Profile) scale() int { return bits.Len64(uint64(p >> scaleShift)) }

func withScale(decimals int) Profile {
	if decimals <= 0 || decimals >= maxDigits {
		return 0
	}
	return (1<<decimals - 1) << scaleShift
}

// Type returns the type that holds all these values. sameText reports whether the text that
// [Conventions.Infer] gave for each value is also right for that type. If not, each must go through [Conventions.Fit].
func (p Profile) Type() (t sqltext.Type, sameText bool) {
	noBlanks := p&hasBlank == 0
	switch kinds := p.kinds(); {
	case kinds&hasNested != 0:
		return variantType, kinds == hasNested && noBlanks
	case kinds == hasBoolean:
		return booleanType, noBlanks
	case kinds == hasDate:
		return dateType, noBlanks
	case kinds&^hasDate == hasTimestamp:
		return timestampType, kinds == hasTimestamp && noBlanks
	case kinds == 0 || kinds&^numeric != 0:
		return textType, p&respelled == 0
	case kinds&fractional == 0:
		return integerType, noBlanks
	case kinds&long == 0 || p&typedFloat != 0:
		return floatType, noBlanks
	}
	return sqltext.Type{Kind: sqltext.Number, Size: maxDigits, Scale: p.scale()}, false
}

// AsKey returns the profile of a column that identifies rows. There fractions and times are text,
// since as FLOATs or instants two different keys could be equal, and an event would be lost.
func (p Profile) AsKey() Profile {
	if p&(fractional|temporal) != 0 {
		return p | hasCode
	}
	return p
}

// Advice says why a new column is text when its values look like something else. Otherwise it is empty.
func (p Profile) Advice() string {
	switch {
	case p&hasNested != 0 || p&hasText == 0:
		return ""
	case p&localNumber != 0:
		return "some of its values look like numbers with a decimal comma or grouped digits; set decimal_mark"
	case p&amount != 0:
		return "some of its values have a currency sign, a per cent sign or brackets; pin it as a number to read amounts of money"
	case p&localDate != 0:
		return "some of its values look like dates that could start with the day or the month; set date_order"
	case p&(numeric|temporal|hasBoolean) != 0:
		return "its values are of several types; to send all but one to " + Unmapped + ", pin that one under columns"
	}
	return ""
}
