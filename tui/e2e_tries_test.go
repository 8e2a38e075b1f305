package tui

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestTriesAreComparedAndOneIsKept(t *testing.T) {
	t.Parallel()
	var price atomic.Int32
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Role == scripted.RoleTool {
			return scripted.Reply{Text: "It is now " + request.Last().Text}
		}
		return scripted.Tool("bash", map[string]string{"command": fmt.Sprintf("echo price=%d | tee price.txt", price.Add(1))})
	})
	s.write("price.txt", "price=0\n")
	s.commit()
	task := runtime.LaunchSpec{Agent: "worker", Name: "raise", Task: "Raise it", Cwd: s.dir}
	_, err := s.fleet.LaunchTries(t.Context(), task, runtime.TriesSpec{Times: 2})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("2 to review", "try 1/2", "try 2/2", "V compare")

	term.press("V")
	term.see("Tries", "It is now price=1", "It is now price=2", "diff of the two")
	term.press("d")
	term.see("against raise-", " price=1", " price=2")
	term.seeNo("price=0")
	term.press("d")
	term.see("- price=0")

	term.press("V")
	term.see("diff of the two")
	term.press("\tO")
	term.see("The other tries are stopped")
	term.press("y")
	term.see("Discarded 1 other, and kept raise-", "1 to review")
	group, err := s.fleet.Tries("raise-1")
	must(t, err)
	if group[0].HasUnappliedWork() == group[1].HasUnappliedWork() || group[0].State != artifacts.Done {
		t.Fatalf("the tries are %+v and %+v", group[0].Work, group[1].Work)
	}
	s.holds("price.txt", "price=0\n")
}

func TestTheTriesUseAWideScreen(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Nothing to do"} })
	s.write("price.txt", "price=0\n")
	s.commit()
	tries, err := s.fleet.LaunchTries(t.Context(), runtime.LaunchSpec{Agent: "worker", Task: "Look", Cwd: s.dir}, runtime.TriesSpec{Times: 3})
	must(t, err)
	runs, err := s.fleet.Wait(t.Context(), runtime.WaitSpec{Refs: []string{tries[0].Run.ID, tries[1].Run.ID, tries[2].Run.ID}, All: true})
	must(t, err)
	d := newDesk(t, 160, 45, deskOptions{fleet: newLiveFleet(s.fleet)})
	d.update(runs.Runs...)
	d.press("V")
	d.seeLine(`try 1/3 +done +✓ try 2/3 +done +✓ try 3/3`)
}
