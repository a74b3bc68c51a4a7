package inbox

import (
	"crypto/rand"
	"sync"
)

// Attempts finds the file that kills runs, as by using up the Lambda's memory.
// It is part of a load's run record, which must be saved between Begin and the reading.
type Attempts struct {
	// Attempt names the files being decoded. A run that finds it set knows that the last one died over them.
	Attempt   []ID   `json:"attempt,omitempty"`
	AttemptID string `json:"attempt_id,omitempty"`
	// Deaths counts such attempts, by file.
	Deaths map[ID]int `json:"deaths,omitempty"`
	// Halvings says how often the size of a batch has been halved, since the load last caught up.
	Halvings int `json:"halvings,omitempty"`
}

// Verdict is what the deaths so far say of a file.
type Verdict int

// The verdicts, by the number of deaths.
const (
	// Clear files have ended no run.
	Clear Verdict = iota
	// Suspect files were being read when a run died, perhaps among others.
	Suspect
	// Risky files have ended a run by themselves, and get a batch of their own.
	Risky
	// Fatal files have ended three runs, and are quarantined unread.
	Fatal
)

// survived holds, by load, the id of the last attempt that this process lived through. In an outage
// of S3 a run cannot write that down, but Lambda reuses the process, as it never does one that died.
var survived sync.Map

// Begin notes the files that are about to be read.
func (a *Attempts) Begin(files []ID) {
	a.Attempt = files
	a.AttemptID = rand.Text()
}

// End notes that the process has lived through the attempt.
func (a *Attempts) End(in Inbox) {
	survived.Store(in.survivorKey(), a.AttemptID)
	a.Attempt, a.AttemptID = nil, ""
}

// Review charges the last run's death, if it died, to the files that it was decoding.
// Of several files each is only a suspect, and together they may just have been too many.
func (a *Attempts) Review(in Inbox) {
	lastSurvived, _ := survived.Load(in.survivorKey())
	switch {
	case lastSurvived == a.AttemptID:
	case len(a.Attempt) == 1:
		a.Blame(a.Attempt[0])
	case len(a.Attempt) > 1:
		a.Halvings++
		for _, file := range a.Attempt {
			if a.Verdict(file) == Clear {
				a.Blame(file)
			}
		}
	}
	a.Attempt, a.AttemptID = nil, ""
}

// Blame counts one death against a file.
func (a *Attempts) Blame(file ID) {
	if a.Deaths == nil {
		a.Deaths = map[ID]int{}
	}
	a.Deaths[file]++
}

// Acquit forgets a file's deaths.
func (a *Attempts) Acquit(file ID) { delete(a.Deaths, file) }

// Verdict judges a file.
func (a *Attempts) Verdict(file ID) Verdict { return min(Verdict(a.Deaths[file]), Fatal) }

func (in Inbox) survivorKey() string { return in.State.Bucket + "/" + in.Load.Name }
