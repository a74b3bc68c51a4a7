package sqltext

import "strings"

// SplitScript cuts SQL text into statements at the semicolons that stand
// outside strings, quoted names and comments. Parts with no SQL are left out.
func SplitScript(script string) []string {
	var statements []string
	start, hasSQL := 0, false
	for i := 0; i <= len(script); {
		rest := script[i:]
		switch {
		case rest == "" || rest[0] == ';':
			if hasSQL {
				statements = append(statements, strings.TrimSpace(script[start:i]))
			}
			i++
			start, hasSQL = i, false
		case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"):
			i += through(rest, 2, "\n")
		case strings.HasPrefix(rest, "/*"):
			i += through(rest, 2, "*/")
		case strings.HasPrefix(rest, "$$"):
			i, hasSQL = i+through(rest, 2, "$$"), true
		case rest[0] == '"':
			i, hasSQL = i+through(rest, 1, `"`), true
		case rest[0] == '\'':
			i, hasSQL = i+stringLength(rest), true
		default:
			i, hasSQL = i+1, hasSQL || rest[0] > ' '
		}
	}
	return statements
}

// through returns the length of text up to and including the first end that
// follows skip bytes, or all of it.
func through(text string, skip int, end string) int {
	if at := strings.Index(text[skip:], end); at >= 0 {
		return skip + at + len(end)
	}
	return len(text)
}

func stringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\'':
			return i + 1
		}
	}
	return len(text)
}
