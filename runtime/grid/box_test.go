package grid_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestARunGoesOnWithTheLidClosedAndItsWorkComesHome(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	w.Write(filepath.Join(w.Repo, "prices.txt"), "one\ntwo\ndirty\n")
	w.Write(filepath.Join(w.Repo, "notes.txt"), "untracked\n")
	w.Write(filepath.Join(w.Repo, ".git", "info", "exclude"), ".env\n")
	w.Write(filepath.Join(w.Repo, ".env"), "SECRET=1\n")
	id := w.launch(runtime.LaunchSpec{On: "box", Name: "cache"})
	w.Desk.Kill()

	w.next().bash("cat prices.txt notes.txt .env; echo cache > cache.txt; echo three >> prices.txt")
	c := w.next()
	if seen := c.Last().Text; !strings.Contains(seen, "dirty\nuntracked\n") || strings.Contains(seen, "SECRET") {
		t.Fatalf("the agent saw %q, want the uncommitted files and no ignored one", seen)
	}
	c.say("Added the cache.")
	w.Desk.Reopen()
	run := w.ends("cache", artifacts.Done)
	if run.Machine != "box" || run.Cwd != w.Repo || run.Output != "Added the cache." || run.Work.Files != 2 || run.Model != "mock/big" {
		t.Fatalf("got %+v with %+v", run, run.Work)
	}
	if path := must(w.Desk.Fleet.Path(w.ctx, id))(w); path != "box:"+filepath.Join(w.Hub.Seat(id), "worktrees", id) {
		t.Errorf("the path is %s", path)
	}
	if diff := must(w.Desk.Fleet.Diff(w.ctx, "cache"))(w); len(diff.Files) != 2 || diff.Added != 2 {
		t.Errorf("the diff is %s", diff.Text)
	}

	w.Write(filepath.Join(w.Repo, "prices.txt"), "zero\none\ntwo\ndirty\n")
	w.apply("cache")
	w.holds("prices.txt", "zero\none\ntwo\ndirty\nthree\n")
	w.holds("cache.txt", "cache\n")
	must(w.Desk.Fleet.Undo(w.ctx, []string{id}))(w)
	w.holds("prices.txt", "zero\none\ntwo\ndirty\n")
	w.holds("cache.txt", "")
	w.apply(id)

	// The agent goes on from what was applied, and only what it adds is applied next.
	must(w.Desk.Fleet.Resume(w.ctx, id, runtime.ResumeSpec{Text: "More"}))(w)
	if run := w.finish(id, "echo more >> cache.txt"); run.Work.Files != 1 {
		t.Errorf("the second round has %+v", run.Work)
	}
	w.apply(id)
	w.holds("cache.txt", "cache\nmore\n")

	poll.Until(t, "the cost has the four calls", func() bool { return must(w.Desk.Fleet.Cost(runtime.CostSpec{}))(w).Total.Calls == 4 })
	if projects := must(w.Desk.Fleet.Cost(runtime.CostSpec{}))(w).Projects; len(projects) != 1 || projects[0].Name != w.Repo {
		t.Errorf("the cost is for %+v", projects)
	}
}

