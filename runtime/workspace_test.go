package runtime_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// checkout is a world whose folder is a git repository, and whose agents run their messages as commands.
type checkout struct{ *world }

// runsOrders is an agent that runs each message that begins with "$ ", and then finishes. Sent back by a
// gate or a conflict, it runs mend.sh.
func runsOrders(request scripted.Request) scripted.Reply {
	var orders []string
	for _, text := range request.UserTexts() {
		if command, ok := strings.CutPrefix(text, "$ "); ok {
			orders = append(orders, command)
		} else if strings.Contains(text, "did not pass") || strings.Contains(text, "these files conflict") {
			orders = append(orders, "sh mend.sh")
		}
	}
	if done := len(request.Results()); done < len(orders) {
		return bash(orders[done])
	}
	return says("Finished.")
}

func newCheckout(t *testing.T, settings ...string) checkout {
	t.Helper()
	return checkoutOf(newWorld(t, runsOrders, settings...))
}

func checkoutOf(w *world) checkout {
	c := checkout{w}
	c.write("../.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n[diff]\nexternal = false\n[color]\nui = always\n")
	c.write("a.txt", "one\n"+strings.Repeat("line\n", 10)+"last\n")
	c.write("sub dir/b.txt", "two\n")
	c.write(".gitignore", "*.log\n.env\n")
	c.sh("git init -q -b main && git add -A && git commit -qm first")
	return c
}

func (c checkout) sh(command string) string {
	c.t.Helper()
	shell := exec.Command("sh", "-c", command)
	shell.Dir, shell.Env = c.dir, c.env
	out, err := shell.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func ownWorktree(spec *runtime.LaunchSpec) { spec.Worktree = new(true) }

func gatedBy(gates ...string) func(*runtime.LaunchSpec) {
	return func(spec *runtime.LaunchSpec) { spec.Gates = gates }
}

// does has an agent run a command in a worktree, and returns the run once it is done.
func (c checkout) does(command string, change ...func(*runtime.LaunchSpec)) artifacts.Run {
	c.t.Helper()
	return c.rests(c.start("$ "+command, append(change, ownWorktree)...), artifacts.Done)
}

// begins is does for a run that then stays at work. It returns the run's id and its folder.
func (c checkout) begins(command string, change ...func(*runtime.LaunchSpec)) (id, folder string) {
	c.t.Helper()
	id = c.start("$ "+command+"; touch begun.log; sleep 600", change...)
	folder, err := c.Path(c.ctx, id)
	c.must(err)
	c.appears(filepath.Join(folder, "begun.log"))
	return id, folder
}

func (c checkout) applies(spec runtime.ApplySpec, ids ...string) runtime.Applied {
	c.t.Helper()
	results, err := c.Apply(c.ctx, ids, spec)
	c.must(err)
	return results[len(results)-1]
}

func (c checkout) goesOn(id, command string) artifacts.Run {
	c.t.Helper()
	_, err := c.Resume(c.ctx, id, runtime.ResumeSpec{Text: "$ " + command})
	c.must(err)
	return c.rests(id, artifacts.Done)
}

func (c checkout) prunesAll() runtime.Pruned {
	c.t.Helper()
	pruned, err := c.Prune(c.ctx, runtime.PruneSpec{})
	c.must(err)
	return pruned
}

func TestAWorktreeGoesThroughItsWholeLife(t *testing.T) {
	c := newCheckout(t)
	c.write("sub dir/b.txt", "uncommitted\n")
	run := c.does("pwd -P > where.log; cat b.txt > 'новый файл'", gatedBy("test -e b.txt"), func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("sub dir") })
	folder, err := c.Path(c.ctx, run.ID)
	c.must(err)
	equal(t, "the folder", folder, filepath.Join(run.Worktree.Path, "sub dir"))
	equal(t, "pwd", c.read(filepath.Join(folder, "where.log")), folder+"\n")
	equal(t, "the work", fmt.Sprint(run.Work.Files, run.Work.Added, run.Work.Gate.Passed, run.HasUnappliedWork()), "1 1 true true")
	equal(t, "the checkout's file", c.read("sub dir/новый файл"), "")

	fork, err := c.Fork(c.ctx, run.ID, runtime.ForkSpec{Text: "$ echo fork > fork.txt"})
	c.must(err)
	fork = c.rests(fork.ID, artifacts.Done)
	equal(t, "the fork's files", fork.Work.Files, 2)
	equal(t, "the source's copy", c.read(filepath.Join(folder, "fork.txt")), "")
	c.sent("You now work in " + fork.Worktree.Path)

	applied := c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "the new file", c.read("sub dir/новый файл"), "uncommitted\n")
	kept, _ := filepath.Glob(filepath.Join(c.store().Dir(run.ID), "kept-*", "sub dir", "where.log"))
	equal(t, "the ignored files that are kept", len(kept), 1)
	contains(t, c.read(applied.Patch), "+uncommitted")
	_, err = c.Path(c.ctx, run.ID)
	c.refused(err, "was applied")
	equal(t, "a second apply", c.applies(runtime.ApplySpec{}, run.ID).Outcome, runtime.OutcomeAlready)
	c.applies(runtime.ApplySpec{}, fork.ID)

	again := c.goesOn(run.ID, "cat fork.txt >> 'новый файл'")
	equal(t, "the fresh worktree", again.Worktree.Path, run.Worktree.Path)
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "the file", c.read("sub dir/новый файл"), "uncommitted\nfork\n")

	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	equal(t, "the file after the undo", c.read("sub dir/новый файл"), "uncommitted\n")
	equal(t, "the worktree's file", c.read(filepath.Join(folder, "новый файл")), "uncommitted\nfork\n")
	discarded, err := c.Discard(c.ctx, run.ID)
	c.must(err)
	contains(t, c.read(discarded.Patch), "+fork")
	equal(t, "unapplied work", c.get(run.ID).HasUnappliedWork(), false)

	equal(t, "the runs pruned", len(c.prunesAll().Deleted), 2)
	equal(t, "what git has left", c.sh("git for-each-ref --format='%(refname)'; git worktree list | wc -l | tr -d ' '"), "refs/heads/main\n1")
}

