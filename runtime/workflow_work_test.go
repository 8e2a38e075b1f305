package runtime_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestLanesWorkInWorktreesAndAreAppliedOncePassed(t *testing.T) {
	w := newFlowRepository(t, obedient)
	id := w.flow(`
		const lane = (key, last) => ({key, stages: [{agent: "worker", task: "sh echo 1 > " + key}, {agent: "worker", task: "sh echo 2 >> " + key}, {agent: "reviewer", task: last}]});
		await runs.lanes([lane("good", "say fine"), lane("bad", "fail")]);
		await runs.run("alone", {agent: "worker", task: "sh cp good copy"});
		const [kept] = await runs.all([
			{key: "kept", agent: "worker", task: "sh echo x > kept", isolation: "worktree"},
			{key: "applied", agent: "worker", task: "sh echo x > applied", worktree: true, apply: true},
			{key: "sharing", agent: "worker", task: "sh echo x > sharing", worktree: false}]);
		return kept.worktree.path;`)
	kept := w.rests(id, artifacts.Done).Output
	equal(t, "the lane that passed, as a later child saw it", w.read("copy"), "1\n2\n")
	equal(t, "the checkout", w.flowGit("status", "--short"), "?? applied\n?? copy\n?? good\n?? sharing")
	equal(t, "the work that waits for review", w.read(kept+"/kept"), "x\n")
	equal(t, "the blocked lane's work", w.read(w.childOf(id, "bad.1").Worktree.Path+"/bad"), "1\n2\n")
	equal(t, "whether the lone writer had a worktree", w.childOf(id, "alone").SeenWork().State, "")
}

func TestConflictFailsAChildAndAResumeResolvesIt(t *testing.T) {
	w := newFlowRepository(t, func(request scripted.Request) scripted.Reply {
		if strings.HasPrefix(request.Last().Text, "The project changed") {
			return bash("echo both > shared.txt")
		}
		return obedient(request)
	})
	second := "sh echo second > shared.txt; until grep -q first \"" + w.path("shared.txt") + "\"; do sleep 0.02; done"
	args, err := json.Marshal([]string{second, "sh echo first > shared.txt"})
	w.must(err)
	id := w.flowOf(runtime.WorkflowSpec{Workflow: "parallel", Args: args})
	contains(t, w.rests(id, artifacts.Failed).Error.Message, "task-1 failed", "conflict in shared.txt")
	loser := w.childOf(id, "task-1")
	equal(t, "the child's code", loser.Error.Code, artifacts.CodeConflict)
	equal(t, "its work", w.read(loser.Worktree.Path+"/shared.txt"), "second\n")
	equal(t, "the checkout", w.read("shared.txt"), "first\n")

	w.resumeFlow(id)
	w.rests(id, artifacts.Done)
	equal(t, "the checkout after the resume", w.read("shared.txt"), "both\n")
}

// reviewers passes a diff that holds "mended", which its workers write unless the goal is hopeless.
func reviewers(request scripted.Request) scripted.Reply {
	switch task := request.UserTexts()[0]; {
	case strings.HasPrefix(task, "Review") && strings.Contains(task, "+mended"):
		return says(`{"verdict": "pass", "findings": "Sound."}`)
	case strings.HasPrefix(task, "Review"):
		return says(`{"verdict": "fail", "findings": "It is a draft."}`)
	case request.Last().Role == "tool" || strings.Contains(task, "hopeless"):
	case strings.HasPrefix(task, "Carry out"):
		return bash("echo draft > shared.txt")
	case strings.HasPrefix(task, "Fix"):
		return bash("echo mended > shared.txt")
	}
	return says("Done.")
}