func TestEveryVerbReachesARunOnAnotherMachine(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	fleet, id := w.Desk.Fleet, w.launch(runtime.LaunchSpec{On: "box", Permissions: "ask"})
	first := w.next()
	receipt := must(fleet.Steer(w.ctx, id, "Mind the till", ""))(w)
	if receipt.State != artifacts.ReceiptQueued || receipt.Reason != "" {
		t.Fatalf("got %+v", receipt)
	}
	first.bash("echo a > a.txt")
	w.until(id, "it asks", func(run artifacts.Run) bool { return len(run.Requests) == 1 })
	request := must(fleet.Requests())(w)[0]
	w.refused(errOf(fleet.Reply(w.ctx, request.ID, "perhaps")), "allow, always or deny")
	must(fleet.Reply(w.ctx, request.ID, "allow"))(w)
	if c := w.next(); !strings.Contains(c.Text(), "Mind the till") {
		t.Fatalf("the model was sent %s", c.Text())
	}
	if receipt := must(fleet.AwaitReceipt(w.ctx, id, receipt.ID))(w); receipt.State != artifacts.ReceiptDelivered {
		t.Fatalf("got %+v", receipt)
	}

	if run := must(fleet.Park(w.ctx, id))(w); run.State != artifacts.Parked {
		t.Fatalf("it is %s", run.State)
	}
	w.refused(errOf(fleet.Move(w.ctx, id, "mock/huge")), "huge")
	must(fleet.Move(w.ctx, id, "mock/small"))(w)
	long := strings.Repeat("Count the stock. ", 5000)
	must(fleet.Resume(w.ctx, id, runtime.ResumeSpec{Text: long}))(w)
	if c := w.next(); c.Model != "small" || !strings.Contains(c.Text(), strings.TrimSpace(long)) {
		t.Fatalf("the call went to %s", c.Model)
	}
	must(fleet.Move(w.ctx, id, "mock/big"))(w)
	must(fleet.Retarget(w.ctx, id, "Close the shop"))(w)
	if c := w.next(); !strings.Contains(c.Last().Text, "Close the shop") {
		t.Fatalf("the model was sent %s", c.Last().Text)
	}
	picture := filepath.Join(w.Desk.Home, "till.png")
	w.Write(picture, onePixel)
	must(fleet.SteerWith(w.ctx, id, runtime.SteerSpec{Text: "See this", Mode: artifacts.ModeNow, Images: []string{picture}}))(w)
	if c := w.next(); c.Last().Images != 1 {
		t.Fatalf("the model was sent %+v", c.Last())
	}

	fork := must(fleet.Fork(w.ctx, id, runtime.ForkSpec{Text: "Try another way"}))(w)
	c := w.next()
	if !strings.Contains(c.Text(), "Mind the till") || !strings.Contains(c.Text(), "Try another way") {
		t.Fatalf("the fork was sent %s", c.Text())
	}
	c.say("Another way.")
	if run := w.ends(fork.ID, artifacts.Done); run.Machine != "box" || run.Work.Files != 1 {
		t.Errorf("the fork is on %q with %+v", run.Machine, run.Work)
	}
	if run := must(fleet.Stop(w.ctx, id))(w); run.State != artifacts.Stopped {
		t.Fatalf("it is %s", run.State)
	}
	must(fleet.Discard(w.ctx, id))(w)
	poll.Until(t, "the host has removed the worktree", func() bool { return read(w.Hub.Seat(id), "worktrees", id, "a.txt") == "" })
}

const onePixel = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
	"\x00\x00\x00\rIDATx\xdacd\xf8\xcfP\x0f\x00\x03\x86\x01\x80Z4}k\x00\x00\x00\x00IEND\xaeB`\x82"

