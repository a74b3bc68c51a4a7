package column

import (
	"regexp"
	"slices"
	"strings"
)

// jitsuNameBytes is the longest name that Jitsu Classic gives a column in Snowflake.
const jitsuNameBytes = 251

// jitsuName is Name by Jitsu Classic's rules, so it too can never change.
func jitsuName(path string) string {
	name := shorten(PlainName(path))
	switch upper := strings.ToUpper(name); {
	case name == "":
		return "_UNNAMED"
	case isDigit(name[0]): // Jitsu had to quote it, and so kept it in lower case
		return name
	case slices.Contains(barred, upper): // Jitsu could not make such a column
		return "_" + upper
	default:
		return upper
	}
}

// PlainName has a lower-case ASCII letter, a digit or an underscore for each character.
func PlainName(path string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(path))
}

var longWord = regexp.MustCompile(`([^_]{2})[^_]+`)

// shorten cuts words to two letters, from the left, until the name fits. Failing that, it keeps the end.
func shorten(name string) string {
	if len(name) <= jitsuNameBytes {
		return name
	}
	shortest := name
	if strings.Contains(name, "_") {
		shortest = longWord.ReplaceAllString(name, "$1")
	}
	if over := len(shortest) - jitsuNameBytes; over >= 0 {
		return shortest[over:]
	}
	for len(name) > jitsuNameBytes {
		// Jitsu cuts the word wherever the name's start, up to that word, comes again.
		start, word := len(name)-len(strings.TrimLeft(name, "_")), longWord.FindStringSubmatchIndex(name)
		name = strings.ReplaceAll(name, name[start:word[1]], name[start:word[3]])
	}
	return name
}
