package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"scout", "planner", "reviewer", "worker", "ls", "größe"}
	for word, want := range map[string]string{
		"scuot": "scout", "wroker": "worker", "Worker": "worker", "planer": "planner", "review": "reviewer",
		"plan": "planner", "workers-all": "worker", "grösse": "größe",
		"": "", "x": "", "zebra": "", strings.Repeat("scout", 100): "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}

func TestHintIsEmptyWithNothingNear(t *testing.T) {
	if got := Hint("scot", []string{"scout"}); got != `; did you mean "scout"?` {
		t.Errorf("got %q", got)
	}
	if got := Hint("zebra", []string{"scout"}); got != "" {
		t.Errorf("got %q", got)
	}
}
