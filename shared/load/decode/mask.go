package decode

import "strings"

// Hide reports whether the value at a dotted path, whose last key is given too, must not be stored.
type Hide func(path, key string) bool

const maxMaskedPath = 1 << 10

// Mask returns JSON text, found at the path base, with null for each hidden value. Array indexes are no part of a
// path. The text may be malformed; only values that follow a quoted key and a colon are found.
func Mask(text []byte, base string, hide Hide) []byte {
	masked := make([]byte, 0, len(text))
	open := []string{base}
	path, deeper := base, 0
	for i := 0; i < len(text); {
		end := i + 1
		switch c := text[i]; {
		case c == '"':
			end = stringEnd(text, i)
			colon := skipSpace(text, end)
			if at(text, colon) != ':' {
				break
			}
			p := Parser{text: text}
			key, _, _ := p.string(i)
			path = strings.TrimPrefix(open[len(open)-1]+"."+string(key), ".")
			path = path[:min(len(path), maxMaskedPath)]
			if hide(path, string(key)) {
				masked = append(append(masked, text[i:colon+1]...), "null"...)
				i = looseEnd(text, colon+1)
				continue
			}
		case (c == '{' || c == '[') && len(open) > MaxDepth:
			deeper++
		case c == '{' || c == '[':
			open = append(open, path)
		case (c == '}' || c == ']') && deeper > 0:
			deeper--
		case (c == '}' || c == ']') && len(open) > 1:
			path, open = open[len(open)-1], open[:len(open)-1]
		}
		masked = append(masked, text[i:end]...)
		i = end
	}
	return masked
}

// looseEnd returns the position of the comma or bracket that follows the value at i.
func looseEnd(text []byte, i int) int {
	for depth := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(text)
}

// mask empties a row's hidden cells. In a row of the wrong width they may have moved, so it empties all that could be one.
func (h *header) mask(row []byte, hide Hide) []byte {
	width := 0
	h.row(row, func(cell) { width++ })
	shift := width - len(h.Names)
	hidden := make([]bool, width)
	for i, name := range h.Names {
		if hide(name, name) {
			for j := max(0, i+min(0, shift)); j <= i+max(0, shift) && j < width; j++ {
				hidden[j] = true
			}
		}
	}
	var masked []byte
	i, start := 0, 0
	h.row(row, func(c cell) {
		if !hidden[i] {
			masked = append(masked, row[start:c.end]...)
		}
		masked = append(masked, h.Separator)
		i, start = i+1, c.end+1
	})
	return masked[:len(masked)-1]
}
