package sandboxtest

import (
	"strings"

	"github.com/google/go-cmp/cmp"

	"firn/shared/snowflake"
)

// Must ends the test on an error.
func (a *Account) Must(err error) {
	a.T.Helper()
	if err != nil {
		a.T.Fatal(snowflake.Detail(err))
	}
}

// Equal compares two values.
func (a *Account) Equal(got, want any) {
	a.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		a.T.Errorf("(-want +got):\n%s", diff)
	}
}

// Expect compares a query's rows, each written with | between its cells.
func (a *Account) Expect(query string, want ...string) {
	a.T.Helper()
	var got []string
	for _, row := range a.Rows(query) {
		got = append(got, strings.Join(row, "|"))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		a.T.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

// Alerts returns the text of every message that has been sent.
func (a *Account) Alerts() (bodies []string) {
	for _, message := range a.Cloud.Published() {
		bodies = append(bodies, message.Body)
	}
	return bodies
}

// ExpectAlerts checks how many of the messages sent so far contain the text.
func (a *Account) ExpectAlerts(text string, want int) {
	a.T.Helper()
	got := 0
	for _, body := range a.Alerts() {
		if strings.Contains(body, text) {
			got++
		}
	}
	if got != want {
		a.T.Errorf("%d alerts say %q, want %d: %q", got, text, want, a.Alerts())
	}
}

// ExpectSilence checks that nothing signs in to Snowflake while do runs.
func (a *Account) ExpectSilence(do func()) {
	a.T.Helper()
	logins := a.Snowflake.Logins()
	do()
	if a.Snowflake.Logins() != logins {
		a.T.Errorf("something signed in to Snowflake")
	}
}
