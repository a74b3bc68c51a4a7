// Package column decides what a loaded table's columns are called and what they hold.
package column

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// MaxNameBytes is the length of the longest name.
const MaxNameBytes = 255

// Unmapped is the column for the values that fit no other.
const Unmapped = "_UNMAPPED_DATA"

// barred are the names that Snowflake refuses for a column even in quotes.
var barred = []string{"CONSTRAINT", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP"}

// Naming is a way to turn fields into columns. Any but Jitsu is firn's own, [Name].
type Naming string

// Jitsu goes on with the tables of Jitsu Classic: userId is USERID, an array is text, and events may hint at types.
const Jitsu Naming = "jitsu"

// Column returns the column for a dotted path.
func (n Naming) Column(path string) string {
	if n == Jitsu {
		return jitsuName(path)
	}
	return Name(path)
}

// Name returns the column for a dotted path: context.page.url is CONTEXT_PAGE_URL, and userId is USER_ID.
// A column's name gives itself. Tables depend on this mapping, so it can never change.
func Name(path string) string {
	var parts []string
	for key := range strings.SplitSeq(norm.NFKC.String(path), ".") {
		if key = strings.TrimSpace(key); key != "" {
			parts = append(parts, snakeCase([]rune(key)))
		}
	}
	name := norm.NFKC.String(strings.Join(parts, "_"))
	switch {
	case name == "":
		return "_UNNAMED"
	case isDigit(name[0]) || slices.Contains(barred, name):
		name = "_" + name
	}
	if len(name) > MaxNameBytes {
		sum := sha256.Sum256([]byte(name))
		digest := fmt.Sprintf("_%X", sum[:6])
		return strings.ToValidUTF8(name[:MaxNameBytes-len(digest)], "") + digest
	}
	return name
}

func snakeCase(key []rune) string {
	if !slices.ContainsFunc(key, inName) { // such as % or an emoji, which only their code points tell apart
		return strings.NewReplacer("+", "", " ", "_", "[", "", "]", "").Replace(fmt.Sprintf("%U", key))
	}
	var name []rune
	switch signed := len(key) > 1 && unicode.IsDigit(key[1]); {
	case signed && key[0] == '+':
		name = []rune("PLUS")
	case signed && key[0] == '-':
		name = []rune("MINUS")
	}
	gap := false
	for i, r := range key {
		if !inName(r) {
			gap = true
			continue
		}
		if (gap || startsWord(key, i)) && r != '_' && (len(name) == 0 || name[len(name)-1] != '_') {
			name = append(name, '_')
		}
		name, gap = append(name, unicode.ToUpper(r)), false
	}
	return string(name)
}

func inName(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.N) }

// startsWord finds the humps of userId, sha256Sum and HTTPStatus, and none in S3URL or in the plural of userIDs.
func startsWord(key []rune, i int) bool {
	lower := func(i int) bool { return i < len(key) && unicode.ToUpper(key[i]) != key[i] }
	if i == 0 || !unicode.IsUpper(key[i]) {
		return false
	}
	before := i - 1
	for before > 0 && unicode.IsDigit(key[before]) {
		before--
	}
	return lower(before) || lower(i+1) && (key[i+1] != 's' || lower(i+2))
}

func isDigit(c byte) bool { return c-'0' < 10 }
