package decode

import "encoding/binary"

// keyText is a key as it was last written, with its colon and the blanks around both.
type keyText struct {
	text        string
	words, mask [2]uint64 // its first 16 bytes
}

func newKeyText(written []byte) keyText {
	s := keyText{text: string(written)}
	for i, c := range written[:min(len(written), 16)] {
		s.words[i/8] |= uint64(c) << (i % 8 * 8)
		s.mask[i/8] |= 0xff << (i % 8 * 8)
	}
	return s
}

func (s *keyText) isAt(text []byte, i int) bool {
	end := i + len(s.text)
	return end < len(text) && string(text[i:end]) == s.text
}

// isShortAndAt is a quick isAt for keys of up to 16 bytes. It compares two machine words.
func (s *keyText) isShortAndAt(text []byte, i int) bool {
	return len(s.text) <= 16 && i+16 < len(text) && wordAt(text, i)&s.mask[0] == s.words[0] && wordAt(text, i+8)&s.mask[1] == s.words[1]
}

func wordAt(text []byte, i int) uint64 { return binary.LittleEndian.Uint64(text[i : i+8 : i+8]) }
