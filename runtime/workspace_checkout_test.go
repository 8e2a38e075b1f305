package runtime_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

func needsProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not installed", name)
	}
}

func (c checkout) shIn(dir, command string) string {
	c.t.Helper()
	return c.sh("cd '" + strings.ReplaceAll(dir, "'", `'\''`) + "' && { " + command + "; }")
}

// keptFiles lists what is in the kept-* folders of a run.
func (c checkout) keptFiles(id string) string {
	c.t.Helper()
	return c.shIn(c.store().Dir(id), "find . -path './kept-*' ! -type d | cut -d/ -f3- | sort")
}

func TestAPushPublishesNothingThatTheUserHadNotCommitted(t *testing.T) {
	c := checkoutOf(newWorld(t, obedient))
	c.write("credentials.json", "hunter2\n")
	c.write("a.txt", "hunter2\n")
	c.sh("git init -q --bare ../remote")
	published := func() string { return c.sh("git push -qf --all ../remote; git -C ../remote log --all --patch") }
	const commits = "wc -c credentials.json a.txt > seen; git add -A; git reset -q a.txt; git commit -qm work"

	run := c.rests(c.start("sh "+commits, ownWorktree), artifacts.Done)
	fork, err := c.Fork(c.ctx, run.ID, runtime.ForkSpec{Text: "sh " + commits})
	c.must(err)
	c.rests(fork.ID, artifacts.Done)
	contains(t, published(), "16 total")
	lacks(t, published(), "hunter2")
	c.rests(c.scheduledFlow(runtime.WorkflowSpec{Script: `
		await runs.run("one", {agent: "worker", task: "sh touch one"});
		await runs.run("two", {agent: "worker", task: "sh git push -q ../../../../remote HEAD:refs/heads/pushed; touch two"})`}), artifacts.Done)
	_, err = c.Discard(c.ctx, run.ID)
	c.must(err)
	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	lacks(t, published(), "hunter2")
	equal(t, "what the workflow's agent pushed", c.sh("git -C ../remote diff --no-color --name-only main pushed"), "one")
	equal(t, "the files applied", c.applies(runtime.ApplySpec{}, run.ID).Files, 1)

	careless := c.rests(c.start("sh git commit -qam all; git clean -qfdx", ownWorktree), artifacts.Done)
	contains(t, c.notices(careless.ID), "has committed a.txt", "wiped your uncommitted changes to credentials.json")
	equal(t, "its work", careless.Work.Files, 0)
}

func TestAWorktreeHasTheIgnoredFilesThatSayHowToWork(t *testing.T) {
	c := newCheckout(t)
	c.write(".git/info/exclude", "AGENTS.md\n.claude/\n.mcp.json\nprivate/\n.pi\n")
	c.write("AGENTS.md", "Indent with tabs.\n")
	c.write("private/rules.md", "Name things well.\n")
	c.write("private/diary", "not for agents\n")
	c.write(".claude/settings.local.json", "{}\n")
	c.write(".claude/worktrees/other/.git", "gitdir: elsewhere\n")
	c.write(".mcp.json", "{}\n")
	c.write(".env", "KEY=1\n")
	c.write(".husky/_/.gitignore", "*\n")
	c.write(".husky/_/pre-commit", "#!/bin/sh\necho hooked > hook.log\n")
	c.sh(`chmod +x .husky/_/pre-commit; git config core.hooksPath .husky/_; ln -s ../private/rules.md 'sub dir/AGENTS.md'
		mkdir .pi; dd if=/dev/null of=.pi/huge bs=1048576 seek=65`)

	launched, err := c.tryStart("$ cd ..; touch work; git add -A; git commit -qm work; cat hook.log", ownWorktree, func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("sub dir") })
	c.must(err)
	run := c.rests(launched.Run.ID, artifacts.Done)
	contains(t, strings.Join(launched.Notes, "\n"), "lacks the ignored .env")
	contains(t, c.notices(run.ID), "lacks the ignored .pi")
	contains(t, c.lastRequest().System, "Indent with tabs.", "Name things well.")
	contains(t, c.lastRequest().Last().Text, "hooked")
	equal(t, "what was brought", c.shIn(run.Worktree.Path, "find .claude .mcp.json private .env -type f 2>/dev/null | sort"),
		".claude/settings.local.json\n.mcp.json\nprivate/rules.md")
	equal(t, "the files applied", c.applies(runtime.ApplySpec{Gates: []string{"test -e ../.mcp.json"}}, run.ID).Files, 1)
	equal(t, "what is kept", c.keptFiles(run.ID), "hook.log")

	c.sh("git config core.hooksPath .git/hooks")
	launched, err = c.tryStart("$ true", ownWorktree)
	c.must(err)
	contains(t, strings.Join(launched.Notes, "\n"), "hooks will not run")
}

func TestAWorktreeGoesThroughTheRepositorysFilters(t *testing.T) {
	for program, setUp := range map[string]string{
		"git-crypt": "git-crypt init; echo '*.dat filter=git-crypt diff=git-crypt' > .gitattributes",
		"git-lfs":   "git lfs install --local; git lfs track '*.dat'",
	} {
		t.Run(program, func(t *testing.T) {
			needsProgram(t, program)
			c := newCheckout(t)
			c.sh(setUp + "; echo one > a.dat; echo old > b.dat; git add -A; git commit -qm data; echo mine > b.dat")
			run := c.does("cat a.dat b.dat > seen; git reset -q --hard; echo two >> a.dat; git commit -qam two")
			lacks(t, c.sh("git cat-file blob "+run.Worktree.Branch+":a.dat"), "two")
			c.applies(runtime.ApplySpec{Gates: []string{"grep two a.dat"}}, run.ID)
			equal(t, "the files", c.sh("cat seen a.dat b.dat"), "one\nmine\none\ntwo\nmine")
			_, err := c.Undo(c.ctx, []string{run.ID})
			c.must(err)
			equal(t, "the files after the undo", c.read("a.dat")+c.read(filepath.Join(run.Worktree.Path, "a.dat")), "one\none\ntwo\n")
		})
	}
}

