package table

import (
	"errors"
	"strings"
	"testing"

	"firn/shared/sqltext"
)

// The sandbox has no policies, so no scenario can show this.
func TestRetypeNeedsPlainSight(t *testing.T) {
	t.Parallel()
	masked := func(column sqltext.Ident) visibility {
		return visibility{policies: map[sqltext.Ident]string{column: "HIDE"}}
	}
	for want, s := range map[string]visibility{
		"PRICE has the policy HIDE":          masked("PRICE"),
		"_UNMAPPED_DATA has the policy HIDE": masked(ColumnUnmapped),
		"sees 2 of the table's 3 rows":       {stored: 3, visible: 2},
	} {
		if err, ok := errors.AsType[Mistake](s.allowRetype("PRICE")); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mistake that says %q", err, want)
		}
	}
	if err := masked("EMAIL").allowRetype("PRICE"); err != nil {
		t.Errorf("another column's policy: %v", err)
	}
}
