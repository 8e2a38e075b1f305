package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/testdata/vterm"
)

var pictures = flag.Bool("pictures", false, "take the pictures in docs/ anew")

// demoScreen is the demo, played with the keys that the guide names.
type demoScreen struct {
	*vterm.Terminal
	t *testing.T
}

func openDemo(t *testing.T, columns, rows uint16) demoScreen {
	t.Parallel()
	command := exec.Command("muster", "demo")
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8"}
	return demoScreen{vterm.StartSized(t, command, columns, rows), t}
}

// step presses keys, and waits for all the texts to be on screen together.
func (d demoScreen) step(keys string, texts ...string) {
	d.t.Helper()
	d.Press(keys)
	d.Until(strings.Join(texts, ", "), func() bool {
		screen := d.Screen()
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

func (d demoScreen) save(name string) {
	d.t.Helper()
	if err := os.WriteFile(filepath.Join(top, "docs", name+".svg"), []byte(d.SVG()), 0o644); err != nil {
		d.t.Fatal(err)
	}
}

func TestTakeTheManualsPictures(t *testing.T) {
	if !*pictures {
		t.Skip("make pictures runs this")
	}
	const question = "Should the cache live in memory"
	t.Run("fleet", func(t *testing.T) {
		d := openDemo(t, 132, 42)
		d.step("", "3 need you", "would conflict with matcha", "Refunds need a session", "test/run.sh discount", question)
		d.save("dashboard")
	})
	t.Run("day", func(t *testing.T) {
		d := openDemo(t, 110, 26)
		d.step("", "3 need you", question)
		d.step("n", "Launch an agent or a workflow")
		d.step("\r", "Launch worker")
		d.step("Add a test for an empty cart", "an empty cart", "Worktree")
		d.save("guide-launch")
		d.step("\x1b", "? help")

		d.step("i", "Own answer", "1 of 2")
		d.step("\t", "2 of 2", "git push")
		d.save("guide-answer")
		d.step("\x1b", "? help")

		d.step("/gifts\r", "/gifts", "2/3")
		d.step("z", "DECISIONS", "balance  Look")
		d.save("guide-mission")
		d.step("\x1b", "NEEDS YOU")

		d.step("/refunds\r", "TO REVIEW 1", "✓ gate")
		d.step("d", "refund_order")
		d.step("\rjjjjjjc", "Comment on shop.sh:10")
		d.step("Say why refunds need a session\r", "C send comments")
		d.save("guide-review")

		d.step("C", "WORKING 1")
		d.step("", "TO REVIEW 1", "From review")
		d.step("L", "Land refunds")
		d.save("guide-land")
	})
	t.Run("phone", func(t *testing.T) {
		d := openDemo(t, 46, 24)
		d.step("", "◆ 3", "Allow bash")
		d.step("i", "Own answer", "1 of 2", "Waiting for your reply")
		d.save("guide-phone")
	})
}
