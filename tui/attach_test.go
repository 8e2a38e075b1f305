package tui

import (
	"context"
	"errors"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (r *recorder) Attach(_ context.Context, id string, _ runtime.Terminal) (artifacts.Run, error) {
	return artifacts.Run{}, r.record("attach", id)
}

func (r *recorder) Conversations(string, bool) ([]runtime.Conversation, []string) {
	if r.conversations == nil {
		return nil, nil
	}
	return r.conversations, []string{"torn.jsonl is skipped"}
}

func (r *recorder) Adopt(_ context.Context, session string, spec runtime.LaunchSpec) (runtime.Launched, error) {
	return runtime.Launched{Run: sample("n1", "", artifacts.Parked, 1, "Adopted", 0)}, r.record("adopt", session, "["+spec.Driver+spec.Task+"]")
}

func TestAttachOpensTheReplyBoxOnTheBuiltinDriver(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 100, 30, deskOptions{})
	d.update(sample("b1", "own", artifacts.Running, 10, "Tidy", 0))
	d.press("T", "Hello", "enter")
	if len(d.fleet.sent) != 1 || d.m.dialog == nil {
		t.Fatalf("sent %q, want one steer from a box that stays open:\n%s", d.fleet.sent, d.screen())
	}
}

func TestADriverThatCannotAttachSaysSo(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 30, deskOptions{})
	run := sample("c1", "script", artifacts.Running, 10, "Tidy", 0)
	run.Driver = "command"
	d.update(run)
	d.press("T")
	d.see("on the command driver, which cannot attach")
}

func TestAnAttachedRunSaysSoAndStaysParked(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 30, deskOptions{})
	run := sample("c1", "cache", artifacts.Parked, 10, "Tidy", 0)
	run.Driver, run.Attached = "claude", true
	d.update(run)
	d.see("attached", "a person has it open in claude")
	for _, key := range []string{"r", "T", "x"} {
		d.press(key)
		d.see("quit that first")
	}
	d.sent()

	run.Attached = false
	d.update(run)
	d.send(detachedMsg{run, errors.New("claude was killed")})
	d.see("claude was killed")
	d.seeNo("Resume cache?")
	d.send(detachedMsg{run: run})
	d.see("Resume cache?")
	d.press("y")
	d.sent("resume c1")
}

func TestPickerAdoptsAConversation(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 80, 24, deskOptions{})
	d.fleet.last = &runtime.LaunchSpec{Agent: "scout", Driver: "builtin"}
	d.fleet.conversations = []runtime.Conversation{
		{Session: "s1", Driver: "claude", Title: "Fix the \x1b[31mcart", Updated: ago(60), Live: true},
		{Session: "s2", Driver: "pi", Title: "Rename the prices", Updated: ago(600)},
	}
	d.press("n", "adopt", "enter")
	d.see("Fix the cart", "open now", "torn.jsonl is skipped")
	d.press("prices", "enter")
	d.see("Adopt Rename the prices")
	d.seeNo("Driver")
	d.press("enter")
	d.sent("adopt s2 []")

	d.press("n", "adopt", "enter", "enter", "Go on", "enter")
	d.sent("adopt s1 [Go on]")

	d.press("n", "enter", "Look", "enter")
	d.launched(runtime.LaunchSpec{Agent: "scout", Driver: "builtin", Task: "Look", Cwd: shop})
}
