package main

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/githubtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// follows starts a follower, and returns it once the pull request is open.
func (f forge) follows() *process {
	f.Helper()
	follower := f.start("pr", "cache", "--follow")
	follower.tells("Following #1", 1)
	return follower
}

// tells waits until a text has come so often on standard error.
func (p *process) tells(text string, times int) {
	p.site.Helper()
	if !poll.Holds(p.site.ctx, func() bool { return strings.Count(p.stderr.written(), text) >= times }) {
		p.site.Fatalf("waited in vain for %q in:\n%s", text, p.stderr.written())
	}
}

func failedTest() githubtest.Check {
	return githubtest.Check{Name: "test", Outcome: "failure", Log: "FAIL TestExpiry\n"}
}

func TestAFollowerPushesFixesUntilTheMerge(t *testing.T) {
	poll.TakesLong(t)
	f := newForge(t, "pr: {poll: 100ms}")
	branch := f.works("echo cache > cache.txt")
	f.mendsWith("echo mended >> cache.txt")
	follower := f.follows()
	f.contains(f.refuses("pr", "cache", "--follow"), "being followed already")

	f.hub.Report(1, failedTest())
	follower.tells("pushed 1 commit", 1)
	f.sent("> FAIL TestExpiry")

	f.hub.Break(1)
	follower.tells("answered 502", 1)
	f.hub.Limit(3, true)
	f.hub.Comment(1, "passerby", "From a stranger")
	f.hub.Comment(1, githubtest.Viewer, "Say why")
	follower.tells("pushed 1 commit", 2)
	f.lacks(f.sent("> Say why").Last().Text, "stranger", "TestExpiry")
	_, early := f.hub.Limited()
	f.equal(early, 0)
	f.equal(f.hub.Git("show", branch+":cache.txt"), "cache\nmended\nmended")

	f.hub.Merge(1)
	stdout, stderr := follower.exits(0)
	f.contains(stdout, "#1 is merged; the work has landed on main")
	f.contains(stderr, "round 1 of 3: sent 1 failed check", "round 2 of 3: sent 1 comment", "left out 1 comment", "rate limit")
	f.equal(f.get("cache").Work.Landed, artifacts.LandedByPullRequest)

	asked := f.hub.Requests("")
	f.muster("list")
	f.muster("status", "cache")
	f.equal(f.hub.Requests(""), asked)
}

func TestAFollowerStopsForAPerson(t *testing.T) {
	poll.TakesLong(t)
	f := newForge(t, "pr: {poll: 100ms, rounds: 1}")
	branch := f.works("echo cache > cache.txt", "--max-turns", "7")
	stops := func(follower *process, says ...string) {
		t.Helper()
		_, stderr := follower.exits(1)
		f.contains(stderr, says...)
	}

	f.mendsWith("echo mended >> cache.txt")
	follower := f.follows()
	f.hub.Report(1, failedTest())
	follower.tells("pushed 1 commit", 1)
	f.hub.Report(1, failedTest())
	stops(follower, "has 1 failed check after 1 round, and needs a person")

	f.mendsWith("true")
	stops(f.follows(), "the agent changed nothing for the failed checks")

	pushed := f.hub.Git("rev-parse", branch)
	f.mendsWith("echo half >> cache.txt")
	f.hub.Report(1, failedTest())
	stops(f.follows(), "no fix was pushed, since run cache is parked", "--max-turns")
	f.equal(f.hub.Git("rev-parse", branch), pushed)

	follower = f.follows()
	f.hub.Edit(1, func(pull *githubtest.Pull) { pull.Closed = true })
	stops(follower, "closed without a merge")
	f.equal(f.get("cache").HasUnappliedWork(), true)
}
