package batch

import (
	"errors"
	"fmt"
	"testing"

	"firn/shared/load/decode"
	"firn/shared/load/flatten"
	"firn/shared/load/inbox"
)

func TestJudge(t *testing.T) {
	t.Parallel()
	read := flatten.Outcome{Rows: 2, Bad: 1}
	corrupt := flatten.Outcome{Err: &decode.Error{Reason: "corrupt"}}
	b := Batch{Files: []*File{
		{Object: inbox.Object{Key: "a"}, Digest: "1", Outcome: read},
		{Object: inbox.Object{Key: "a"}, Digest: "1", Outcome: read},
		{Object: inbox.Object{Key: "b"}, Digest: "1", Outcome: read},
		{Object: inbox.Object{Key: "c"}, Outcome: corrupt},
		{Object: inbox.Object{Key: "d"}, Outcome: flatten.Outcome{Err: errors.New("outage")}},
		{Object: inbox.Object{Key: "e"}, Outcome: corrupt, Replay: &Replay{Record: &decode.Fragment{}}},
	}}
	if err := b.Judge(); err != nil {
		t.Fatal(err)
	}
	for i, want := range []Status{Loaded, Repeat, Loaded, Quarantined, Pending, Pending} {
		if got := b.Files[i].Status; got != want {
			t.Errorf("file %d is %s, want %s", i, got, want)
		}
	}
	if good, bad := b.Records(); good != 4 || bad != 3 {
		t.Errorf("got %d good and %d bad records, want 4 and 3", good, bad)
	}
	if unread := (Batch{Files: []*File{{Outcome: read}}}); unread.Judge() == nil {
		t.Error("a file with no digest was accepted")
	}
}

func TestFilesOfReadsTheNewestOfEqualUploads(t *testing.T) {
	t.Parallel()
	upload := func(version, etag string) inbox.Object { return inbox.Object{Key: "a", Version: version, ETag: etag} }
	var got string
	for _, f := range FilesOf([]*inbox.Note{
		{Files: []inbox.Object{upload("1", "x"), upload("2", "y")}},
		{Files: []inbox.Object{upload("1", "x"), upload("3", `"x"`), upload("4", ""), upload("5", "")}},
	}, false) {
		got += fmt.Sprintf("%s+%d ", f.Version, len(f.Duplicates))
	}
	if want := "3+1 2+0 4+0 5+0 "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
