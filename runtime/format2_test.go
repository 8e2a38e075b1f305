package runtime_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/githubtest"
)

// format2 is a state folder and a repository that the first release with format 2 wrote. Every later release
// must pass these tests with that archive unchanged.
func format2(t *testing.T) checkout {
	t.Helper()
	c := checkout{unpacked(t, "../testdata/format2/home.zip", "/tmp/format2")}
	project, err := filepath.EvalSymlinks(c.dir)
	c.must(err)
	// These are named by a digest of a path, so they move with it. How that is made is a part of the format.
	digests := func(size int, below string) (before, after string) {
		return fmt.Sprintf("%.*x", size, sha256.Sum256([]byte("/tmp/format2/project"+below))), fmt.Sprintf("%.*x", size, sha256.Sum256([]byte(project+below)))
	}
	before, after := digests(16, "")
	for _, folder := range []string{"trusted", "allowed"} {
		c.must(os.Rename(filepath.Join(c.home, folder, before), filepath.Join(c.home, folder, after)))
	}
	before, after = digests(8, "/.git")
	c.must(os.Rename(filepath.Join(c.home, "landing", "landers", before), filepath.Join(c.home, "landing", "landers", after)))
	queue := filepath.Join(c.home, "landing", "queue.json")
	c.write(queue, strings.ReplaceAll(c.read(queue), before, after))
	return c
}

func TestFormat2OpensWhole(t *testing.T) {
	c := format2(t)
	runs, err := c.List(runtime.Filter{All: true})
	c.must(err)
	var got strings.Builder
	for _, run := range runs {
		fmt.Fprintf(&got, "%s %s work=%s", run.Name, run.State, run.SeenWork().State)
		for _, mark := range []struct {
			name string
			set  bool
		}{
			{"seen", run.Seen},
			{"archived", run.Archived},
			{"conflicts", run.Conflicts},
			{"sandbox", run.Sandbox},
			{"pull", run.PullRequest != nil},
			{"try", run.Try != artifacts.Try{}},
			{"landed", run.SeenWork().Commit != ""},
			{"landing", run.Landing.State.Open()},
			{"mission", run.Mission == "night"},
		} {
			if mark.set {
				got.WriteString(" " + mark.name)
			}
		}
		got.WriteString("\n")
	}
	equal(t, "the runs", got.String(), `proposed done work=open pull
renamed done work=discarded archived
try-1 done work=open try
try-2 done work=open seen try
boxed parked work=open sandbox
store done work= mission
first done work=applied landed mission
queued done work=open conflicts landing
`)
	equal(t, "the last look", c.LastLook().UTC().Format(time.DateTime), "2026-12-31 06:25:32")

	mission, err := c.Missions().Show("night")
	c.must(err)
	var tasks []string
	for _, task := range mission.Tasks {
		tasks = append(tasks, fmt.Sprint(task.Name, " ", task.State, " ", task.After))
	}
	slices.Sort(tasks)
	equal(t, "the tasks", strings.Join(tasks, ", "), "dropped dropped [], first started [], second held [first], third waiting [second]")
	equal(t, "the mission", fmt.Sprintf("%s: %s, $%.2f of $%.2f, %d runs, %d link", mission.Objective, mission.State, mission.CostUSD, *mission.MaxCostUSD, len(mission.Runs), len(mission.Links)),
		"Write the files: paused, $0.02 of $5.00, 2 runs, 1 link")
}

// The queue was cut as it tested the run "queued", which a file of the user's is in the way of.
func TestFormat2GoesOnWithTheQueueAndTheMission(t *testing.T) {
	c := format2(t)
	c.must(os.Remove(c.path("queued")))
	c.must(c.Tidy(c.ctx))
	c.leaveQueue("landed", c.get("queued").ID)
	c.appears("../gate-of-the-project") // Its settings are still trusted.

	_, err := c.Missions().Resume(c.ctx, "night", 0)
	c.must(err)
	_, err = c.Backlog().Start(c.ctx, "second")
	c.must(err)
	c.eventually("the mission is done", func() bool {
		mission, err := c.Missions().Show("night")
		c.must(err)
		return mission.State == runtime.MissionDone
	})
	contains(t, c.sent("cat first >second").Text(), "Write the files", "Keep each file to one line")
	contains(t, c.subjects("main"), "Add the queued file")
	equal(t, "what has landed", c.sh("git show main:queued main:third"), "queued\nfirst")

	reader := c.flowOf(runtime.WorkflowSpec{Script: `return "files: " + (await state.get("summary")).files;`, Defaults: runtime.LaunchSpec{Mission: "night"}})
	equal(t, "the mission's state", c.rests(reader, artifacts.Done).Output, "files: 1")
}

