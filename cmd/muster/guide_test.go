package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/testdata/vterm"
)

// guideBlocks returns the code blocks in a language under a heading of the guide. It fails unless there are
// so many, so that no block is added there and left untested.
func guideBlocks(t *testing.T, heading, language string, count int) []string {
	t.Helper()
	page, err := os.ReadFile(top + "/docs/guide.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != count {
		t.Fatalf("the guide has %d blocks of %s under %q, want %d", len(blocks), language, heading, count)
	}
	return blocks
}

// guideCommands returns the one block of commands under a heading.
func guideCommands(t *testing.T, heading string) string {
	t.Helper()
	return guideBlocks(t, heading, "sh", 1)[0]
}

// shopAgents plays the guide's agents. The one on rounding stays at work until steered is closed.
func shopAgents(steered <-chan struct{}) func(scripted.Request) scripted.Reply {
	const plan = `{"tasks": [{"name": "balance", "task": "Look up a balance"}, {"name": "redeem", "task": "Redeem a card", "after": ["balance"]}]}`
	question := map[string]any{"reason": "need_decision", "message": "In memory or in flat files?", "options": []string{"In memory", "Flat files"}}
	// The first whose text is in the latest message wins. A task's message also quotes those before it, so it comes before them.
	turns := []struct {
		after string
		reply scripted.Reply
	}{
		{"Plan the mission", scripted.Reply{Text: plan}},
		{"Redeem a card", bash("echo redeem > redeem.txt")},
		{"Look up a balance", bash("echo balance > balance.txt")},
		{"Charge for shipping", bash("cp rates.txt shipping.txt")},
		{"shipping rates", bash("echo rates > rates.txt")},
		{"Say why refunds", bash("echo '# A stranger could refund any order.' >> shop.sh")},
		{"Make refunds", bash("seq 9 > shop.sh && echo require_session >> shop.sh")},
		{"Round half up", bash("echo 'half up' > rounding.txt")},
		{"a cent short", scripted.Reply{Text: "Looking.", Hold: steered}},
		{"Flat files", bash("echo files > cache.txt")},
		{"Add a cache", scripted.Tool("contact_supervisor", question)},
		{"Upgrade the dependencies", bash(`echo "$MUSTER_SANDBOX" > deps.txt`)},
	}
	return func(request scripted.Request) scripted.Reply {
		if slices.Contains(request.Tools, "report") {
			return scripted.Tool("report", map[string][]artifacts.Finding{"findings": {}})
		}
		for _, turn := range turns {
			if strings.Contains(request.Last().Text, turn.after) {
				return turn.reply
			}
		}
		return scripted.Reply{Text: "All done."}
	}
}

// newShop is a site whose project is the guide's shop.
func newShop(t *testing.T, steered <-chan struct{}, settings ...string) forge {
	t.Parallel()
	shop := forge{site: newSite(t, shopAgents(steered), settings...)}
	shop.write(shop.inProject("Makefile"), "test:\n\ttest -s shop.sh\n")
	shop.sh("git init -q -b main && git config user.name Ada && git config user.email ada@example.invalid && seq 10 > shop.sh && git add -A && git commit -qm Start")
	return shop
}

