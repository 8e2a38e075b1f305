package runner

import (
	"sync"

	"github.com/agent-muster/muster/artifacts"
)

// editTally counts how often a run has edited each file, since its Work names only the first few.
// It reads each part of the log once. It is safe for concurrent use.
type editTally struct {
	mu    sync.Mutex
	times map[string]int
	// offset is how much of the log has been counted.
	offset int64
}

// timesOf returns how many of the edits in the run's log are to this file.
func (t *editTally) timesOf(file string, store *artifacts.Store, status artifacts.Status) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.times == nil {
		t.times = map[string]int{}
	}
	for {
		page, err := store.EventsAfter(status.Run.ID, t.offset)
		if err != nil || page.End <= t.offset {
			return t.times[file] // After an error, the next edit reads on from here.
		}
		t.offset = page.End
		for _, event := range page.Events {
			if event.ToolEnd != nil && !event.Inherited {
				t.times[EditedFile(*event.ToolEnd, status.Launch.Cwd)]++
			}
		}
	}
}
