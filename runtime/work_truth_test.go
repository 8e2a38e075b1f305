package runtime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// refreshed returns a run's work as its status finds it, and checks that the finding wrote nothing to the repository.
func (c checkout) refreshed(id string) artifacts.Work {
	c.t.Helper()
	const listing = "find .git -type f -exec cksum {} + | sort"
	before := c.sh(listing)
	c.must(c.Refresh(c.ctx, id))
	equal(c.t, "the repository after a look", c.sh(listing), before)
	return c.get(id).SeenWork()
}

func TestAppliedWorkThatIsTakenOutIsUnappliedAgain(t *testing.T) {
	poll.TakesLong(t)
	for name, test := range map[string]struct {
		way           runtime.ApplySpec
		takeOut, show string
	}{
		"from the working tree": {runtime.ApplySpec{}, "git restore a.txt", "tail -1 a.txt"},
		"with its commit":       {runtime.ApplySpec{Commit: true}, "git reset -q --hard HEAD^", "git show HEAD:a.txt | tail -1"},
		"with its branch":       {runtime.ApplySpec{Branch: "result"}, "git branch -D result", "git show result:a.txt | tail -1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			id := c.does("echo work >> a.txt").ID
			c.applies(test.way, id)
			equal(t, "the state", c.refreshed(id).State, artifacts.WorkApplied)
			c.sh(test.takeOut)
			contains(t, fmt.Sprint(c.prunesAll().Kept), "a.txt", "gone again")
			equal(t, "an apply that nothing has warned", c.applies(test.way, id).Outcome, runtime.OutcomeApplied)
			equal(t, "the work", c.sh(test.show), "work")

			c.sh(test.takeOut)
			equal(t, "the state once it is gone", c.refreshed(id).State, artifacts.WorkOpen)
			equal(t, "to review", c.toReview(id), true)
			c.sh("git gc -q --prune=now")
			equal(t, "an apply after the status", c.applies(test.way, id).Outcome, runtime.OutcomeApplied)
			equal(t, "the work", c.sh(test.show), "work")
			equal(t, "the runs pruned", len(c.prunesAll().Deleted), 1)
		})
	}
}

func TestAppliedWorkIsFollowedThroughAStashAnEditAndACommit(t *testing.T) {
	c := newCheckout(t)
	id := c.does("echo work >> a.txt; echo scratch > notes").ID
	c.applies(runtime.ApplySpec{}, id)
	stands := func() string {
		work := c.refreshed(id)
		return fmt.Sprint(work.State, work.Missing)
	}
	c.sh("git stash -qu")
	equal(t, "in the stash", stands(), "open[a.txt notes]")
	c.sh("git stash pop -q")
	equal(t, "out of it again", stands(), "applied[]")
	c.sh("git reset -q --hard")
	equal(t, "after a reset, which spares new files", stands(), "applied[a.txt]")
	contains(t, fmt.Sprint(c.prunesAll().Kept), "a.txt")
	c.applies(runtime.ApplySpec{}, id)
	equal(t, "what was put back", c.sh("tail -1 a.txt"), "work")

	c.sh("git restore a.txt; echo reworded >> a.txt")
	equal(t, "once rewritten", stands(), "applied[]")
	equal(t, "an apply", c.applies(runtime.ApplySpec{}, id).Outcome, runtime.OutcomeAlready)
	c.sh("rm notes; " + commitAll + "; git bisect start")
	contains(t, fmt.Sprint(c.prunesAll().Kept), "bisect")
	c.sh("git bisect reset")
	pruned := c.prunesAll()
	equal(t, "the runs pruned", len(pruned.Deleted), 1)
	contains(t, fmt.Sprint(pruned.Notes), id, "notes")
}

func TestWorkThatIsGoneAgainCanBeUndoneResumedAndDiscarded(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo work > work")
	loses := func() {
		c.applies(runtime.ApplySpec{}, run.ID)
		c.sh("rm work")
		equal(t, "the state", c.refreshed(run.ID).State, artifacts.WorkOpen)
	}
	loses()
	_, err := c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	equal(t, "the worktree", c.read(filepath.Join(run.Worktree.Path, "work")), "work\n")
	loses()
	equal(t, "the files after a resume", c.goesOn(run.ID, "test -e work && touch more").Work.Files, 2)
	c.must(os.Remove(filepath.Join(run.Worktree.Path, "more")))
	loses()
	_, err = c.Discard(c.ctx, run.ID)
	c.must(err)
	equal(t, "the runs pruned", len(c.prunesAll().Deleted), 1)
}