func TestABadWorktreeIsRefusedBeforeAnythingIsMade(t *testing.T) {
	c := newCheckout(t)
	c.sh("mkdir ../bare ../empty; git -C ../empty init -q; ln -s project ../link")
	for says, change := range map[string]func(*runtime.LaunchSpec){
		"looks like a flag":         func(spec *runtime.LaunchSpec) { spec.Base = "--orphan" },
		`"nowhere" is no commit`:    func(spec *runtime.LaunchSpec) { spec.Base = "nowhere" },
		`"HEAD:a.txt" is no commit`: func(spec *runtime.LaunchSpec) { spec.Base = "HEAD:a.txt" },
		"not in a git repository":   func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../bare") },
		"has no commit":             func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../empty") },
		"a gate is empty":           gatedBy(" "),
		"--base or --no-worktree":   func(spec *runtime.LaunchSpec) { spec.Base, spec.Worktree = "HEAD", new(false) },
	} {
		_, err := c.tryStart("task", ownWorktree, change)
		c.refused(err, says)
	}
	c.configure("worktree:", fmt.Sprintf("  root: %q", c.path("../link/trees")))
	_, err := c.tryStart("task", ownWorktree)
	c.refused(err, "inside the repository")
	ids, _ := c.store().Runs()
	equal(t, "the runs", len(ids), 0)
	equal(t, "the checkout", c.sh("git status --porcelain"), "")
}

