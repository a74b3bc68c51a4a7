package audit

import (
	"encoding/json"
	"strings"
)

// Plain returns a cell as people read it. NULL is the empty text, and a list of words, such as a user's flags, has commas between them.
func Plain(cell any) any {
	if cell == nil {
		return ""
	}
	var words []string
	if list, isJSON := cell.(json.RawMessage); isJSON && json.Unmarshal(list, &words) == nil {
		return strings.Join(words, ", ")
	}
	return cell
}