func TestTheGuidesDay(t *testing.T) {
	steered := make(chan struct{})
	shop := newShop(t, steered)
	shop.contains(shop.sh(guideCommands(t, "Set up")), "limits.daily_cost: 20")
	shop.contains(shop.sh(guideCommands(t, "Launch five")), "cache", "rounding", "refunds", "flaky", "auth-map")

	shop.start("wait", "cache").exits(3)
	shop.contains(shop.sh(guideCommands(t, "Answer")), "In memory or in flat files?")
	close(steered)
	shop.muster("wait", "--all", "cache", "rounding", "refunds", "flaky", "auth-map")

	shop.contains(shop.sh(guideCommands(t, "Review")), "+require_session", "+# A stranger")
	shop.sh(guideCommands(t, "Land"))
	shop.equal(shop.sh("git rev-list --count main && git show main:cache.txt main:rounding.txt && git status --porcelain"), "4\nfiles\nhalf up")

	night := guideBlocks(t, "Plan the night", "sh", 3)
	shop.sh(night[0])
	shop.sh(strings.TrimSpace(night[1]) + ` || test $? = 3`) // The wait ends at the planner's request.
	shop.contains(shop.sh(night[2]), "balance", "redeem", "held")
	poll.Until(t, "the night's work is over", func() bool {
		tasks, err := shop.fleet.Backlog().List()
		shop.must(err)
		return !slices.ContainsFunc(tasks, func(task runtime.Task) bool { return !task.Finished })
	})

	morning := shop.sh(guideCommands(t, "Read the morning"))
	shop.contains(morning, "To review (3)", "Landed (4)", "Nothing needs you", "2 of 2 tasks finished", "Planned: balance, redeem")
	shop.equal(shop.sh("git show main:rates.txt && git ls-tree main shipping.txt"), "rates")
}

func TestTheGuideTakesARunOver(t *testing.T) {
	t.Parallel()
	s := newHandOverSite(t)
	s.muster("adopt", "began", "--name", "flaky")
	shell := exec.Command("sh", "-ec", guideCommands(t, "Take one over"))
	shell.Dir, shell.Env = s.project, s.env
	term := vterm.Start(t, shell)
	s.takeTurn(term)
	term.Press("/quit\r")
	term.See("background")
	term.Press("n\r")
	if status := term.Wait(); status != 0 {
		t.Fatalf("attach ended with %d:\n%s", status, term.Screen())
	}
	s.hasTheTurnOnce("flaky")
}

func TestTheGuidesSafeNight(t *testing.T) {
	fleettest.NeedSandbox(t)
	shop := newShop(t, nil, guideBlocks(t, "Overnight, safely", "yaml", 1)...)
	shop.lacks(shop.sh(guideCommands(t, "Overnight, safely")), "config.yaml")
	shop.muster("wait", "deps")
	shop.contains(shop.muster("diff", "deps"), "deps.txt", "\n+1")
	shop.contains(shop.muster("status", "deps", "--json"), `"verdict": "clean"`)
}

func TestTheGuidesPullRequest(t *testing.T) {
	f := newForge(t, "pr: {poll: 100ms}")
	f.muster("run", "Charge for shipping\n\n$ echo rates > shipping.txt", "--name", "shipping", "--worktree", "--wait")
	shell := &process{site: f.site, cmd: exec.CommandContext(f.ctx, "sh", "-ec", guideCommands(t, "A pull request"))}
	shell.cmd.Dir, shell.cmd.Env = f.project, f.env
	shell.cmd.Stdout, shell.cmd.Stderr = &shell.stdout, &shell.stderr
	f.must(shell.cmd.Start())
	shell.tells("Following #1", 1)
	f.hub.Merge(1)
	stdout, _ := shell.exits(0)
	f.contains(stdout, "#1 is merged")
}

func TestTheGuidesPhone(t *testing.T) {
	shop := newShop(t, nil, guideBlocks(t, "Answer from a phone", "yaml", 1)...)
	// These stand in for the two programs of the notification.
	shop.write(filepath.Join(shop.bin, "jq"), "#!/bin/sh\ncat\n")
	shop.write(filepath.Join(shop.bin, "mail"), "#!/bin/sh\ncat >> '"+shop.inProject("mailbox")+"'\n")
	shop.muster("run", "Add a cache", "--name", "cache", "--worktree")
	poll.Until(t, "the mail has come", func() bool { return strings.Contains(shop.read("mailbox"), "In memory or in flat files?") })
	shop.start("wait", "cache").exits(3)
	shop.contains(shop.sh(guideCommands(t, "Answer from a phone")), "In memory or in flat files?")
	shop.sent("In memory")
}
