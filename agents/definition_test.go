package agents

import (
	"strings"
	"testing"
)

func TestNotesNameWhatADriverCannotGive(t *testing.T) {
	agent := Definition{Name: "lead", native: "claude", otherTools: []string{"WebFetch", "TodoWrite"}, nested: true, mcp: []string{"docs"}}
	for driver, want := range map[string][]string{
		"builtin": {"lacks: WebFetch, TodoWrite"},
		"claude":  {"lacks: TodoWrite", "cannot launch children on claude", "goes without docs"},
	} {
		notes := agent.Notes(driver)
		if len(notes) != len(want) {
			t.Fatalf("the notes on %s are %q", driver, notes)
		}
		for i, part := range want {
			if !strings.Contains(notes[i], part) {
				t.Errorf("on %s, %q lacks %q", driver, notes[i], part)
			}
		}
	}
}