func TestCommentsConflictsAndLandingGoBackToTheHost(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	fleet := w.Desk.Fleet
	id := w.launch(runtime.LaunchSpec{On: "box", WorkSpec: runtime.WorkSpec{Gates: []string{"test -f a.txt"}}})
	w.finish(id, "echo a > a.txt && git add a.txt && git commit -qm 'Add a'")
	comment := must(must(fleet.Diff(w.ctx, id))(w).CommentAt("a.txt", 1, "Say b"))(w)
	must(fleet.Review(w.ctx, id, []runtime.Comment{comment}))(w)
	w.finish(id, "echo b > b.txt")
	if changes := must(fleet.Changes(w.ctx, id, runtime.DiffSpec{SinceReview: true}))(w); len(changes.Files) != 1 || changes.Files[0].Path != "b.txt" {
		t.Fatalf("since the review: %s", changes.Text)
	}
	must(fleet.MergeQueue().Add(w.ctx, []string{id}, runtime.LandSpec{}))(w)
	w.until(id, "it has landed", func(run artifacts.Run) bool { return run.SeenWork().Landed != "" })
	if log := w.Desk.Git(w.Repo, "log", "--format=%an: %s"); !strings.Contains(log, "Test: Add a\nTest: Begin") {
		t.Errorf("the branch has:\n%s", log)
	}
	w.holds("b.txt", "b\n")

	id = w.launchOn("box")
	w.finish(id, "echo theirs > prices.txt")
	w.Write(filepath.Join(w.Repo, "prices.txt"), "mine\n")
	w.Desk.Git(w.Repo, "commit", "-qam", "Mine")
	must(fleet.MergeQueue().Add(w.ctx, []string{id}, runtime.LandSpec{}))(w)
	w.next().bash("cat prices.txt; printf 'mine\\ntheirs\\n' > prices.txt")
	c := w.next()
	if !strings.Contains(c.Last().Text, "<<<<<<<") {
		t.Fatalf("the agent saw %q", c.Last().Text)
	}
	c.say("Resolved.")
	w.until(id, "it has landed", func(run artifacts.Run) bool { return run.SeenWork().Landed != "" })
	w.holds("prices.txt", "mine\ntheirs\n")
	if left := w.Desk.Git(w.Repo, "worktree", "list") + w.Desk.Git(w.Repo, "branch", "--list", "muster-*"); strings.Contains(left, "muster-") {
		t.Errorf("left in the repository: %s", left)
	}
}

func TestARunOnAnotherMachineHasASandbox(t *testing.T) {
	fleettest.NeedSandbox(t)
	w := newWorld(t, gridtest.Options{})
	id := w.launch(runtime.LaunchSpec{On: "box", Sandbox: new(true)})
	w.next().bash("cat \"" + filepath.Join(w.Hub.State, "grid-keys", "host.json") + "\"; echo a > a.txt && git add . && git commit -qm A && echo committed")
	c := w.next()
	if seen := c.Last().Text; strings.Contains(seen, "seed") || !strings.Contains(seen, "committed") {
		t.Fatalf("the agent saw %q", seen)
	}
	c.say("Done.")
	w.ends(id, artifacts.Done)
	must(w.Desk.Fleet.Apply(w.ctx, []string{id}, runtime.ApplySpec{Gates: []string{"test -f a.txt && ! test -e \"" + w.Desk.State + "/grid-keys\""}}))(w)
	w.holds("a.txt", "a\n")
}

func TestTheDesksAgentsAndRulesTravelAndTheHostCanOnlyTightenThem(t *testing.T) {
	w := newWorld(t, gridtest.Options{Env: []string{"ONLY_HERE=1"}})
	w.Write(filepath.Join(w.Desk.State, "agents", "clerk.md"), "---\nname: clerk\ndescription: Keeps books\nskills: [ledger]\n---\nYou keep the books.\n")
	w.Write(filepath.Join(w.Desk.State, "skills", "ledger", "SKILL.md"), "---\nname: ledger\ndescription: Ledgers\n---\nUse two columns.\n")
	w.Write(filepath.Join(w.Desk.State, "skills", "ledger", "columns.txt"), "debit, credit\n")
	w.Write(filepath.Join(w.Repo, ".muster", "config.yaml"), "worktree: {setup: 'echo set up > ../../setup-ran'}\n")
	w.Write(filepath.Join(w.Desk.Home, "key"), "secret\n")
	w.OK(os.Symlink(filepath.Join(w.Desk.Home, "key"), filepath.Join(w.Desk.State, "skills", "ledger", "link.txt")))
	w.Write(filepath.Join(w.Repo, ".gitignore"), ".mcp.json\n")
	w.Write(filepath.Join(w.Repo, ".mcp.json"), `{"mcpServers": {}}`)
	w.Desk.Configure("permissions: {bash: {'touch desk*': deny}}")
	w.Hub.Configure("permissions: {bash: {'touch host*': deny, 'touch desk*': allow}}")
	w.Desk.Env = w.Desk.Env.With("DESK_KEY", "sk-stays-on-the-desk-123456")
	w.Desk.Reopen()

	id := w.launch(runtime.LaunchSpec{On: "box", Agent: "clerk"})
	c := w.next()
	skill := filepath.Join(w.Hub.Seat(id), "project", ".muster", "skills", "ledger")
	if !strings.Contains(c.System, "Use two columns.") || !strings.Contains(c.System, skill) || read(skill, "columns.txt") == "" {
		t.Fatalf("the skill did not come along: %s", c.System)
	}
	c.bash("touch desk.txt")
	w.next().bash("touch host.txt")
	w.next().bash("echo key=$DESK_KEY. > other.txt")
	w.next().say("Done.")
	w.ends(id, artifacts.Done)
	w.apply(id)
	w.holds("other.txt", "key=.\n")
	for _, name := range []string{filepath.Join(w.Repo, "desk.txt"), filepath.Join(w.Repo, "host.txt"), filepath.Join(w.Hub.Seat(id), "setup-ran")} {
		if _, err := os.Stat(name); err == nil {
			t.Errorf("%s was made", name)
		}
	}

	must(w.Desk.Fleet.Trust(w.Repo))(w)
	id = w.launchOn("box")
	w.finish(id, "true")
	if read(w.Hub.Seat(id), "setup-ran") == "" {
		t.Error("the settings of a trusted project did not come along")
	}
	if read(skill, "link.txt")+read(w.Hub.Seat(id), "project", ".mcp.json") != "" {
		t.Error("a file that may hold a key has come along")
	}
}

