package job_test

import (
	"fmt"
	"strings"
	"testing"

	"firn/shared/job"
)

func TestDecodeRefusesUnknownKeys(t *testing.T) {
	t.Parallel()
	type Filter struct {
		Files []string `json:"files,omitempty"`
	}
	type request struct {
		Filter
		Objects []struct {
			Key string `json:"key"`
		} `json:"objects"`
		Secret string `json:"-"`
	}
	for payload, want := range map[string]string{
		`{"action": "discard", "files": ["a"], "objects": [{"key": "b"}]}`: "{{[a]} [{b}] } <nil>",
		`{"Action": "discard", "Files": ["a"]}`:                            "{{[a]} [] } <nil>",
		`{"action": "discard", "file": ["a"]}`:                             `unknown key "file"; did you mean "files"?`,
		`{"objects": [{"key": "a"}, {"kye": "b"}]}`:                        `unknown key "kye"; did you mean "key"?`,
		`{"secret": "a"}`: `unknown key "secret"; use one of ["files" "objects"]`,
		`{"files": "a"}`:  "cannot unmarshal string",
		`["files"]`:       "cannot unmarshal array",
	} {
		var decoded request
		err := job.Decode([]byte(payload), &decoded)
		if got := fmt.Sprint(decoded, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", payload, got, want)
		}
	}
}