func TestImplementReviewsAndFixesInOneWorktree(t *testing.T) {
	w := newFlowRepository(t, reviewers)
	work := runtime.WorkSpec{Worktree: new(true), Gates: []string{"echo gate saw $(cat shared.txt)"}}
	id := w.flowOf(runtime.WorkflowSpec{Workflow: "implement", Goal: "a cache", Defaults: runtime.LaunchSpec{WorkSpec: work}})
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "pass\n\nSound.")
	equal(t, "the children", w.keysOf(id), "scout plan implement review-1 fix-1 review-2")
	contains(t, w.childOf(id, "review-1").Task, "-base\n+draft", "gate saw draft")
	contains(t, w.childOf(id, "fix-1").Task, "It is a draft.")
	equal(t, "the checkout", w.read("shared.txt"), "base\n")
	equal(t, "the worktree", w.read(w.childOf(id, "implement").Worktree.Path+"/shared.txt"), "mended\n")
}

func TestReviewLoopsTakeTurnsAndGiveUpAfterTwoFixes(t *testing.T) {
	w := newFlowRepository(t, reviewers)
	w.write("shared.txt", "mended\n")
	gate := runtime.WorkSpec{Gates: []string{"touch .git/started; until [ -e .git/go ]; do sleep 0.02; done; exit 1"}}
	first := w.flowOf(runtime.WorkflowSpec{Workflow: "review", Goal: "hopeless", Defaults: runtime.LaunchSpec{WorkSpec: gate}})
	w.appears(".git/started")
	second := w.flowOf(runtime.WorkflowSpec{Workflow: "review"})
	w.until(second, "waits for its turn", func(run artifacts.Run) bool { return strings.Contains(run.Activity, "another review") })
	w.write(".git/go", "")
	contains(t, w.rests(first, artifacts.Failed).Error.Message, "fail, after 2 of 2 fix rounds", "exit 1` fails")
	equal(t, "the children", w.keysOf(first), "review-1 fix-1 review-2 fix-2 review-3")
	w.rests(second, artifacts.Done)
}

func TestTeamInWorktreeModeHandsAWorktreeOn(t *testing.T) {
	w := newFlowRepository(t, obedient)
	w.write("solo.team.md", "---\nworkspaceMode: worktree\n---\n- worker:\n")
	w.write("two.workflow.md", "## one\nrole: worker\n\nsh echo 1 > n\n\n## two\nrole: worker\ndependsOn: one\n\nsh echo 2 >> n\n")
	id := w.flowOf(runtime.WorkflowSpec{Workflow: "two.workflow.md", Team: "solo.team.md"})
	w.rests(id, artifacts.Done)
	equal(t, "the worktree", w.read(w.childOf(id, "one").Worktree.Path+"/n"), "1\n2\n")
	equal(t, "the checkout", w.read("n"), "")
}

func TestNestedWorkflowsKeepToTheirLanes(t *testing.T) {
	w := newFlowRepository(t, obedient)
	id := w.flow(`
		await runs.lanes([
			{key: "a", stages: [{agent: "worker", task: "sh echo 1 > a"}, {workflow: "parallel", task: "sh echo 2 >> a"}, {agent: "worker", task: "sh echo 3 >> a"}]},
			{key: "b", stages: [{workflow: "parallel", task: "sh echo 1 > b"}]}])`)
	w.rests(id, artifacts.Done)
	equal(t, "the files", w.read("a")+w.read("b"), "1\n2\n3\n1\n")
	equal(t, "the work of the nested writer", w.childOf(w.childOf(id, "b.1").ID, "task-1").SeenWork().State, artifacts.WorkApplied)
}

func TestApplyFalseKeepsALoneLaneOutOfTheCheckout(t *testing.T) {
	w := newFlowRepository(t, obedient)
	id := w.flow(`await runs.lanes([{key: "a", stages: [
		{agent: "worker", task: "sh echo new > shared.txt"}, {agent: "worker", task: "sh cat shared.txt", apply: false}]}])`)
	w.rests(id, artifacts.Done)
	equal(t, "what the second stage saw", w.childOf(id, "a.2").Output, "ran: new")
	equal(t, "the checkout's file", w.read("shared.txt"), "base\n")
	equal(t, "work that waits for review", w.childOf(id, "a.1").HasUnappliedWork(), true)
}
