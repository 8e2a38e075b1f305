package tui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
)

func editDesk(tb testing.TB, tool, path, args string) *desk {
	d := newDesk(tb, 80, 36, deskOptions{})
	d.update(asking(sample("e4it", "rates", artifacts.Running, 9, "Task", 0), 5, artifacts.Request{
		Kind: artifacts.Approval, Call: &artifacts.ToolCall{Name: tool, Subject: path, Args: args},
		Covers: tool + " in cart/", Project: shop, Folder: shop,
	}))
	d.press("enter")
	d.wait(time.Second)
	d.checkFrame()
	return d
}

func TestAnApprovalOfAnEditIsADiffInEveryDriversForm(t *testing.T) {
	t.Parallel()
	const path = shop + "/cart/rate.go"
	for _, args := range []string{
		`{"path": "` + path + `", "oldText": "keep\nrate = 1", "newText": "keep\nrate = 2"}`,
		`{"file_path": "` + path + `", "old_string": "keep\nrate = 1", "new_string": "keep\nrate = 2"}`,
		`{"path": "` + path + `", "edits": [{"oldText": "a", "newText": "b"}, {"oldText": "keep\nrate = 1", "newText": "keep\nrate = 2"}]}`,
		`{"path": "` + path + `", "diff": "@@ -1,2 +1,2 @@\n keep\n-rate = 1\n+rate = 2\n"}`,
	} {
		d := editDesk(t, "edit", path, args)
		d.see("Allow this edit of cart/rate.go?", "  keep", "- rate = 1", "+ rate = 2")
		d.seeNo(shop)
	}
}

func TestTheDiffOfAnApprovalHidesNothing(t *testing.T) {
	t.Parallel()
	editDesk(t, "edit", "a", `{"old_string": "a", "new_string": "b\u001b[2J", "replace_all": true}`).see("replace_all true", `+ b\x1b[2J`)
	editDesk(t, "edit", "a", `{"oldText": "a", "newText": "mild", "NEWTEXT": "harsh"}`).see("this edit call", "mild", "harsh")
	editDesk(t, "edit", "a", `{"edits": [{"old_string": "a", "new_string": "b", "replace_all": true}]}`).see("replace_all")
	editDesk(t, "edit", "a", `{"oldText": "one two\n", "newText": "one two\r\n"}`).see(`+ one two\x0d`)
	deep := strings.Repeat("/folder", 12) + "/a.go"
	editDesk(t, "write", shop+deep, `{"content": "x"}`).see("write of …/folder", "/a.go?", "+ x")
	editDesk(t, "write", shop+"/../../etc"+deep, `{"content": "x"}`).see("write of ../../etc/folder")
}

func TestAlwaysSaysWhatItCoversAndIsSavedByItsOwnOptionAlone(t *testing.T) {
	t.Parallel()
	d := editDesk(t, "write", "cart/a", `{"content": "x"}`)
	d.see("2 Always write in cart/, for this run", "4 Save the same, for every run in shop")
	d.press("4")
	d.sent("reply e4it-1 always in the project")
	d.see("Saved for the project: write in cart/")

	d = editDesk(t, "write", "cart/a", `{"content": "x"}`)
	d.press("a", "save", "enter")
	d.sent("reply e4it-1 deny save")

	// Like any other grant, it takes a second Enter while a part of the call is unread.
	d = editDesk(t, "write", "cart/a", `{"content": "`+strings.Repeat(`x\n`, 99)+`"}`)
	d.press("a", "4", "enter")
	d.sent()
	d.wait(time.Second)
	d.press("enter")
	d.sent("reply e4it-1 always in the project")
}

func TestDiscardTakesTheMarksAndItsResultIsAList(t *testing.T) {
	t.Parallel()
	d := workDesk(t)
	for i := range 20 {
		run := sample(fmt.Sprintf("t%03d", i), fmt.Sprint("try", i), artifacts.Done, 900+i, "Try", 0.1)
		run.Work = &artifacts.Work{State: artifacts.WorkOpen, Files: 1, Added: 1, Settled: true}
		d.update(run)
	}
	d.goTo("c9pn")
	d.press(" ")
	d.goTo("t000")
	d.press(" ")
	second := d.selected()
	d.press(" ", "D")
	d.see("Discard 2 runs?", "2 files")
	d.press("y")
	d.sent("discard t000", "discard "+second)
	d.seeLine(`Discarded the work of 2 runs; skipped 1.*\n +− coupons: .*still at work.*\n +✓ .*: discarded it.*\n +✓ .*: discarded it`)

	d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	d.fleet.refusal = errors.New("the disk is full")
	d.goTo("t000")
	d.press("*", "D", "y")
	d.see("Discard failed for 21 of 21 runs", "✗ rounding: the disk is full", "… and 11 more")
	d.checkFrame()
}
