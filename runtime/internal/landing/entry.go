package landing

import (
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// How long an entry stays in the book once it is over, and how many do.
const (
	keepLanded = 24 * time.Hour
	keepFailed = 30 * 24 * time.Hour
	mostKept   = 2000
)

// entry is a run in the queue, with all that a new lander needs to go on with it.
type entry struct {
	// Run has the worktree, and Agent is the run that is sent back. They differ only in a lane.
	Run   string `json:"run"`
	Agent string `json:"agent"`
	// Repository names the queue that it is in.
	Repository string `json:"repository"`
	// Spec has its Onto filled in.
	Spec Spec `json:"spec"`
	// Serial is new whenever a person changes the entry, which ends an attempt that is under way.
	Serial string `json:"serial"`
	// Rested is when Agent came to rest with the work that was queued. That work lands whatever state the run
	// is in. Once it has gone on from there, it must be done.
	Rested time.Time `json:"rested,omitzero"`

	artifacts.Landing
	Changed time.Time `json:"changed"`
	// Rounds counts the times that it was sent back, and Cuts the attempts in a row that were killed.
	Rounds int `json:"rounds,omitempty"`
	Cuts   int `json:"cuts,omitempty"`
	// Commit is set before the branch moves, and Tree is the work that it holds.
	Commit string `json:"commit,omitempty"`
	Tree   string `json:"tree,omitempty"`
	// Lacks is the run that it builds on, if it has failed only since that has not landed.
	Lacks string `json:"lacks,omitempty"`
	// Errand is set until the agent has been sent back with it.
	Errand *errand `json:"errand,omitempty"`
	memory
}

// isMoving reports whether the branch may move for the entry at any moment, or has.
func (e *entry) isMoving() bool { return e.State == artifacts.LandingTesting && e.Commit != "" }

func (e *entry) become(state artifacts.LandingState, reason string) {
	e.Landing, e.Changed = artifacts.Landing{State: state, Reason: reason}, time.Now().UTC()
	e.Lacks = ""
	if state != artifacts.LandingTesting {
		e.Cuts = 0
	}
	if state != artifacts.LandingLanded {
		e.Commit, e.Tree = "", ""
	}
	if state != artifacts.LandingSentBack {
		e.Errand = nil
	}
}

func (e *entry) land(commit, reason string) {
	e.become(artifacts.LandingLanded, reason)
	e.Commit, e.memory = commit, memory{}
}

// entries is the whole book, in the order of the queue.
type entries []*entry

func (es entries) indexOf(run string) int {
	return slices.IndexFunc(es, func(e *entry) bool { return e.Run == run })
}

func (es entries) find(run string) *entry {
	if at := es.indexOf(run); at >= 0 {
		return es[at]
	}
	return nil
}

func (es *entries) remove(e *entry) {
	*es = slices.DeleteFunc(*es, func(other *entry) bool { return other == e })
}

// open returns those of a repository that are not over.
func (es entries) open(repository string) entries {
	return slices.DeleteFunc(slices.Clone(es), func(e *entry) bool { return e.Repository != repository || !e.State.Open() })
}

func (es entries) withoutOld() entries {
	excess := len(es) - mostKept
	return slices.DeleteFunc(es, func(e *entry) bool {
		if e.State == artifacts.LandingLanded && excess > 0 {
			excess--
			return true
		}
		age := time.Since(e.Changed)
		return e.State == artifacts.LandingLanded && age > keepLanded || e.State == artifacts.LandingFailed && age > keepFailed
	})
}
