package runtime_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// newLanding is a checkout whose agents answer with the comment that ends their task. Sent back, they run
// the mend.sh beside the project, and answer with what that prints.
func newLanding(t *testing.T, settings ...string) checkout {
	t.Helper()
	return checkoutOf(newWorld(t, func(request scripted.Request) scripted.Reply {
		texts, results := request.UserTexts(), request.Results()
		command, answer, _ := strings.Cut(strings.TrimPrefix(texts[0], "$ "), " # ")
		switch {
		case len(results) == 0:
			return bash(command)
		case len(results) < len(texts):
			return bash(`sh "$HOME/mend.sh"`)
		case len(texts) > 1:
			return says("fix: " + strings.TrimSpace(request.Last().Text))
		default:
			return says("Done. " + answer)
		}
	}, settings...))
}

func (c checkout) queues(spec runtime.LandSpec, ids ...string) {
	c.t.Helper()
	_, err := c.MergeQueue().Add(c.ctx, ids, spec)
	c.must(err)
}

// lands queues runs and waits, and checks the states that they end in.
func (c checkout) lands(spec runtime.LandSpec, want string, ids ...string) []runtime.LandItem {
	c.t.Helper()
	c.queues(spec, ids...)
	return c.leaveQueue(want, ids...)
}

func (c checkout) leaveQueue(want string, ids ...string) []runtime.LandItem {
	c.t.Helper()
	items, err := c.MergeQueue().Wait(c.ctx, ids, nil)
	var states []string
	for _, item := range items {
		states = append(states, string(item.State))
	}
	if got := strings.Join(states, " "); err != nil || got != want {
		c.t.Fatalf("the queue ended as %+v (%v), want %s\n%s", items, err, want, c.read(filepath.Join(c.home, "landing", "lander.log")))
	}
	return items
}

func (c checkout) isBlockedBy(id, text string) {
	c.t.Helper()
	c.until(id, "is blocked by "+text, func(run artifacts.Run) bool {
		return run.Needs() == artifacts.NeedLanding && run.Landing.State == artifacts.LandingWaiting && strings.Contains(run.Landing.Reason, text)
	})
}

func (c checkout) subjects(branch string) string {
	return strings.ReplaceAll(c.sh("git log --reverse --format=%s "+branch), "\n", ", ")
}

func (c checkout) script(name, text string) {
	c.write(name, "#!/bin/sh\n"+text+"\n")
	c.must(os.Chmod(c.path(name), 0o700))
}

func TestLandingKeepsTheUsersWorkOffTheBranchAndInPlace(t *testing.T) {
	c := newLanding(t, "land:", `  gates: ['test ! -e secret && echo settings >> "$HOME/gates"']`)
	c.sh("echo private > secret; echo staged > staged; git add staged; sed -i.log s/one/mine/ a.txt")
	own := c.does("sed -i.log s/last/end/ a.txt; git commit -qam 'Rename the end'; echo x > x # I added x.", gatedBy(`echo own >> "$HOME/gates"`))
	other := c.does("echo y > y # Added y")
	c.write("../gates", "")
	c.sh("echo later > later; git add later; git commit -qm later later")
	status := c.sh("git status --porcelain")

	items := c.lands(runtime.LandSpec{Gates: []string{`test -e later && echo flag >> "$HOME/gates"`}}, "landed landed", other.ID, own.ID)
	equal(t, "the commits", c.subjects("main"), "first, later, Added y, Rename the end, Added x")
	equal(t, "the gates", c.read("../gates"), "flag\nsettings\nown\nflag\nsettings\n")
	equal(t, "the commit", items[1].Commit, c.sh("git rev-parse main"))
	equal(t, "the user's changes", c.sh("git status --porcelain"), status)
	contains(t, c.read("a.txt"), "mine", "end")
	lacks(t, c.sh("git log --no-ext-diff -p --branches"), "mine")
	equal(t, "what is left", c.sh("git branch --format='%(refname:short)'; git worktree list | wc -l | tr -d ' '"), "main\n1")

	digest, err := c.Digest(c.ctx, runtime.DigestSpec{})
	c.must(err)
	equal(t, "the landed runs", len(digest.Landed), 2)
	equal(t, "landing again", c.lands(runtime.LandSpec{}, "landed", own.ID)[0].Commit, items[1].Commit)
	equal(t, "an apply", c.applies(runtime.ApplySpec{}, own.ID).Outcome, runtime.OutcomeAlready)
	_, err = c.Undo(c.ctx, []string{own.ID})
	c.refused(err, "git revert")

	c.sh("git reset -q --hard HEAD~2")
	c.lands(runtime.LandSpec{Message: "Once more"}, "landed", own.ID)
	equal(t, "the commits", c.subjects("main"), "first, later, Added y, Once more")
}