func TestCountsAndGateFollowAnEditByHand(t *testing.T) {
	c := newCheckout(t)
	run := c.does("echo good > work", gatedBy("grep good work && touch left-by-the-gate"))
	stands := func(work artifacts.Work) string {
		return fmt.Sprint(work.Files, work.Added, work.Gate != nil, work.StaleGate != nil)
	}
	equal(t, "untouched", stands(c.refreshed(run.ID)), "2 1 true false")
	file := filepath.Join(run.Worktree.Path, "work")
	c.write(file, "bad\nworse\n")
	equal(t, "edited", stands(c.refreshed(run.ID)), "2 2 false true")
	c.write(file, "good\n")
	c.toReview(run.ID)
	equal(t, "put back, as a list finds it", stands(c.get(run.ID).SeenWork()), "2 1 true false")

	c.write(file, "bad\n")
	contains(t, fmt.Sprint(c.applies(runtime.ApplySpec{}, run.ID).Notes), "edited after its gate")
	equal(t, "applied unseen", stands(c.get(run.ID).SeenWork()), "2 1 false true")

	idle := c.does("true")
	c.write(filepath.Join(idle.Worktree.Path, "sub dir", "by hand"), "mine\n")
	equal(t, "a run that had changed nothing is to review", c.toReview(idle.ID), true)
	equal(t, "its flag", c.get(idle.ID).Work.Unchanged, false)

	c.agent("scribe", "output: answer.md")
	saved := c.does("true", gatedBy("true"), func(spec *runtime.LaunchSpec) { spec.Agent = "scribe" })
	equal(t, "with an answer that was saved after the gate", stands(saved.SeenWork()), "1 1 true false")
}

const buildOutput = `mkdir -p node_modules/a plans/__pycache__; touch node_modules/a/index.js plans/__pycache__/x test.log; printf '\0' > program; chmod +x program`

func newIgnoringCheckout(t *testing.T, settings ...string) checkout {
	c := newCheckout(t, settings...)
	c.sh(`printf 'plans/\nnode_modules/\n/program\n*.local\n' >> .gitignore; ` + commitAll)
	return c
}

func TestAnIgnoredFileIsWork(t *testing.T) {
	c := newIgnoringCheckout(t, "worktree:", "  setup: mkdir -p plans; echo made > plans/by-setup")
	run := c.does(buildOutput + "; echo design > plans/design.md")
	equal(t, "the work", fmt.Sprint(run.Work.Ignored, run.Work.Unchanged, run.HasUnappliedWork()), "[plans/design.md] false true")
	diff, err := c.Diff(c.ctx, run.ID)
	c.must(err)
	equal(t, "the diff", fmt.Sprint(len(diff.Files), diff.Files[0].Ignored, diff.Added), "1 true 0")
	contains(t, diff.Text, "plans/design.md", "+design")
	contains(t, fmt.Sprint(c.prunesAll().Kept), "plans/design.md")

	fork, err := c.Fork(c.ctx, run.ID, runtime.ForkSpec{Text: "$ true"})
	c.must(err)
	equal(t, "a fork's work", fmt.Sprint(c.rests(fork.ID, artifacts.Done).Work.Ignored), "[plans/design.md]")

	contains(t, c.applies(runtime.ApplySpec{}, run.ID).Summary, "plans/design.md")
	equal(t, "the checkout", c.sh("git status --porcelain --ignored -uall; cat plans/design.md"), "!! plans/design.md\ndesign")
	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	equal(t, "after the undo", c.read("plans/design.md")+"|"+c.read(filepath.Join(run.Worktree.Path, "plans/design.md")), "|design\n")
	c.applies(runtime.ApplySpec{}, run.ID)
	c.sh("git clean -qfdx")
	equal(t, "the state after a clean", c.refreshed(run.ID).State, artifacts.WorkOpen)
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "applied again", c.read("plans/design.md"), "design\n")
}

