package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// digest is the alerts that travel as one message, the most urgent first.
type digest struct {
	env    string
	alerts []Alert
}

func newDigest(env string, alerts []Alert) digest {
	return digest{env, slices.SortedStableFunc(slices.Values(alerts), func(a, b Alert) int { return cmp.Compare(b.urgency(), a.urgency()) })}
}

// subject is what SNS allows: under 100 characters of printable ASCII.
func (d digest) subject() string {
	more := ""
	if len(d.alerts) > 1 {
		more = fmt.Sprintf(" (+%d more)", len(d.alerts)-1)
	}
	text := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return '?'
		}
		return c
	}, fmt.Sprintf("[firn %s] %s", d.env, d.alerts[0].headline()))
	return clip(text, 99-len(more)) + more
}

// body keeps to a number of bytes. It gives up the details of the less urgent
// alerts before it gives up any headline, and says what it left out.
func (d digest) body(limit int) string {
	const longestPart, roomForFooter = 4000, 200
	parts := make([]string, 0, len(d.alerts))
	spare := limit - roomForFooter
	for _, alert := range d.alerts {
		headline := clip(alert.headline(), longestPart) + "\n"
		if len(headline) > spare {
			break
		}
		parts = append(parts, headline)
		spare = spare - len(headline)
	}
	shortened := len(parts) < len(d.alerts)
	for i := range parts {
		var rest string
		for _, text := range []string{d.alerts[i].Detail, d.alerts[i].Action} {
			if text != "" {
				rest += clip(text, longestPart) + "\n"
			}
		}
		rest += "\n"
		if len(rest) > spare {
			shortened = true
			break
		}
		parts[i], spare = parts[i]+rest, spare-len(rest)
	}
	if shortened {
		parts = append(parts, fmt.Sprintf("\nThis message is too short for all %d alerts: `firn status --env %s` lists those that stand.", len(d.alerts), d.env))
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' {
			return ' '
		}
		return c
	}, strings.TrimSpace(strings.Join(parts, "")))
}

// clip shortens text to a number of bytes, and leaves it valid UTF-8.
func clip(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}