func TestASecondDeskSeesAndAppliesTheRunsOfTheFirst(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	id := w.launch(runtime.LaunchSpec{On: "box", Name: "cache"})
	w.finish(id, "echo a > a.txt")
	other := w.AddDesk("tablet")
	if listed := must(other.Fleet.List(runtime.Filter{}))(w); len(listed) != 1 || listed[0].Name != "cache" || strings.HasPrefix(listed[0].Cwd, w.Desk.Home) {
		t.Fatalf("the second desk lists %+v", listed)
	}
	w.refused(errOf(other.Fleet.Diff(w.ctx, "cache")), "run this in a checkout")
	clone := filepath.Join(other.Home, "shop")
	other.Git(other.Home, "clone", "-q", w.Repo, clone)
	apply := other.Command("apply", "cache")
	apply.Dir = clone
	if output, err := apply.CombinedOutput(); err != nil || read(clone, "a.txt") != "a\n" {
		t.Fatalf("%v: %s", err, output)
	}
	w.until(id, "the first desk hears of it", func(run artifacts.Run) bool { return run.SeenWork().State == artifacts.WorkApplied })
}

func TestARunAtRestMovesWhereItIsTold(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	w.AddHost("attic", 1)
	fleet, id := w.Desk.Fleet, w.launchOn("box")
	w.finish(id, "echo box > log.txt && git add . && git commit -qm Box")
	w.refused(errOf(fleet.Resume(w.ctx, id, runtime.ResumeSpec{On: "cellar"})), "no host has")
	must(fleet.Resume(w.ctx, id, runtime.ResumeSpec{On: "attic", Text: "Go on"}))(w)
	if run := w.finish(id, "git log -1 --format=%s >> log.txt"); run.Machine != "attic" {
		t.Fatalf("it is on %s", run.Machine)
	}
	must(fleet.Resume(w.ctx, id, runtime.ResumeSpec{On: "here", Text: "Go on"}))(w)
	run := w.finish(id, "echo here >> log.txt")
	if run.Remote != nil || run.Machine != "" || run.Turns != 6 {
		t.Fatalf("got %+v", run)
	}
	if listed := must(fleet.List(runtime.Filter{}))(w); len(listed) != 1 {
		t.Errorf("%d runs are listed", len(listed))
	}
	w.apply(id)
	w.holds("log.txt", "box\nBox\nhere\n")
}

