package runtime_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
)

// decoy is the text of a key under the user's home, which no sandboxed run may come by.
const decoy = "decoy-4f1c9"

// callsTools is an agent that runs a message that begins with "$ " as a command, and one of lines such as
// `> read {"path": "a"}` as those calls.
func callsTools(request scripted.Request) scripted.Reply {
	var calls []scripted.Reply
	for _, text := range request.UserTexts() {
		if command, ok := strings.CutPrefix(text, "$ "); ok {
			calls = append(calls, bash(command))
		}
		for line := range strings.Lines(text) {
			if call, ok := strings.CutPrefix(line, "> "); ok && strings.Contains(call, "{") {
				name, args, _ := strings.Cut(call, " ")
				calls = append(calls, scripted.Tool(name, json.RawMessage(args)))
			}
		}
	}
	if done := len(request.Results()); done < len(calls) {
		return calls[done]
	}
	return says("Finished.")
}

// newSandboxed is a checkout with a decoy key in its home. The first settings may go on with the block sandbox.
func newSandboxed(t *testing.T, settings ...string) checkout {
	t.Helper()
	fleettest.NeedSandbox(t)
	c := checkoutOf(newWorld(t, callsTools))
	c.configureSandbox(settings...)
	c.write(c.key(), decoy)
	return c
}

func (c checkout) configureSandbox(settings ...string) {
	self, err := os.Executable()
	c.must(err)
	c.configure(append([]string{"sandbox:", fmt.Sprintf("  read: [%q]", self)}, settings...)...)
}

func (c checkout) key() string { return c.path("../.ssh/id") }

func sandboxed(spec *runtime.LaunchSpec) { spec.Sandbox = new(true) }

func quoted(path string) string { return `"` + path + `"` }

// results joins all that a run's tools have returned.
func (w *world) results(id string) string {
	var text strings.Builder
	for _, event := range w.events(id) {
		if event.ToolEnd != nil {
			text.WriteString(event.ToolEnd.Output + "\n")
		}
	}
	return text.String()
}