func TestAWorktreeStartsFromABaseOrALinkedWorktree(t *testing.T) {
	c := newCheckout(t)
	c.sh("git worktree add -q ../linked; echo newer > a.txt; git commit -qam second")
	run := c.does("head -1 a.txt > seen", func(spec *runtime.LaunchSpec) { spec.Base = "HEAD~1" })
	c.applies(runtime.ApplySpec{Branch: "result"}, run.ID, c.does("touch more").ID)
	equal(t, "the branch", c.sh("git show result:seen result:more; git rev-list --count result"), "one\n3")

	run = c.does("echo new > new", func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../linked") })
	c.applies(runtime.ApplySpec{Commit: true}, run.ID)
	equal(t, "the linked worktree", c.sh("cd ../linked; git status --porcelain; git show HEAD:new"), "new")
	equal(t, "the main checkout", c.read("new"), "")
}

func TestWritersLaunchedAtOnceNeverShareTheCheckout(t *testing.T) {
	c := checkoutOf(newWorld(t, steps(holds("working")), "  concurrency: 20"))
	ids, faults := make([]string, 20), make([]error, 20)
	var all sync.WaitGroup
	for i := range ids {
		all.Go(func() {
			launched, err := c.tryStart(fmt.Sprintf("task %d.", i))
			ids[i], faults[i] = launched.Run.ID, err
		})
	}
	all.Wait()
	c.must(errors.Join(faults...))
	sharers := 0
	for i, id := range ids {
		c.sent(fmt.Sprintf("task %d.", i))
		if c.get(id).Worktree == nil {
			sharers++
		} else {
			contains(t, c.notices(id), "gets a worktree")
		}
	}
	equal(t, "the writers in the checkout", sharers, 1)
	for _, change := range []func(*runtime.LaunchSpec){
		func(spec *runtime.LaunchSpec) { spec.Agent = "scout" },
		func(spec *runtime.LaunchSpec) { spec.Worktree = new(false) },
	} {
		folder, err := c.Path(c.ctx, c.start("task", change))
		c.must(err)
		equal(t, "the folder", folder, c.dir)
	}
}

func TestSetupAndCopiedFilesAreNotTheAgentsWork(t *testing.T) {
	c := newCheckout(t, "worktree:", "  copy: [.env, missing]", "  setup: cat .env > generated")
	c.write(".env", "secret\n")
	run := c.does("cp generated result")
	contains(t, c.notices(run.ID), "nothing matches missing")
	c.applies(runtime.ApplySpec{Gates: []string{"test -e generated"}}, run.ID)
	equal(t, "the checkout", c.sh("git status --porcelain; cat result"), "?? result\nsecret")

	c.configure("worktree:", "  setup: echo broken; exit 3")
	failed := c.rests(c.start("task", ownWorktree), artifacts.Failed)
	equal(t, "the code", failed.Error.Code, artifacts.CodeWorktree)
	contains(t, failed.Error.Message, "exit 3", "broken")
}

func TestAFailedGateSendsTheAgentBack(t *testing.T) {
	c := newCheckout(t, "  gate_timeout: 30s")
	c.write("mend.sh", "touch mended")
	run := c.does("touch work", gatedBy("true", `test -e mended || { echo "key=[$LOCAL_KEY]"; seq 100000; exit 4; }`))
	sent := c.sent("did not pass").Last().Text
	contains(t, sent, "key=[]\n1\n", "bytes left out", "100000\n[exit 4]")
	equal(t, "a bounded output", len(sent) < 20_000, true)
	equal(t, "the gate", run.Work.Gate.Passed, true)

	c.configure("  gate_timeout: 50ms")
	run = c.rests(c.start("$ touch work", ownWorktree, gatedBy("sleep 600")), artifacts.Failed)
	equal(t, "the failure", fmt.Sprint(run.Error.Code, run.Work.Gate.Failures, run.HasUnappliedWork()), "gate3 true")
	output, err := c.GateOutput(run.ID)
	c.must(err)
	contains(t, output, "$ sleep 600", "limits.gate_timeout")
}

func TestWorktreeDefaultSaysWhereAWriterWorks(t *testing.T) {
	c := newCheckout(t)
	picker := func(spec *runtime.LaunchSpec) { spec.PreferWorktree = true }
	inWorktree := func(changes ...func(*runtime.LaunchSpec)) bool {
		return c.rests(c.start("$ true", changes...), artifacts.Done).Worktree != nil
	}
	equal(t, "unset", inWorktree(), false)
	equal(t, "unset, from the picker", inWorktree(picker), true)
	equal(t, "a reader", inWorktree(picker, func(spec *runtime.LaunchSpec) { spec.Agent = "scout" }), false)
	equal(t, "outside a repository", inWorktree(picker, func(spec *runtime.LaunchSpec) { spec.Cwd = t.TempDir() }), false)
	c.configure("worktree: {default: always}")
	equal(t, "always", inWorktree(), true)
	equal(t, "always, but declined", inWorktree(func(spec *runtime.LaunchSpec) { spec.Worktree = new(false) }), false)
	c.configure("worktree: {default: shared}")
	equal(t, "shared, from the picker", inWorktree(picker), false)
}

func TestAWriterThatChangedNothingIsFlagged(t *testing.T) {
	c := newCheckout(t)
	equal(t, "in a worktree", c.does("true").Work.Unchanged, true)
	equal(t, "in the checkout", c.rests(c.start("$ true"), artifacts.Done).Work.Unchanged, true)
	equal(t, "after a command's change", c.rests(c.start("$ rm 'sub dir/b.txt'"), artifacts.Done).Work.Unchanged, false)
	c.configure("worktree: {no_changes: fail}")
	equal(t, "the code", c.rests(c.start("talk"), artifacts.Failed).Error.Code, artifacts.CodeNoChanges)
	c.configure("worktree: {no_changes: off}")
	equal(t, "when off", c.does("true").Work.Unchanged, false)
}

func TestAConflictWritesNothingAndTheAgentResolvesIt(t *testing.T) {
	c := newCheckout(t)
	c.write("mend.sh", "if [ -e tried.log ]; then grep -v '^[<=>]' a.txt > a.log; mv a.log a.txt; fi; touch tried.log")
	const edit = "{ echo %s; tail -n +2 a.txt; } > a.log; mv a.log a.txt; touch %[1]s"
	first, second := c.does(fmt.Sprintf(edit, "first")), c.does(fmt.Sprintf(edit, "second"))
	results, err := c.Apply(c.ctx, []string{first.ID, second.ID}, runtime.ApplySpec{Resolve: true})
	conflict, ok := errors.AsType[*runtime.ConflictError](err)
	if !ok || len(results) != 1 || !conflict.Resolving || !slices.Equal(conflict.Files, []string{"a.txt"}) {
		t.Fatalf("got %v and %v, want the first applied and a conflict in a.txt", results, err)
	}
	equal(t, "the checkout", c.sh("head -1 a.txt; git status --porcelain"), "first\n M a.txt\n?? first\n?? mend.sh")

	c.rests(second.ID, artifacts.Done)
	_, err = c.Apply(c.ctx, []string{second.ID}, runtime.ApplySpec{})
	c.refused(err, "conflict markers in a.txt")
	c.goesOn(second.ID, "sh mend.sh")
	_, err = c.Apply(c.ctx, []string{second.ID}, runtime.ApplySpec{Gates: []string{"ls first second; false"}})
	c.refused(err, "nothing was written", "first\nsecond")
	equal(t, "the file before the gate passes", c.sh("head -2 a.txt"), "first\nline")
	c.applies(runtime.ApplySpec{Gates: []string{"grep second a.txt"}}, second.ID)
	equal(t, "the file", c.sh("head -3 a.txt"), "first\nsecond\nline")
	leftovers, err := c.Leftovers(c.dir)
	c.must(err)
	equal(t, "the leftovers", len(leftovers), 0)
}

func TestChangesInASubmoduleAreNeverDropped(t *testing.T) {
	c := newCheckout(t)
	c.sh(`git init -q ../lib && echo lib > ../lib/lib.txt && git -C ../lib add -A && git -C ../lib commit -qm lib &&
		git -c protocol.file.allow=always submodule -q add ../lib && git commit -qm lib`)
	c.applies(runtime.ApplySpec{}, c.does("cp lib/lib.txt copy").ID)
	equal(t, "what the agent read", c.read("copy"), "lib\n")

	run := c.does("echo edited > lib/lib.txt; git init -q fresh; echo new > fresh/new")
	equal(t, "unapplied work", run.HasUnappliedWork(), true)
	_, err := c.Apply(c.ctx, []string{run.ID}, runtime.ApplySpec{})
	c.refused(err, "submodule", "fresh, lib")
	equal(t, "the runs kept", len(c.prunesAll().Kept), 1)
	_, err = c.Discard(c.ctx, run.ID)
	c.must(err)
	equal(t, "what is kept", c.sh("cd ../muster/runs/"+run.ID+"/kept-*; cat lib/lib.txt fresh/new"), "edited\nnew")
}

func TestWorkOutlivesAStopACrashAPruneAndABrokenGit(t *testing.T) {
	c := newCheckout(t)
	stopped, folder := c.begins(`echo edited > a.txt; printf '\0\377\r\n' > blob`, ownWorktree)
	lost, _ := c.begins("echo lost > lost", ownWorktree)
	parked, _ := c.begins("true", ownWorktree)
	_, err := c.Apply(c.ctx, []string{stopped}, runtime.ApplySpec{})
	c.refused(err, "still at work")
	_, err = c.Stop(c.ctx, stopped)
	c.must(err)
	_, err = c.Park(c.ctx, parked)
	c.must(err)
	c.killRunner(lost)
	equal(t, "the lost run's work", c.get(lost).HasUnappliedWork(), true)
	pruned := c.prunesAll()
	equal(t, "deleted and kept", fmt.Sprint(len(pruned.Deleted), len(pruned.Kept)), "0 2")

	git, err := exec.LookPath("git")
	c.must(err)
	c.write("../bin/git", "#!/bin/sh\nfor word; do case $word in status|diff) echo 'fatal: out of order' >&2; exit 128;; esac; done\nexec '"+git+"' \"$@\"\n")
	c.must(os.Chmod(c.path("../bin/git"), 0o700))
	broken, err := runtime.Open(c.env.With("PATH", c.path("../bin")))
	c.must(err)
	_, err = broken.Apply(c.ctx, []string{stopped}, runtime.ApplySpec{})
	c.refused(err, "out of order")
	_, err = broken.Discard(c.ctx, stopped)
	c.refused(err, "out of order")
	_, err = broken.Prune(c.ctx, runtime.PruneSpec{})
	c.refused(err, "out of order")
	equal(t, "the worktree's file", c.read(filepath.Join(folder, "a.txt")), "edited\n")

	c.must(os.RemoveAll(folder))
	contains(t, strings.Join(c.applies(runtime.ApplySpec{}, lost, stopped).Notes, ""), "had been deleted")
	equal(t, "the files", c.read("a.txt")+c.read("blob")+c.read("lost"), "edited\n\x00\xff\r\nlost\n")
}

func TestStagesGoOnInOneWorktree(t *testing.T) {
	c := newCheckout(t)
	first := c.does("true")
	goesOnIn := func(host, command string) string {
		spec := runtime.LaunchSpec{Agent: "worker", Task: "$ " + command, Cwd: c.dir}
		ownWorktree(&spec)
		launched, err := c.LaunchIn(c.ctx, host, spec)
		c.must(err)
		return launched.Run.ID
	}
	second := c.rests(goesOnIn(first.ID, "echo second > file"), artifacts.Done)
	equal(t, "the worktree", second.Worktree.Path, first.Worktree.Path)
	equal(t, "who holds the work", fmt.Sprint(c.get(first.ID).HasUnappliedWork(), second.HasUnappliedWork()), "true false")
	third := goesOnIn(second.ID, "echo third >> file; touch begun.log; sleep 600")
	folder, err := c.Path(c.ctx, third)
	c.must(err)
	c.appears(filepath.Join(folder, "begun.log"))
	_, err = c.Apply(c.ctx, []string{first.ID}, runtime.ApplySpec{})
	c.refused(err, third+" is still at work")
	_, err = c.Stop(c.ctx, third)
	c.must(err)
	equal(t, "the run applied", c.applies(runtime.ApplySpec{}, third).Run, first.ID)
	equal(t, "the file", c.read("file"), "second\nthird\n")
}

func TestPruneKeepsWhatItShould(t *testing.T) {
	c := newCheckout(t)
	old, edited, newest := c.does("true"), c.does("true"), c.rests(c.start("talk"), artifacts.Done)
	c.write(filepath.Join(edited.Worktree.Path, "by hand"), "after the run")
	c.write(filepath.Join(c.home, "runs", "future", "events.jsonl"), `{"format":999}`+"\n")
	c.write(filepath.Join(c.home, "runs", ".new-1", "events.jsonl"), "")
	c.sh("touch -t 200001010000 ../muster/runs/.new-1 ../muster/runs/future")
	spend := c.sh("cat ../muster/spend/*")
	for spec, want := range map[runtime.PruneSpec]string{
		{Keep: 20}:                            "[]",
		{OlderThan: runtime.DefaultOlderThan}: "[]",
		{Keep: 1, DryRun: true}:               "[" + old.ID + "]",
	} {
		pruned, err := c.Prune(c.ctx, spec)
		c.must(err)
		equal(t, fmt.Sprint(spec), fmt.Sprint(pruned.Deleted), want)
	}
	updates, err := c.Watch(c.ctx)
	c.must(err)
	<-updates
	equal(t, "deleted", fmt.Sprint(c.prunesAll().Deleted), fmt.Sprint([]string{old.ID, newest.ID}))
	if !func() bool {
		for update := range updates {
			if slices.Contains(update.Gone, old.ID) {
				return true
			}
		}
		return false
	}() {
		t.Fatal("the watcher never saw the run go")
	}
	equal(t, "the directories", c.sh("ls -A ../muster/runs | grep -v "+edited.ID), "future")
	equal(t, "the index", strings.Count(c.read("../muster/index.jsonl"), "\n"), 1)
	equal(t, "the spend", c.sh("cat ../muster/spend/*"), spend)

	c.must(os.RemoveAll(c.store().Dir(edited.ID)))
	leftovers, err := c.Leftovers(c.dir)
	c.must(err)
	equal(t, "the leftovers", strings.Join(leftovers, ","), edited.Worktree.Path)
}

func TestPruneTakesATreeAsAWhole(t *testing.T) {
	c := newCheckout(t)
	record := func(id string, state artifacts.State, ancestors ...string) {
		owner, err := c.store().Create(artifacts.Launch{ID: id, Cwd: c.dir, Driver: artifacts.DriverWorkflow, Ancestors: ancestors}, nil)
		c.must(err)
		defer owner.Release()
		c.must(owner.Append(artifacts.Event{State: &artifacts.StateChange{To: state}}))
	}
	record("over", artifacts.Done)
	record("child", artifacts.Failed, "over")
	record("failed", artifacts.Failed)
	record("parked", artifacts.Parked, "failed")
	record("done", artifacts.Done, "failed")
	equal(t, "deleted", fmt.Sprint(c.prunesAll().Deleted), "[over child]")
}