func TestASetbackGoesToTheAgentAndTheQueueGoesOn(t *testing.T) {
	c := newLanding(t)
	c.write("../mend.sh", "sed -i.log '/^[<=>]/d' a.txt; rm -f left; echo mended")
	first := c.does("echo first >> a.txt; touch right # Add first")
	conflicts := c.does("touch own; git add own; git commit -qm 'Add own'; echo second >> a.txt; git commit -qam 'Add second'")
	fails := c.does("touch left fails # Add fails")
	hopeless := c.does("touch bad # Add bad")
	spec := runtime.LandSpec{Gates: []string{"if test -e left -a -e right || test -e bad; then echo it broke; exit 1; fi"}}
	items := c.lands(spec, "landed landed landed failed", first.ID, conflicts.ID, fails.ID, hopeless.ID)

	subjects := strings.Split(c.subjects("main"), ", ")
	slices.Sort(subjects)
	equal(t, "the commits", strings.Join(subjects, ", "), "Add fails, Add first, Add own, Add second, first")
	contains(t, c.read("a.txt"), "first\nsecond\n")
	c.sent("these files conflict:\n\na.txt")
	c.sent("it broke\n[exit 1]")
	equal(t, "the rounds", items[3].Rounds, 2)
	contains(t, items[3].Reason, "sent back 2 times", "gate failed")
	equal(t, "the need", c.get(hopeless.ID).Needs(), artifacts.NeedLanding)
	output, err := c.MergeQueue().Output(hopeless.ID)
	c.must(err)
	contains(t, output, "it broke\n[exit 1]")
	_, err = c.MergeQueue().Cancel(hopeless.ID)
	c.must(err)
	equal(t, "to review", c.get(hopeless.ID).AwaitsReview(), true)
}

func TestHooksAreHonouredAndWhatTheyChangeIsTested(t *testing.T) {
	c := newLanding(t)
	c.script(".git/hooks/pre-commit", "test ! -e untidy || { echo tidy up; exit 1; }; echo stamped > stamp; git add stamp")
	c.script(".git/hooks/commit-msg", `grep -q '^fix: ' "$1" || { echo begin with fix; exit 1; }`)
	c.write("../mend.sh", "rm -f untidy; echo add work")
	run := c.does("touch work untidy # Add work")
	c.lands(runtime.LandSpec{Gates: []string{`cat stamp >> "$HOME/tested"; true`}}, "landed", run.ID)
	c.sent("tidy up")
	c.sent("begin with fix")
	equal(t, "the commits", c.subjects("main"), "first, fix: add work")
	equal(t, "the stamp, as tested and as checked out", c.read("../tested")+c.read("stamp"), "stamped\nstamped\n")

	next := c.does("touch more # fix: add more")
	contains(t, c.lands(runtime.LandSpec{Message: "Mine"}, "failed", next.ID)[0].Reason, "the message that you gave", "begin with fix")
	c.sh("git config commit.gpgSign true; git config gpg.program false")
	contains(t, c.lands(runtime.LandSpec{}, "failed", next.ID)[0].Reason, "the signer does not work")
	equal(t, "the commits", c.subjects("main"), "first, fix: add work")
}

func TestALandingWaitsForWhatIsInItsWay(t *testing.T) {
	c := newLanding(t)
	blocked, free := c.does("echo theirs > new; sed -i.log s/one/theirs/ a.txt # Blocked"), c.does("touch free # Free")
	c.sh("echo mine > new; sed -i.log s/one/mine/ a.txt; git add a.txt")
	c.queues(runtime.LandSpec{}, blocked.ID, free.ID)
	c.isBlockedBy(blocked.ID, "a.txt, new")
	c.leaveQueue("landed", free.ID)
	c.sh("rm new; git show HEAD:a.txt > a.txt")
	c.isBlockedBy(blocked.ID, "changes to a.txt are") // They are still staged.
	c.sh("git bisect start; git reset -q")
	c.isBlockedBy(blocked.ID, "bisect")
	c.sh("git bisect reset")
	c.leaveQueue("landed", blocked.ID)

	c.write("draft", "private\n")
	builds := c.does("echo more >> draft # Go on with the draft")
	c.queues(runtime.LandSpec{}, builds.ID)
	c.isBlockedBy(builds.ID, "builds on changes of yours to draft")
	c.sh("git add draft; git commit -qm Draft")
	c.leaveQueue("landed", builds.ID)
	equal(t, "the commits", c.subjects("main"), "first, Free, Blocked, Draft, Go on with the draft")
	equal(t, "the changes", c.sh("git status --porcelain"), "")
}