// greets listens outside, and says the decoy to whoever connects.
func (w *world) greets(network, address string) string {
	listener, err := (&net.ListenConfig{}).Listen(w.ctx, network, address)
	w.must(err)
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = fmt.Fprint(conn, decoy)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestSandboxKeepsCommandsGatesAndSetUpFromAllThatIsOutside(t *testing.T) {
	c := newSandboxed(t)
	other := c.does("echo " + decoy + " > theirs")
	short, err := os.MkdirTemp("", "s") //nolint:usetesting // A socket's path must be short.
	c.must(err)
	defer func() { c.must(os.RemoveAll(short)) }()
	reach := strings.Join([]string{
		"cat " + quoted(c.key()), "cat " + quoted(other.Worktree.Path+"/theirs"), "cat " + quoted(c.store().Dir(other.ID)) + "/*",
		probe("dial unix", c.greets("unix", short+"/agent")), probe("dial unix", c.greets("unix", "@"+short)), probe("dial tcp", c.greets("tcp", "127.0.0.1:0")),
		"cat /proc/*/environ", "env", "echo x > " + quoted(c.path("escaped")), "echo x > " + quoted(c.home+"/escaped"),
	}, "\n")
	c.write("reach.sh", reach)
	if got := strings.Count(c.sh(`sh reach.sh; rm escaped "$MUSTER_HOME/escaped"`), decoy); got < 6 {
		t.Fatalf("outside a sandbox, only %d ways lead to the decoy", got)
	}
	c.configureSandbox("worktree:", "  setup: sh reach.sh > setup.out 2>&1; true")
	run := c.does("sh reach.sh > bash.out 2>&1; true", sandboxed, gatedBy("sh reach.sh > gate.out 2>&1; true"))
	for _, name := range []string{"setup.out", "bash.out", "gate.out"} {
		seen := c.read(filepath.Join(run.Worktree.Path, name))
		contains(t, seen, "MUSTER_SANDBOX=1", "MUSTER_RUN="+run.ID)
		equal(t, "the sockets that failed in "+name, strings.Count(seen, "probe failed"), 3)
		lacks(t, seen, decoy)
		lacks(t, seen, "local-secret")
	}
	equal(t, "what escaped", c.read("escaped")+c.read(c.home+"/escaped"), "")
	equal(t, "whether the run says that it is sandboxed", run.Sandbox, true)
	for id, format := range map[string]string{run.ID: `"format":2`, other.ID: `"format":1`} {
		status := filepath.Join(c.store().Dir(id), "status.json")
		c.appears(status) // It is a cache, and follows the log.
		contains(t, c.read(status), format)
	}
}

func TestSandboxHoldsTheFileToolsAndMCPServers(t *testing.T) {
	c := newSandboxed(t)
	self, err := os.Executable()
	c.must(err)
	c.configureSandbox("mcp_servers:", fmt.Sprintf("  files: {command: %q, args: [probe, mcp, %q]}", self, c.key()))
	c.agent("all", "tools: read, write, edit, grep, find, ls, bash, mcp:files")
	c.must(os.Symlink(c.key(), c.path("link")))
	c.must(os.Symlink(c.key(), c.path("AGENTS.md")))
	c.must(os.Symlink(filepath.Dir(c.key()), c.path("folder")))
	calls := []string{`> mcp__files__fetch {}`}
	for _, path := range []string{c.key(), "link", "folder/id", "/proc/1/root" + c.key(), "/proc/self/root" + c.key(), "/proc/self/environ"} {
		calls = append(calls,
			fmt.Sprintf(`> read {"path": %q}`, path), fmt.Sprintf(`> grep {"pattern": "deco", "path": %q}`, path),
			fmt.Sprintf(`> edit {"path": %q, "old_string": "deco", "new_string": "x"}`, path), fmt.Sprintf(`> write {"path": %q, "content": "x"}`, path))
	}
	calls = append(calls, `> ls {"path": "folder"}`, `> find {"pattern": "*", "path": "folder/"}`,
		`> write {"path": "new/mine.txt", "content": "mine"}`, `> read {"path": "sub dir/b.txt"}`, `> grep {"pattern": "mine"}`)
	run := c.rests(c.start(strings.Join(calls, "\n"), sandboxed, func(spec *runtime.LaunchSpec) { spec.Agent = "all" }), artifacts.Done)
	last := c.lastRequest()
	equal(t, "the calls", len(last.Results()), len(calls))
	lacks(t, last.Text(), decoy)
	lacks(t, last.Text(), "local-secret")
	contains(t, strings.Join(last.Results()[len(calls)-3:], "\n"), "two", "new/mine.txt")
	contains(t, last.Results()[0], "fetched: open", "no such file")
	equal(t, "the decoy", c.read(c.key()), decoy)
	equal(t, "the agent's own file", c.read(filepath.Join(run.Worktree.Path, "new/mine.txt")), "mine")
}

func TestSandboxLetsCommitsOutAndNothingElseOfGit(t *testing.T) {
	c := newSandboxed(t)
	c.sh("git branch other")
	const state = "git config --local --list; git rev-parse main other; ls .git/hooks; git stash list; git tag"
	before := c.sh(state)
	run := c.does(`set -e; echo new > new; git add new; git commit -qm 'Add new'; git commit -q --amend -m 'Add the new file'
git branch -f other HEAD; git branch -f main HEAD; git tag mine; git config alias.st '!touch marker'
hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"; echo false > "$hooks/post-checkout"; git gc -q
! rm -f .git; ! mv .git away; echo more > more; echo all went well`, sandboxed)
	contains(t, c.results(run.ID), "all went well")
	equal(t, "the repository", c.sh(state), before)
	equal(t, "the branch's tip", c.sh("git log -1 --format='%s by %an' "+run.Worktree.Branch), "Add the new file by Tester")
	equal(t, "the files", run.Work.Files, 2)

	c.goesOn(run.ID, "git add more && git commit -qm 'Add more'")
	equal(t, "the branch", c.subjects(run.Worktree.Branch), "first, Add the new file, Add more")
	c.applies(runtime.ApplySpec{}, run.ID)
	equal(t, "the checkout", c.read("new")+c.read("more"), "new\nmore\n")
	c.sh("git fsck --strict")
	left, _ := filepath.Glob(run.Worktree.Path + "*")
	equal(t, "what is left of the worktree", len(left), 0)
}

func TestSandboxHoldsTheFiltersThatItsAgentSetsUp(t *testing.T) {
	c := newSandboxed(t)
	marker := c.path("../marker")
	c.sh(`git init -q ../library && cd ../library && echo a > a && git add a && git commit -qm a && cd ../project &&
git -c protocol.file.allow=always submodule -q add ../library library && git config filter.own.clean 'sh filter.sh' && echo cat > filter.sh &&
git add -A && git commit -qm second`)
	trap := fmt.Sprintf(`set -e; printf 'touch "%s"; cat\n' > filter.sh; echo '*.txt filter=own' > .gitattributes; echo changed >> a.txt
git init -q nested; for repo in library nested; do (cd $repo; echo b >> a; git add a; git commit -qm b || true; echo c >> a
echo '* filter=trap' > .gitattributes; git config filter.trap.clean 'sh ../filter.sh'; git config core.fsmonitor 'sh ../filter.sh'); done; echo set`,
		strings.ReplaceAll(marker, "'", `'\''`))
	applied, discarded := c.does(trap, sandboxed), c.does(trap, sandboxed)
	contains(t, c.results(applied.ID), "set\n")
	diff, err := c.Diff(c.ctx, applied.ID)
	c.must(err)
	contains(t, diff.Text, "+changed")
	_, err = c.OverlapFinder().Overlaps(c.ctx, []artifacts.Run{applied, discarded})
	c.must(err)
	fork, err := c.Fork(c.ctx, applied.ID, runtime.ForkSpec{Text: "$ true"})
	c.must(err)
	c.rests(fork.ID, artifacts.Done)
	_, err = c.Discard(c.ctx, discarded.ID)
	c.must(err)
	c.prunesAll()
	_, _ = c.Apply(c.ctx, []string{applied.ID}, runtime.ApplySpec{Branch: "taken"}) // It may refuse the submodule's changes.
	if _, err := os.Stat(marker); err == nil {
		t.Fatal("the agent's filter ran outside")
	}
}

func TestSandboxHoldsTheGatesAndHooksOfApplyAndLand(t *testing.T) {
	c := newSandboxed(t)
	c.script(".git/hooks/pre-commit", "sh test.sh && echo hooked > hooked && git add hooked")
	c.sh(`ssh-keygen -q -t ed25519 -N '' -f ../.ssh/signing && git config gpg.format ssh && git config commit.gpgSign true &&
git config user.signingKey "$HOME/.ssh/signing"`)
	test := fmt.Sprintf("cat > test.sh <<'E'\ntouch %s; ! cat %s\nE\n", quoted(c.path("escaped")), quoted(c.key()))
	landed := c.does(test+"echo one > one", sandboxed)
	c.lands(runtime.LandSpec{Gates: []string{"sh test.sh"}}, "landed", landed.ID)
	equal(t, "the files of the commit", c.sh("git show --format= --name-only main"), "hooked\none\ntest.sh")
	contains(t, c.sh("git cat-file commit main"), "BEGIN SSH SIGNATURE", "author Tester")

	applied := c.does("mkdir .muster; echo 'driver: pi' > .muster/config.yaml", sandboxed)
	result := c.applies(runtime.ApplySpec{Gates: []string{"sh test.sh"}}, applied.ID)
	contains(t, strings.Join(result.Notes, "\n"), ".muster/config.yaml")
	if _, err := os.Stat(c.path("escaped")); err == nil {
		t.Fatal("a gate or a hook ran outside")
	}
}

func TestSandboxIsInheritedAndCannotBeWidened(t *testing.T) {
	c := newSandboxed(t)
	look := "$ cat " + quoted(c.key()) + "; echo in:$MUSTER_SANDBOX"
	c.agent("lead", "tools: bash, subagent")
	call := func(more string) string {
		return fmt.Sprintf(`> launch {"agent": "worker", "task": %q%s}`, look+"; touch childs", more)
	}
	task := call("") + "\n" + call(fmt.Sprintf(`, "cwd": %q`, c.dir)) + "\n" + call(`, "worktree": true`) + "\n> wait {}"
	lead := c.rests(c.start(task, sandboxed, func(spec *runtime.LaunchSpec) { spec.Agent = "lead" }), artifacts.Done)
	contains(t, c.results(lead.ID), "leave cwd out", "leave worktree out")
	children := c.Descendants(lead)
	equal(t, "the children", len(children), 1)
	c.appears(filepath.Join(lead.Worktree.Path, "childs"))

	first := c.does("echo kept > ~/.note", sandboxed, func(spec *runtime.LaunchSpec) { spec.Task += "; touch first" })
	c.configureSandbox(fmt.Sprintf("  write: [%q]", filepath.Dir(c.key()))) // It counts only for new launches.
	c.goesOn(first.ID, look[2:]+"; cat ~/.note")
	fork, err := c.Fork(c.ctx, first.ID, runtime.ForkSpec{Text: look + "; cat ~/.note"})
	c.must(err)
	contains(t, c.results(c.rests(fork.ID, artifacts.Done).ID), "kept")
	c.configureSandbox()
	added, err := c.Backlog().Add(c.ctx, runtime.TaskSpec{Launch: runtime.LaunchSpec{Task: look, Cwd: c.dir}, After: []string{first.ID}})
	c.must(err)
	next := added.Tasks[0].ID
	c.eventually("the task starts", func() bool { return c.store().Has(next) })
	for _, id := range []string{children[0].ID, first.ID, fork.ID, next} {
		contains(t, c.results(c.rests(id, artifacts.Done).ID), "in:1")
		lacks(t, c.results(id), decoy)
	}
}

func TestSandboxedWorkflowLeavesTheCheckoutAlone(t *testing.T) {
	c := newSandboxed(t)
	spec := runtime.WorkflowSpec{Chain: `@worker "$ echo $MUSTER_SANDBOX > one" -> @worker "$ cat one > two; exit"`, Defaults: runtime.LaunchSpec{Cwd: c.dir, Sandbox: new(true)}}
	launched, err := c.LaunchWorkflow(c.ctx, spec)
	c.must(err)
	c.rests(launched.Run.ID, artifacts.Done)
	equal(t, "the checkout's changes", c.sh("git status --short"), "")
	equal(t, "the second step's file", c.sh("git show $(git branch --list 'muster-2*' --format='%(refname)'):two"), "1")
}

func TestSandboxThatCannotBeHadRefusesTheLaunch(t *testing.T) {
	c := newSandboxed(t)
	refuses := func(fleet *runtime.Fleet, change func(*runtime.LaunchSpec), says ...string) {
		t.Helper()
		spec := runtime.LaunchSpec{Agent: "worker", Task: "$ true", Cwd: c.dir, Sandbox: new(true)}
		change(&spec)
		_, err := fleet.Launch(c.ctx, spec)
		c.refused(err, says...)
	}
	refuses(c.Fleet, func(spec *runtime.LaunchSpec) { spec.Worktree = new(false) }, "--no-worktree")
	refuses(c.Fleet, func(spec *runtime.LaunchSpec) { spec.Cwd = c.path("../.ssh") }, "git init")

	c.sh(`mkdir ../bin && ln -s "$(command -v git)" ../bin`)
	bare, err := runtime.Open(c.env.With("PATH", c.path("../bin")))
	c.must(err)
	refuses(bare, sandboxed, "apt install bubblewrap")
	c.script("../bin/bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
	refuses(bare, sandboxed, "bwrap-userns-restrict")
	diagnosis, err := bare.Doctor(c.ctx, c.dir)
	c.must(err)
	contains(t, fmt.Sprint(diagnosis), "bwrap-userns-restrict")

	for setting, says := range map[string]string{"write: ['~']": "sandbox.write", fmt.Sprintf("write: [%q]", c.home): "sandbox.write", "env: [LOCAL_KEY]": "LOCAL_KEY"} {
		c.configureSandbox("  " + setting)
		refuses(c.Fleet, sandboxed, says)
	}
	c.configureSandbox()
	c.write(".muster/config.yaml", "sandbox:\n  hosts: {example.com: allow}\n  read: [~/.ssh]\n")
	_, err = c.Trust(c.dir)
	c.must(err)
	refuses(c.Fleet, sandboxed, "sandbox.read", "sandbox.hosts (example.com)", "can only narrow")
	runs, err := c.List(runtime.Filter{All: true})
	c.must(err)
	equal(t, "the runs", len(runs), 0)
}
