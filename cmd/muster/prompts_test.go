package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// answer types a line once the question has come.
func (term *terminal) answer(question, line string) {
	term.await(question)
	if _, err := term.pty.WriteString(line + "\n"); err != nil {
		term.t.Fatal(err)
	}
}

func TestSetupAsksAgainUntilAnAnswerIsUsable(t *testing.T) {
	t.Parallel()
	server, err := listModelsBefore("http://127.0.0.1:1") // No model is called.
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	home := t.TempDir()
	term := startOnTerminal(t, home, "setup")
	term.answer("A local model server", strings.TrimPrefix(server.URL, "http://"))
	term.await("  1  ")
	if strings.Contains(term.written(), "  1  builtin") { // An agent CLI is installed too.
		term.answer("Driver [builtin]:", "")
	}
	term.answer("Model [local/big]:", "local/bgi")
	term.answer(`did you mean "local/big"`, "2")
	term.answer("in a day", "12.5")
	if err := term.wait(); err != nil {
		t.Fatal(err, term.written())
	}
	settings, err := os.ReadFile(filepath.Join(home, ".config", "muster", "config.yaml"))
	if err != nil || !strings.Contains(string(settings), "default: local/qwen3:8b") || !strings.Contains(string(settings), "daily_cost: 12.5") {
		t.Errorf("got %v and:\n%s", err, settings)
	}
}

func TestTrustTakesOnlyAYes(t *testing.T) {
	t.Parallel()
	for answer, trusted := range map[string]bool{"": false, "\x04": false, "y": true} {
		home := t.TempDir()
		term := startOnTerminal(t, home, "trust")
		term.answer("Trust this project? [y/N]", answer)
		err := term.wait()
		marks, _ := os.ReadDir(filepath.Join(home, ".local", "state", "muster", "trusted")) // It is missing without any.
		if (err == nil) != trusted || (len(marks) == 1) != trusted {
			t.Errorf("%q gave %v and %d marks:\n%s", answer, err, len(marks), term.written())
		}
	}
}