func TestIgnoredFilesBesideOtherWorkAreAppliedOnRequest(t *testing.T) {
	c := newIgnoringCheckout(t, "worktree:", "  copy: [.env]")
	c.write(".env", "mine\n")
	c.write("own.local", "mine\n")
	run := c.does("mkdir new plans; touch new/work; echo x > new/x.local; echo more >> .env; echo theirs > own.local; for n in $(seq 30); do echo $n > plans/$n; done")
	equal(t, "the names", fmt.Sprint(run.Work.Ignored), "[.env new/x.local own.local plans/]")
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{Ignored: true})
	c.refused(err, "the ignored own.local,")
	equal(t, "the checkout", c.read(".env")+c.read("own.local")+c.sh("git status --porcelain"), "mine\nmine\n")
	c.sh("rm own.local")
	c.applies(runtime.ApplySpec{Ignored: true, Commit: true}, run.ID)
	equal(t, "the files", c.read(".env")+c.read("new/x.local")+c.read("plans/30"), "mine\nmore\nx\n30\n")
	equal(t, "the commit", c.sh("git show --format= --name-only"), "new/work")

	plain := c.does("touch work; echo notes > notes.local")
	contains(t, fmt.Sprint(c.applies(runtime.ApplySpec{}, plain.ID).Notes), "notes.local", "--ignored")
	equal(t, "the file that was not asked for", c.read("notes.local"), "")
	notes := c.prunesAll().Notes
	equal(t, "the notes of a prune", len(notes), 1)
	contains(t, notes[0], plain.ID, "notes.local")
}

func TestLaterStepsOfAWorkflowSeeIgnoredFiles(t *testing.T) {
	w := newFlowRepository(t, obedient)
	w.write(".gitignore", "plans/\n")
	id := w.flow(`
		const worker = (key, task) => ({key, agent: "worker", task: "sh mkdir -p plans; " + task});
		const [planned] = await runs.all([worker("a", "echo one > plans/design.md"), worker("b", "echo b > plans/db"), worker("c", "echo c > plans/db")]);
		await runs.all([worker("d", "cp plans/design.md copy"), worker("e", "echo two >> plans/design.md")]);
		return planned.ignored.join();`)
	equal(t, "the result", w.rests(id, artifacts.Done).Output, "plans/design.md")
	equal(t, "what a later worktree had", strings.HasPrefix(w.read("copy"), "one\n"), true)
	equal(t, "the file, which a later step went on with", w.read("plans/design.md"), "one\ntwo\n")
	equal(t, "the file that two lanes wrote", len(w.read("plans/db")), 2)
}

func TestOverlapsFollowAnEditByHand(t *testing.T) {
	c := newCheckout(t)
	edited, other := c.does("touch work"), c.does("echo other >> a.txt").ID
	equal(t, "at first", len(c.overlaps()), 0)
	before := c.gitFiles()
	c.shIn(edited.Worktree.Path, "echo by hand >> a.txt")
	equal(t, "after the edit", fmt.Sprint(c.overlaps()[other]), "[would conflict with "+edited.ID+": a.txt]")
	c.settles()
	c.sh("echo mine >> a.txt")
	contains(t, fmt.Sprint(c.overlaps()[edited.ID]), "would conflict with the checkout: a.txt")
	equal(t, "the repository", c.gitFiles(), before)
	c.shIn(edited.Worktree.Path, "git restore a.txt")
	equal(t, "once it is taken back", len(c.overlaps()[edited.ID]), 0)
}

func TestAListChecksThatAppliedWorkIsThere(t *testing.T) {
	c := newCheckout(t)
	inTree, onBranch := c.does("echo work >> a.txt").ID, c.does("touch work").ID
	c.applies(runtime.ApplySpec{}, inTree)
	c.applies(runtime.ApplySpec{Branch: "fix/work"}, onBranch)
	c.settles()
	equal(t, "to review at first", c.toReview(inTree) || c.toReview(onBranch), false)
	c.sh("git restore a.txt; git branch -qD fix/work")
	c.eventually("both are to review", func() bool { return c.toReview(inTree) && c.toReview(onBranch) })
}

func TestTheGateOfAnApplyNamesWhatItTookFromTheCheckout(t *testing.T) {
	c := newCheckout(t)
	c.write(".env", "mine\n")
	id := c.does("touch work").ID
	fleet, err := runtime.Open(c.env.With("SETTINGS", filepath.Join(c.dir, ".env")))
	c.must(err)
	applied, err := fleet.Apply(c.ctx, []string{id}, runtime.ApplySpec{Gates: []string{"true"}})
	c.must(err)
	contains(t, fmt.Sprint(applied[0].Notes), "the gate passed, but", "SETTINGS (.env)")
}
