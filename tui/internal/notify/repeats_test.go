package notify

import (
	"fmt"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

func TestChildrenThatMeetOneOutageAreAnnouncedOnce(t *testing.T) {
	var repeats Repeats
	now := time.Now()
	child := func(id, root string, code artifacts.ErrorCode) *artifacts.Run {
		return &artifacts.Run{ID: id, Parent: root, Ancestors: []string{root}, State: artifacts.Failed, Error: &artifacts.Error{Code: code}}
	}
	for i := range 200 {
		now = now.Add(time.Minute)
		if got := repeats.Note(child(fmt.Sprint(i), "top", artifacts.CodeProvider), now); got != (i > 0) {
			t.Fatalf("child %d is a repeat: %t", i, got)
		}
	}
	for what, run := range map[string]*artifacts.Run{
		"the first child, once more": child("0", "top", artifacts.CodeProvider),
		"a child of another tree":    child("a", "other", artifacts.CodeProvider),
		"a gate":                     child("b", "top", artifacts.CodeGate),
		"another gate":               child("c", "top", artifacts.CodeGate),
	} {
		if repeats.Note(run, now) {
			t.Errorf("%s was taken for a repeat", what)
		}
	}
	if repeats.Note(child("late", "top", artifacts.CodeProvider), now.Add(artifacts.TroubleLasts)) {
		t.Error("a later outage was taken for a repeat")
	}
}
