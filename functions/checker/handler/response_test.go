package handler_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"firn/functions/checker/handler"
	"firn/shared/job"
	"firn/shared/quality"
)

func TestResponseFitsLambdasReplyWhole(t *testing.T) {
	for count, key := range map[int]string{2: `{"results":`, 20_000: `{"gzip":`} {
		response := handler.Response{Error: "the run ended early"}
		for i := range count {
			response.Results = append(response.Results, quality.Result{
				Table: fmt.Sprint("SHOP.MARTS.T", i), Group: quality.Group(fmt.Sprintf(`{"ID":%d}`, i)), Query: strings.Repeat("SELECT ", 50),
			})
		}
		reply, err := json.Marshal(response)
		if err != nil || len(reply) > job.MaxReply || !strings.HasPrefix(string(reply), key) {
			t.Fatalf("%d results gave %d bytes, which start with %.20s: %v", count, len(reply), reply, err)
		}
		var read handler.Response
		if err := json.Unmarshal(reply, &read); err != nil || !reflect.DeepEqual(read, response) {
			t.Errorf("%d results were read back as %d: %v", count, len(read.Results), err)
		}
	}
}