func TestARunThatComesHomeIsKeptWhenTheHubsAnswerIsLost(t *testing.T) {
	w := newWorld(t, gridtest.Options{})
	id := w.launchOn("box")
	w.finish(id, "echo box > log.txt")
	// No file can be renamed into the place of this one, so the link stops just after the hub has forgotten the run.
	blocker := filepath.Join(w.Desk.State, "runs")
	w.OK(os.RemoveAll(blocker))
	w.Write(blocker, "")
	if _, err := w.Desk.Fleet.Resume(w.ctx, id, runtime.ResumeSpec{On: "here", Text: "Go on"}); err == nil {
		t.Fatal("the run has come home")
	}
	w.Desk.Kill("muster-grid")
	w.OK(os.Remove(blocker))
	w.Desk.Reopen()
	must(w.Desk.Fleet.Grid().Machines(w.ctx))(w)
	poll.Until(w, "it is at home", func() bool {
		run, err := w.Desk.Fleet.Get(id)
		return err == nil && run.Remote == nil
	})
	w.apply(id)
	w.holds("log.txt", "box\n")
}

func TestWhatCouldNotWorkThereIsRefusedAtTheLaunch(t *testing.T) {
	w := newScriptedWorld(t, gridtest.Options{}, func(scripted.Request) *scripted.Reply { return &scripted.Reply{Text: "Done."} })
	try := func(spec runtime.LaunchSpec, words ...string) {
		t.Helper()
		w.refused(errOf(w.Desk.Fleet.Launch(w.ctx, w.spec(spec))), words...)
	}
	try(runtime.LaunchSpec{On: "gpu"}, `no host has the name or the labels "gpu"`, "muster hosts")
	try(runtime.LaunchSpec{On: "box", Model: "anthropic/claude-opus-5", Driver: "builtin"}, "cannot use the model")
	try(runtime.LaunchSpec{On: "box", Driver: "gemini"}, "lacks the driver gemini")
	try(runtime.LaunchSpec{On: "box", Cwd: w.Desk.Home}, "not in a repository")
	try(runtime.LaunchSpec{On: "box", WorkSpec: runtime.WorkSpec{Worktree: new(false)}}, "always gets a worktree")
	w.refused(errOf(w.NewMachine("alone").Fleet.Launch(w.ctx, w.spec(runtime.LaunchSpec{On: "box"}))), "in no grid", "muster serve")

	w.Desk.Git(w.Repo, "commit", "-q", "--allow-empty", "-m", "Second")
	w.Desk.Git(w.Desk.Home, "clone", "-q", "--depth", "1", "file://"+w.Repo, "shallow")
	try(runtime.LaunchSpec{On: "box", Cwd: filepath.Join(w.Desk.Home, "shallow")}, "shallow clone", "git fetch --unshallow")
	large := w.Desk.NewRepo("large")
	w.Write(filepath.Join(large, ".gitattributes"), "*.txt filter=lfs\n")
	try(runtime.LaunchSpec{On: "box", Cwd: large}, "Git LFS")
	nested := w.Desk.NewRepo("nested")
	w.Desk.Git(nested, "-c", "protocol.file.allow=always", "submodule", "add", "-q", w.Repo, "shop")
	try(runtime.LaunchSpec{On: "box", Cwd: nested}, "submodules")
	if listed := must(w.Desk.Fleet.List(runtime.Filter{All: true}))(w); len(listed) > 0 || w.Desk.Git(w.Repo, "for-each-ref", "refs/muster") != "" {
		t.Errorf("a launch that was refused has left %+v, or a ref", listed)
	}

	// Only the host knows its models by name.
	id := w.launch(runtime.LaunchSpec{On: "box", Model: "mock/huge"})
	if run := w.ends(id, artifacts.Failed); run.Error.Code != artifacts.CodeHost || !strings.Contains(run.Error.Message, "huge") {
		t.Errorf("got %v", run.Error)
	}
	must(w.Desk.Fleet.Resume(w.ctx, id, runtime.ResumeSpec{Model: "mock/small"}))(w)
	if run := w.ends(id, artifacts.Done); !slices.Contains([]string{"mock/small"}, run.Model) {
		t.Errorf("it ran on %s", run.Model)
	}
}
