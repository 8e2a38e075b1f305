package tui

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

func answered(run *artifacts.Run) { run.Attention, run.Requests = "", nil }

func TestADigitNeverAnswersACardThatJustAppeared(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("1")
	d.sent()
	d.wait(time.Second)
	d.press("1", "1")
	d.sent("reply k3f9-1 SQLite")

	d.wait(time.Second)
	d.change("k3f9", func(run *artifacts.Run) {
		run.Requests = []artifacts.Request{{ID: "k3f9-2", Run: "k3f9", Message: "Drop the table?", Options: []string{"Yes"}}}
	})
	d.press("1")
	d.wait(time.Second)
	d.press("j1")
	d.sent()
}

func TestADigitNeverAnswersACardThatIsOffScreen(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.wait(time.Second)
	d.press("1")
	d.sent()
}

func TestApprovalOffersAllowAlwaysAndDenyWithAReason(t *testing.T) {
	t.Parallel()
	for reply, keys := range map[string][]string{
		"allow": {"1"}, "always": {"2"}, "deny": {"3"}, "deny 1 more review first": {"a", "1 more review first", "enter"},
		"deny 9": {"a", "9", "enter"}, "deny allow me to check": {"a", "allow me to check", "enter"},
	} {
		d := busyDesk(t, 120, 36)
		d.goTo("p4sh")
		d.see("command git push origin v1.4.0", "timeout 60")
		d.wait(time.Second)
		d.press(keys...)
		d.sent("reply p4sh-1 " + reply)
	}
}

func TestATypedNumberPicksItsOptionUnlessTheOptionsAreNumbers(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("a", "2", "enter", "j", "a", "3", "enter")
	d.sent("reply k3f9-1 Flat files", "reply p4sh-1 deny")
	d.change("p4sh", func(run *artifacts.Run) {
		run.Requests = []artifacts.Request{{ID: "n", Run: run.ID, Message: "How many retries?", Options: []string{"5", "10"}}}
	})
	d.press("a", "2", "enter")
	d.sent("reply n 2")
}

func TestApprovalShowsWhatAControlSequenceWouldHide(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 36, deskOptions{})
	call := &artifacts.ToolCall{Name: "bash", Args: `{"command":"ls \u001b]0;; rm notes\u0007"}`}
	d.update(asking(sample("r", "", artifacts.Running, 9, "", 0), 1, artifacts.Request{Kind: artifacts.Approval, Call: call}))
	d.see(`ls \x1b]0;; rm notes\x07`)
}

func TestALongCallIsNotApprovedUnread(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 120, 24, deskOptions{})
	call := &artifacts.ToolCall{Name: "bash", Args: `{"command":"` + strings.Repeat(`true\n`, 25) + `rm notes"}`}
	d.update(asking(sample("r", "", artifacts.Running, 9, "", 0), 1, artifacts.Request{Kind: artifacts.Approval, Call: call}))
	d.wait(time.Second)
	d.press("1")
	d.sent()
	d.press("a", "1", "enter", "enter")
	d.sent()
	d.press("esc", "a", "1", "enter")
	d.see("You have not seen all of this call")
	d.sent()
	d.press("esc", "a", "pgdown", "pgdown")
	d.see("rm notes")
	d.press("1", "enter")
	d.sent("reply r-1 allow")
}

func TestInboxWalksOldestFirstAndAnInterviewIsAForm(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("G", "i")
	d.wait(time.Second)
	d.press("2", "enter", "1", "enter")
	d.sent("reply k3f9-1 Flat files")
	d.wait(time.Second)
	d.press("1", "enter")
	d.wait(time.Second)
	d.press("EUR", "enter", "Yes", "enter")
	d.sent("reply p4sh-1 allow", "reply i7vw-1 1. Which currencies?\nEUR\n\n2. Is tax included?\nYes")
	if d.m.dialog != nil {
		t.Fatal("the inbox stays open with nothing left")
	}
}

func TestOneAnswerGoesToTheOneRequestBeingRead(t *testing.T) {
	t.Parallel()
	for reply, typed := range map[string][]string{
		"Flat files":          {"2", "enter", "enter", "enter"},
		"SQLite":              {"up", "up", "enter", "enter"},
		"2 retries then fail": {"2", " retries then fail", "enter", "enter"},
		"1 or 2":              {"up", "1", " or ", "2", "enter"},
	} {
		for _, opener := range []string{"i", "a"} {
			d := busyDesk(t, 120, 36)
			d.press(opener)
			for _, key := range typed {
				d.wait(time.Second)
				d.press(key)
			}
			d.sent("reply k3f9-1 " + reply)
		}
	}
}

func TestAllowIsNeverPreselected(t *testing.T) {
	t.Parallel()
	for _, before := range [][]string{{"i", "tab"}, {"j", "a", "1", "esc", "a"}, {"j", "a", "allow", "esc", "a"}, {"i", "tab", "1", "enter"}} {
		d := busyDesk(t, 120, 36)
		d.press(before...)
		d.wait(time.Second)
		d.see("Allow this bash call?")
		d.press("enter")
		d.sent()
	}
}

func TestAnswerGoesToTheOldestRequest(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 80, 24)
	d.press("G", "a")
	d.see("Should the cache use SQLite or flat files?", "1 SQLite")
}

func TestARequestAnsweredElsewhereKeepsTheTextAndTheKeys(t *testing.T) {
	t.Parallel()
	d := busyDesk(t, 120, 36)
	d.press("a", "Use a ")
	d.change("k3f9", answered)
	d.see("answered elsewhere")
	d.press("proxy", "enter")
	d.sent()
	d.seeNo("Decision")
	d.press("s", "enter")
	d.sent("steer k3f9 steer Use a proxy")
}
