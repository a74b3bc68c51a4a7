package audit

import (
	"maps"
	"slices"
	"testing"

	"firn/shared/sqltext"
)

func TestHoldersOfFollowsChainsAndCycles(t *testing.T) {
	t.Parallel()
	holders := map[string][]string{"ADMIN": {"OPS"}, "OPS": {"LEAD", "ADMIN"}, "SECURITY": {"ADMIN"}, "READER": {"GUEST"}}
	roles, holds := holdersOf([]sqltext.Ident{"SECURITY", "ADMIN"}, holders)
	want := map[string]string{"SECURITY": "SECURITY", "ADMIN": "ADMIN", "OPS": "ADMIN", "LEAD": "ADMIN"}
	if !slices.Equal(roles, []string{"SECURITY", "ADMIN", "OPS", "LEAD"}) || !maps.Equal(holds, want) {
		t.Errorf("got the roles %v, which hold %v", roles, holds)
	}
}
