package runtime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// These tests are of what muster itself does, outside the sandbox, with a worktree that a sandboxed agent has written in.

// addSubmodule commits one at libs/library.
func (c checkout) addSubmodule() {
	c.sh(`git init -q ../library && cd ../library && echo shelved > a && git add a && git commit -qm a && cd ../project &&
git -c protocol.file.allow=always submodule -q add ../library libs/library && git commit -qm second`)
}

func TestSandboxHasTheSubmodulesDuringItsSetUp(t *testing.T) {
	c := newSandboxed(t, "worktree:", "  setup: git -C libs/library log --oneline")
	c.addSubmodule()
	run := c.does("git -C libs/library show HEAD:a > seen; git -C libs/library config user.name >> seen", sandboxed)
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "what it saw", c.read("seen"), "shelved\nTester\n")
}

func TestSandboxLinkInPlaceOfASubmodulesFolderLeadsNowhere(t *testing.T) {
	c := newSandboxed(t)
	c.addSubmodule()
	c.write("../private/library/key", decoy)
	run := c.does("rm -rf libs && ln -s "+quoted(c.path("../private"))+" libs", sandboxed)
	_, err := c.Discard(c.ctx, run.ID)
	c.must(err)
	equal(t, "the decoy", c.read("../private/library/key"), decoy)
}

func TestSandboxAnswerIsSavedOnlyInTheWorktree(t *testing.T) {
	c := newSandboxed(t)
	c.agent("writer", "tools: bash", "output: id")
	for _, swap := range []string{"cd .. && rm -r 'sub dir' && ln -s " + quoted(filepath.Dir(c.key())) + " 'sub dir'", "mkfifo id"} {
		run := c.does(swap, sandboxed, func(spec *runtime.LaunchSpec) { spec.Agent, spec.Cwd = "writer", c.path("sub dir") })
		equal(t, "the decoy", c.read(c.key()), decoy)
		contains(t, c.notices(run.ID), "could not save the answer")
	}
}

func TestSandboxWorktreeIsNoPlaceToStartFrom(t *testing.T) {
	c := newSandboxed(t)
	c.script("../bin/claude", "touch "+quoted(c.path("started")))
	fleet, err := runtime.Open(c.env.With("PATH", c.path("../bin")+":"+c.env.Get("PATH")))
	c.must(err)
	// The dashboard asks so for a child of a sandboxed agent, whose folder is that agent's worktree.
	spec := runtime.LaunchSpec{Agent: "worker", Task: "$ true", Driver: "claude", Model: "sonnet", Cwd: c.does("touch new", sandboxed).Worktree.Path}
	_, err = fleet.SlashCommands(c.ctx, spec)
	if _, missing := os.Stat(c.path("started")); missing == nil {
		t.Fatal("the CLI was started in the worktree, outside the sandbox")
	}
	c.must(err)
	_, err = c.tryStart("$ true", sandboxed, func(other *runtime.LaunchSpec) { other.Cwd = spec.Cwd })
	c.refused(err, "is in a sandboxed run's worktree", "fork")
}

func TestSandboxFollowsItsRepositoryToAnotherFolder(t *testing.T) {
	c := newSandboxed(t)
	c.addSubmodule()
	run := c.does("touch new", sandboxed)
	linked := c.does("f=libs/library/.git/objects/info/alternates; rm $f; ln -s "+quoted(c.key())+" $f", sandboxed)
	moved := c.path("../moved")
	c.must(os.Rename(c.dir, moved))
	c.dir = moved
	c.sh("git worktree repair")
	_, _ = c.Diff(c.ctx, linked.ID) // Its submodule is broken.
	equal(t, "the decoy", c.read(c.key()), decoy)
	c.goesOn(run.ID, "git add new && git commit -qm 'Add new' && git -C libs/library show HEAD:a")
	contains(t, c.results(run.ID), "shelved")
}

func TestSandboxOfAMissionHoldsItsPlanner(t *testing.T) {
	c := newSandboxed(t)
	mission := c.newMission(runtime.MissionSpec{Plan: true, Defaults: runtime.LaunchSpec{Sandbox: new(true)}})
	equal(t, "whether the planner is sandboxed", c.get(mission.Planner).Sandbox, true)
}

func TestSandboxOfTheSettingsKeepsAScheduleFromAnOlderRelease(t *testing.T) {
	c := newSandboxed(t, "  enabled: true")
	for format, asked := range map[int]*bool{artifacts.SandboxFormat: nil, artifacts.Format: new(false)} {
		added, err := c.AddSchedule(c.ctx, runtime.ScheduleSpec{Every: "1h", Launch: &runtime.LaunchSpec{Agent: "worker", Task: "x", Cwd: c.dir, Sandbox: asked}})
		c.must(err)
		contains(t, c.read(filepath.Join(c.Paths().State, "schedules", added.Schedule.ID+".json")), fmt.Sprintf(`"format":%d`, format))
	}
}