func TestFormat2KeepsGrantsTriesAndReviews(t *testing.T) {
	c := format2(t)
	c.rests(c.start("sh touch again", func(spec *runtime.LaunchSpec) { spec.Permissions = "ask" }), artifacts.Done)
	c.appears("again")

	c.resume("try-1", runtime.ResumeSpec{Text: "sh touch more"})
	c.rests("try-1", artifacts.Done)
	changes, err := c.Changes(c.ctx, "try-1", runtime.DiffSpec{SinceReview: true})
	c.must(err)
	equal(t, "the files that are new since the review", len(changes.Files), 1)
	_, err = c.KeepTry(c.ctx, "try-1")
	c.must(err)
	equal(t, "the work of the other try", c.get("try-2").Work.State, artifacts.WorkDiscarded)
}

func TestFormat2GoesOnWithAPullRequest(t *testing.T) {
	const branch = "muster-proposed-p3fc"
	hub := githubtest.Start(t)
	c := format2(t)
	c.env = append(c.env, hub.Env...)
	var err error
	c.Fleet, err = runtime.Open(c.env)
	c.must(err)
	c.sh("git push -q origin origin/main:refs/heads/main origin/" + branch + ":refs/heads/" + branch)
	c.sh("gh api repos/acme/shop/pulls -f title=Mine -f base=main -f head=" + branch)

	c.resume("proposed", runtime.ResumeSpec{Text: "sh echo mended >>proposed; echo mended"})
	c.rests("proposed", artifacts.Done)
	report, err := c.PushPullRequest(c.ctx, "proposed", runtime.PullRequestSpec{})
	c.must(err)
	equal(t, "the pull request", fmt.Sprint(len(hub.Pulls()), report.PullRequest.Number, report.Commits), "1 1 1")
	equal(t, "the branch", hub.Git("show", branch+":proposed"), "proposed\nmended")
	equal(t, "the title that a person chose", hub.Pulls()[0].Title, "Mine")
	contains(t, hub.Pulls()[0].Body, "ran: (no output)", "## Updates\n\n- ran: mended")
}

// A schedule and a run stay confined, and out of an older release's reach, whatever is done with them.
func TestFormat2IsRefusedByAReaderOfFormat1(t *testing.T) {
	fleettest.NeedSandbox(t)
	c := format2(t)
	c.reply("boxed", "Yes")
	c.rests("boxed", artifacts.Done)
	fork, err := c.Fork(c.ctx, "boxed", runtime.ForkSpec{Text: "say forked"})
	c.must(err)
	for _, id := range []string{"boxed", fork.ID} {
		c.rests(id, artifacts.Done)
		c.resume(id, runtime.ResumeSpec{Text: "sh cat boxed; echo again=$MUSTER_SANDBOX"})
		equal(t, "the answer", c.rests(id, artifacts.Done).Output, "ran: in=1\nagain=1")
	}
	for name, want := range map[string]int{"boxed": 2, fork.ID: 2, "proposed": 1} {
		equal(t, "the format of "+name, formatAtTheHead(c.read(filepath.Join(c.store().Dir(c.get(name).ID), "events.jsonl"))), want)
	}

	schedule, err := c.ResumeSchedule(c.ctx, "nightly")
	c.must(err)
	equal(t, "whether the schedule is sandboxed", *schedule.Job.Launch.Sandbox, true)
	equal(t, "its format", formatAtTheHead(c.read(filepath.Join(c.home, "schedules", schedule.ID+".json"))), 2)
}

// formatAtTheHead reads a log as format 1 does before all else: its first key, within 64 bytes. That reader
// lists a run as unreadable, and neither resumes nor forks it, if this is over 1. It does the same with a schedule.
func formatAtTheHead(text string) (format int) {
	decoder := json.NewDecoder(strings.NewReader(text[:min(len(text), 64)]))
	_, _ = decoder.Token() // The opening brace. Without one, no key follows.
	if key, _ := decoder.Token(); key != "format" || decoder.Decode(&format) != nil {
		return 0
	}
	return format
}
