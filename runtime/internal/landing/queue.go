// Package landing is the merge queue. It commits the work of runs on a branch, one after another, each only
// once its gates have passed on the very tree that the branch will hold.
//
// Commands only edit the book, which is a file. While a repository has open entries there, a detached
// process, its lander, works through them. Queue.Add is the one way in, and all gates and hooks run in a work.Stage.
//
//	add.go, edit.go, items.go  what commands do: queue runs, change the queue, read it
//	book.go, entry.go          the file, and a run's part of it
//	process.go, lander.go      a lander's life, and its loop
//	ready.go, foundation.go    what a run waits for
//	attempt.go, gates.go       one try to land a run
//	errand.go                  sending it back to its agent
//	landed.go                  recording that it has landed, also after a kill
package landing

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// Limits on the queue.
const (
	maxOpen    = 1000
	maxMessage = 64 << 10
	// maxRounds is how often a run is sent back before it needs a person.
	maxRounds = 2
)

// Queue is the merge queues of a fleet, one for each repository. It is safe for concurrent use, also by several processes.
type Queue struct {
	site runner.Site
	runs *runs.Set
	work *work.Manager
	book book
}

// New returns the queue of these runs.
func New(site runner.Site, set *runs.Set, manager *work.Manager) *Queue {
	return &Queue{site: site, runs: set, work: manager, book: book{site}}
}

// Spec says how runs land. With the zero Spec each lands on the branch that it was launched from, behind
// its own gates and those of the settings.
type Spec struct {
	// Onto is the branch, which must exist.
	Onto string `json:"onto,omitempty"`
	// Gates must pass too.
	Gates []string `json:"gates,omitempty"`
	// Squash makes one commit, even if the agent has made several.
	Squash bool `json:"squash,omitempty"`
	// Message makes one commit, with that message.
	Message string `json:"message,omitempty"`
	// Before is a queued run that they go ahead of. Left out, they go to the end.
	Before string `json:"-"`
}

func (s Spec) check() error {
	switch {
	case len(s.Message) > maxMessage || strings.ContainsRune(s.Message, 0):
		return fmt.Errorf("the message is over the limit of %d KiB, or holds a NUL; shorten it", maxMessage>>10)
	case s.Message != "" && strings.TrimSpace(s.Message) == "":
		return errors.New("the message is blank; give some text, or leave it out")
	}
	return work.CheckGates(s.Gates)
}

// over returns the spec, with an earlier one's choices where it makes none.
func (s Spec) over(earlier Spec) Spec {
	if len(s.Gates) == 0 {
		s.Gates = earlier.Gates
	}
	return Spec{Onto: cmp.Or(s.Onto, earlier.Onto), Gates: s.Gates, Squash: s.Squash || earlier.Squash, Message: cmp.Or(s.Message, earlier.Message)}
}
