package runtime_test

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// branches lists the repository's, other than the one that is checked out.
func (w *world) branches() string {
	return w.flowGit("branch", "--list", "muster-*", "--format=%(refname:short)")
}

func TestScheduledWorkflowBuildsOneBranchAndLeavesTheCheckout(t *testing.T) {
	w := newFlowRepository(t, obedient)
	w.write("draft", "mine\n")
	id := w.scheduledFlow(runtime.WorkflowSpec{Script: `
		await runs.run("look", {agent: "scout", task: "say seen"});
		await runs.run("alone", {agent: "worker", task: "sh echo 1 > n"});
		await runs.all(["a", "b"].map(key => ({key, agent: "worker", task: "sh cp n " + key})));
		await runs.run("nested", {workflow: "parallel", task: "sh cat a b > both; cat draft"});
		const last = await runs.run("last", {agent: "worker", task: "sh echo 2 >> both"});
		await runs.run("review", {agent: "reviewer", task: "say fine"});
		return last.branch`})
	branch := w.rests(id, artifacts.Done).Output
	equal(t, "the branches", w.branches(), branch)
	equal(t, "the branch's files", w.flowGit("ls-tree", "--name-only", branch), "a\nb\nboth\nn\nshared.txt")
	equal(t, "the work that built on the rest", w.flowGit("show", branch+":both"), "1\n1\n2")
	equal(t, "the checkout", w.flowGit("status", "--short"), "?? draft")
	contains(t, w.childOf(id, "nested").Output, "ran: mine")
	equal(t, "the worktree of a reader before any work", w.childOf(id, "look").SeenWork().State, "")
	equal(t, "what a reader after it saw", w.flowGit("show", w.childOf(id, "review").SeenWork().Place.Tree+":both"), "1\n1\n2")
}

func TestScheduledImplementIsReviewedAndGatedOnItsBranch(t *testing.T) {
	w := newFlowRepository(t, reviewers)
	work := runtime.WorkSpec{Gates: []string{"echo gate saw $(cat shared.txt)"}}
	id := w.scheduledFlow(runtime.WorkflowSpec{Workflow: "implement", Goal: "a cache", Defaults: runtime.LaunchSpec{WorkSpec: work}})
	equal(t, "the output", w.rests(id, artifacts.Done).Output, "pass\n\nSound.")
	contains(t, w.childOf(id, "review-2").Task, "-base\n+mended", "gate saw mended")
	equal(t, "the checkout", w.read("shared.txt"), "base\n")
	equal(t, "the branch", w.flowGit("show", w.branches()+":shared.txt"), "mended")
	equal(t, "worktrees left", strings.Count(w.flowGit("worktree", "list"), "\n"), 0)
}

func TestConflictOnAScheduledBranchIsResolvedByAResume(t *testing.T) {
	w := newFlowRepository(t, func(request scripted.Request) scripted.Reply {
		if strings.HasPrefix(request.Last().Text, "The project changed") {
			return bash("echo both > shared.txt")
		}
		return obedient(request)
	})
	id := w.scheduledFlow(runtime.WorkflowSpec{Workflow: "parallel", Goal: "sh echo one > shared.txt\nsh echo two > shared.txt"})
	contains(t, w.rests(id, artifacts.Failed).Error.Message, "conflict in shared.txt")
	w.resumeFlow(id)
	w.rests(id, artifacts.Done)
	equal(t, "the branch", w.flowGit("show", w.branches()+":shared.txt"), "both")
	equal(t, "the checkout", w.read("shared.txt"), "base\n")
}

func TestScheduleSaysWhereItsWorkGoes(t *testing.T) {
	w := newWorld(t, obedient)
	w.flowGit("init", "-q")
	spec := runtime.ScheduleSpec{Every: "1d", Workflow: &runtime.WorkflowSpec{Chain: `"a"`, Defaults: runtime.LaunchSpec{Cwd: w.dir}}}
	_, err := w.AddSchedule(w.ctx, spec)
	w.refused(err, "--no-worktree", "has no commit")
	w.flowGit("commit", "-qm", "Begin", "--allow-empty")
	added, err := w.AddSchedule(w.ctx, spec)
	w.must(err)
	contains(t, strings.Join(added.Notes, "\n"), "on a new branch")
}

func TestScheduledWorkflowSharesTheCheckoutWhenToldTo(t *testing.T) {
	w := newFlowRepository(t, obedient)
	work := runtime.WorkSpec{Worktree: new(false)}
	w.rests(w.scheduledFlow(runtime.WorkflowSpec{Defaults: runtime.LaunchSpec{WorkSpec: work}, Script: `
		await runs.run("plan", {agent: "scout", task: "say 1", output: "plan.md"});
		await runs.run("do", {agent: "worker", task: "sh cp plan.md n"});`}), artifacts.Done)
	equal(t, "the checkout's file", w.read("n"), "1\n")
	equal(t, "the branches", w.branches(), "")
}

func TestScheduledReaderKeepsItsOutputAndItsGatesOutOfTheCheckout(t *testing.T) {
	w := newFlowRepository(t, obedient)
	id := w.scheduledFlow(runtime.WorkflowSpec{Script: `
		await Promise.all([
			runs.run("plan", {agent: "scout", task: "say a plan", output: "shared.txt"}),
			runs.run("look", {agent: "scout", task: "say seen", gate: "echo 1 > litter"})]);
		return (await runs.run("do", {agent: "worker", task: "sh cat shared.txt"})).output`})
	equal(t, "what the next child read", w.rests(id, artifacts.Done).Output, "ran: a plan")
	equal(t, "the checkout", w.flowGit("status", "--short"), "")
}

func TestScheduledReviewRunsItsFirstGatesOutsideTheCheckout(t *testing.T) {
	w := newFlowRepository(t, reviewers)
	w.write("shared.txt", "mended\n")
	work := runtime.WorkSpec{Gates: []string{"echo gate saw $(cat shared.txt); echo 1 > litter"}}
	id := w.scheduledFlow(runtime.WorkflowSpec{Workflow: "review", Defaults: runtime.LaunchSpec{WorkSpec: work}})
	w.rests(id, artifacts.Done)
	contains(t, w.childOf(id, "review-1").Task, "gate saw mended")
	equal(t, "the checkout", w.flowGit("status", "--short"), "M shared.txt")
}

// scheduledFlow launches a workflow as a schedule does.
func (w *world) scheduledFlow(spec runtime.WorkflowSpec) string {
	w.t.Helper()
	spec.Defaults.Cwd = w.dir
	launched, err := w.LaunchScheduled(w.ctx, spec)
	w.must(err)
	return launched.Run.ID
}
