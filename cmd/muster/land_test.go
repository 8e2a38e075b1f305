package main

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/poll"
)

// waitsToLand waits until the merge queue holds a run back for this reason.
func (s *site) waitsToLand(ref, reason string) {
	s.Helper()
	if !poll.Holds(s.ctx, func() bool { return strings.Contains(s.get(ref).Landing.Reason, reason) }) {
		s.Fatalf("waited in vain for %q in %+v", reason, s.get(ref).Landing)
	}
}

func TestAQueuedRunWaitsWhileItIsAttached(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	repository := forge{site: s.site}
	repository.sh("git init -q -b main && git config user.name T && git config user.email t@example.com && git commit -qm Start --allow-empty")
	id := strings.TrimSpace(s.muster("adopt", "began", "--worktree"))

	term := s.onTerminal("attach", id)
	s.takeTurn(term)
	repository.sh("echo mine > mine.txt")
	s.muster("land", id)
	s.waitsToLand(id, "a person has it attached")
	term.Press("/quit\r")
	s.waitsToLand(id, "changes to mine.txt")
	repository.sh("rm mine.txt")
	s.muster("land", "--wait")
	repository.equal(repository.sh("git show main:mine.txt"), "MINE")
}

func TestARunThatIsLeftParkedLandsOnlyWhenAPersonSaysSo(t *testing.T) {
	f := newForge(t)
	f.muster("run", "worker", "Add a cache\n\n$ echo half > cache.txt; touch \"$HOME/begun\"; sleep 60", "--name", "cache", "--worktree")
	f.muster("land", "cache")
	f.sh(`until test -e "$HOME/begun"; do sleep 0.05; done`)
	f.muster("park", "cache")
	f.waitsToLand("cache", "it was left parked")
	f.equal(f.get("cache").Needs(), artifacts.NeedLanding)
	f.muster("land", "cache", "--wait")
	f.equal(f.sh("git show main:cache.txt"), "half")
}

func TestAQueuedRunWhosePullRequestIsMergedHasLanded(t *testing.T) {
	f := newForge(t)
	f.works("echo cache > cache.txt")
	f.sh("echo mine > cache.txt")
	f.muster("land", "cache")
	f.waitsToLand("cache", "changes to cache.txt")
	f.pr()
	waiter := f.start("land", "--wait")
	waiter.tells("cache waits to land", 1)
	f.hub.Merge(1)
	f.pr("--status")
	stdout, _ := waiter.exits(0)
	f.contains(stdout, "its pull request was merged on the remote")
	f.contains(f.muster("digest"), "#1 merged")
	f.equal(f.sh("git log --format=%s main && cat cache.txt"), "Start\nmine")
}

func TestALandingTellsOfThePullRequestThatItLeavesOpen(t *testing.T) {
	f := newForge(t)
	f.works("echo cache > cache.txt")
	f.pr()
	f.contains(f.muster("land", "cache", "--wait"), "has landed on main", "#1 is still open")
	f.hub.Report(1, failedTest())
	f.contains(f.refuses("pr", "cache", "--fix"), "has landed on main already")
}