func TestAWorktreeThatCannotBeMadeLeavesNothing(t *testing.T) {
	c := newCheckout(t)
	c.write(".git/info/attributes", "a.txt filter=picky\n")
	c.sh("git config filter.picky.required true; git config filter.picky.clean cat; git config filter.picky.smudge false")
	run := c.rests(c.start("$ touch work", ownWorktree), artifacts.Failed)
	contains(t, run.Error.Message, "picky")
	equal(t, "what is left", c.sh("ls ../muster/worktrees/*; git worktree list | wc -l | tr -d ' '; git branch --list 'muster-*'"), "1")

	c.sh("git config filter.picky.smudge cat")
	c.resume(run.ID, runtime.ResumeSpec{})
	equal(t, "the work", c.rests(run.ID, artifacts.Done).Work.Files, 1)
}

func TestAQueuedWorktreeOutlivesGitGC(t *testing.T) {
	c := newCheckout(t, "  concurrency: 1")
	first, _ := c.begins("true")
	c.write("draft", "at the launch\n")
	queued := c.start("$ cp draft seen", ownWorktree)
	c.sh("rm draft; git gc -q --prune=now")
	_, err := c.Stop(c.ctx, first)
	c.must(err)
	c.applies(runtime.ApplySpec{}, c.rests(queued, artifacts.Done).ID)
	equal(t, "what the agent saw", c.read("seen"), "at the launch\n")
}

func TestARunWhoseSnapshotWasCollectedCanGoOnOrGo(t *testing.T) {
	c := newCheckout(t, "  concurrency: 1")
	first, _ := c.begins("true")
	c.write("draft", "at the launch\n")
	ids := []string{c.start("$ cp draft seen", ownWorktree), c.start("$ true", ownWorktree), c.start("$ true", ownWorktree)}
	for _, id := range ids {
		_, err := c.Park(c.ctx, id)
		c.must(err)
		c.sh(fmt.Sprintf("git update-ref -d refs/muster/%s; rm .git/muster/%[1]s.run", id)) // An earlier release made neither.
	}
	c.sh("echo later > draft; git gc -q --prune=now")
	for _, id := range []string{first, ids[1], ids[2]} {
		_, err := c.Stop(c.ctx, id)
		c.must(err)
	}
	c.resume(ids[0], runtime.ResumeSpec{})
	c.applies(runtime.ApplySpec{}, c.rests(ids[0], artifacts.Done).ID)
	equal(t, "what the agent saw", c.read("seen"), "later\n")
	_, err := c.Discard(c.ctx, ids[1])
	c.must(err)
	equal(t, "the runs pruned", len(c.prunesAll().Deleted), 4)
}

func TestWorkTooLargeForAPatchCanBeDiscarded(t *testing.T) {
	poll.TakesLong(t)
	c := newCheckout(t)
	run := c.does("echo work > work; yes 'a line of a very long trace' | head -c 68000000 > core.dump")
	discarded, err := c.Discard(c.ctx, run.ID)
	c.must(err)
	contains(t, discarded.Summary, "too large for a patch")
	_, err = os.Stat(run.Worktree.Path)
	equal(t, "the worktree is gone", os.IsNotExist(err), true)
	_, err = c.Undo(c.ctx, []string{run.ID})
	c.must(err)
	equal(t, "what came back", c.shIn(run.Worktree.Path, "cat work; wc -c < core.dump | tr -d ' '"), "work\n68000000")
}

func TestWhatTheSetUpMadeIsNotKept(t *testing.T) {
	c := newCheckout(t, "worktree:", "  copy: [node_modules]", "  setup: mkdir -p cache/deep && echo built > cache/deep/built && echo set up > setup.log")
	c.write(".git/info/exclude", "node_modules/\ncache/\n")
	c.write("node_modules/a/index.js", "a\n")
	c.write("node_modules/b/index.js", "b\n")
	untouched := c.does("touch one")
	patched := c.does("touch two; echo patched >> node_modules/b/index.js; echo mine > run.log")
	c.write("node_modules/a/index.js", "upgraded\n")
	c.applies(runtime.ApplySpec{}, untouched.ID, patched.ID)
	equal(t, "the folder of kept files", c.get(untouched.ID).Work.Kept, "")
	equal(t, "what is kept", c.keptFiles(patched.ID), "node_modules/b/index.js\nrun.log")

	_, err := c.Undo(c.ctx, []string{patched.ID})
	c.must(err)
	c.goesOn(patched.ID, "test -e node_modules/a/index.js && touch three")
	equal(t, "the files applied", c.applies(runtime.ApplySpec{}, patched.ID).Files, 2)
	equal(t, "what is kept after a second set-up", c.keptFiles(patched.ID), "node_modules/b/index.js\nrun.log")
}

func TestACommitInARepositoryThatTheSetUpMadeIsKeptWhole(t *testing.T) {
	c := newCheckout(t, "worktree:", "  setup: for name in one two; do git init -q deps/$name && git -C deps/$name commit -q --allow-empty -m Theirs; done")
	c.write(".git/info/exclude", "deps/\n")
	id := c.does("touch work; git -C deps/one commit -q --allow-empty -m Mine").ID
	c.applies(runtime.ApplySpec{}, id)
	equal(t, "what is kept", c.shIn(c.get(id).Work.Kept, "git -C deps/one log --no-color --format=%s; find . -path './deps/two/*' -type f"), "Mine\nTheirs")
}