func TestTheQueueIsEditedWhileAGateRuns(t *testing.T) {
	c := newLanding(t)
	c.sh("git branch release")
	a, b, d := c.does("touch a # A"), c.does("touch b # B"), c.does("touch d # D")
	live := c.start(`$ until test -e "$HOME/finish"; do sleep 0.02; done; touch live # Live`, ownWorktree)
	queue := c.MergeQueue()
	gate := `echo $$ >> "$HOME/gates"; echo testing $(ls); until test -e "$HOME/go"; do sleep 0.02; done`
	c.queues(runtime.LandSpec{Onto: "release", Gates: []string{gate}}, live, a.ID, b.ID, d.ID)
	c.eventually("the output shows", func() bool {
		output, _ := queue.Output(a.ID)
		return strings.Contains(output, "testing a a.txt")
	})
	_, resumeErr := c.Resume(c.ctx, a.ID, runtime.ResumeSpec{Text: "More"})
	c.refused(resumeErr, "muster land --cancel "+a.ID)
	_, retargetErr := c.Retarget(c.ctx, a.ID, "Other")
	c.refused(retargetErr, "is being tested")
	_, moveErr := queue.Move(d.ID, b.ID)
	_, messageErr := queue.SetMessage(b.ID, "Edited\n\n# Why")
	_, cancelErr := queue.Cancel(a.ID)
	for _, err := range []error{moveErr, messageErr, cancelErr} {
		c.must(err)
	}
	equal(t, "the cancelled gate lives", alive(c.pids("../gates", 2)[0]), false)
	c.sh(`git branch -f release $(git commit-tree -m Moved -p release release^{tree}); touch "$HOME/go"`)
	c.leaveQueue("failed landed landed", a.ID, d.ID, b.ID)
	c.write("../finish", "")
	c.leaveQueue("landed", live)
	equal(t, "the commits", c.subjects("release"), "first, Moved, D, Edited, Live")
	equal(t, "the body", c.sh("git log -1 --format=%b release~"), "# Why")
	equal(t, "the checkout", c.subjects("main")+c.sh("git status --porcelain"), "first")
	equal(t, "the cancelled run is to review", c.get(a.ID).AwaitsReview(), true)
}

func TestDiscardedWorkLeavesTheQueue(t *testing.T) {
	c := newLanding(t)
	run := c.does("echo theirs > new")
	c.write("new", "mine\n")
	c.queues(runtime.LandSpec{}, run.ID)
	c.isBlockedBy(run.ID, "changes to new")
	_, err := c.Discard(c.ctx, run.ID)
	c.must(err)
	contains(t, c.leaveQueue("failed", run.ID)[0].Reason, "taken out of the queue")
	items, err := c.MergeQueue().List()
	c.must(err)
	equal(t, "the queue", len(items), 0)
}

func TestLandingAgainKeepsTheBranchAndTheGates(t *testing.T) {
	c := newLanding(t)
	c.write("../mend.sh", "echo no idea")
	c.sh("git branch release")
	run := c.does("touch work # Add work")
	c.lands(runtime.LandSpec{Onto: "release", Gates: []string{`touch "$HOME/tested"; test -e "$HOME/go"`}}, "failed", run.ID)
	c.sh(`rm "$HOME/tested"; touch "$HOME/go"`)
	c.lands(runtime.LandSpec{}, "landed", run.ID)
	c.sh(`test -e "$HOME/tested"`)
	equal(t, "the commits", c.subjects("main")+"; "+c.subjects("release"), "first; first, Add work")
}

func TestWhatCannotLandIsRefusedAndNothingIsQueued(t *testing.T) {
	c := newLanding(t)
	good, shared := c.does("touch a"), c.rests(c.start("$ true"), artifacts.Done)
	refuses := func(spec runtime.LandSpec, id, says string) {
		t.Helper()
		_, err := c.MergeQueue().Add(c.ctx, []string{good.ID, id}, spec)
		c.refused(err, says)
	}
	refuses(runtime.LandSpec{}, shared.ID, "has no worktree")
	refuses(runtime.LandSpec{Onto: "main~0"}, good.ID, "has no branch")
	refuses(runtime.LandSpec{Message: " \n"}, good.ID, "blank")
	refuses(runtime.LandSpec{Gates: []string{""}}, good.ID, "a gate is empty")
	c.configure("land:", "  gate: make test")
	refuses(runtime.LandSpec{}, good.ID, "A gate would be lost")
	items, err := c.MergeQueue().List()
	c.must(err)
	equal(t, "the queue", len(items), 0)
}
