package tui

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func (s *site) write(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) holds(name, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(filepath.Join(s.dir, name)); string(got) != want {
		s.t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// commit makes the project a repository, with what it holds.
func (s *site) commit() {
	git := exec.Command("/bin/sh", "-c", "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Start")
	git.Dir, git.Env = s.dir, s.env
	if output, err := git.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
}

func TestDiffCommentConflictApplyAndUndo(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		price := []string{"price = 2\n", "price = 3\n", "price = 3 # mine\n"}[len(request.UserTexts())-1]
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: "It is " + price}
		}
		return scripted.Tool("bash", map[string]string{"command": "printf '" + price + "' > price.txt"})
	})
	s.env = s.env.With("SHELL", "/bin/sh")
	s.write("price.txt", "price = 1\n")
	s.commit()
	_, err := s.fleet.Launch(t.Context(), runtime.LaunchSpec{
		Agent: "worker", Name: "raise", Task: "Raise it", Cwd: s.dir, WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: []string{"true"}},
	})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("TO REVIEW", "1 file +1 −1  ✓ gate", "Changed 1 file", "today")

	term.press("d")
	term.see("- price = 1", "+ price = 2")
	term.press("GcMake it 3\r")
	term.see("1 comment")
	term.press("C")
	s.awaitRequest(func(request scripted.Request) bool {
		return strings.Contains(request.Last().Text, "price.txt:1\n> price = 2\nMake it 3")
	})
	term.see("+ price = 3", "It is price = 3", "TO REVIEW")
	s.holds("price.txt", "price = 1\n")

	term.press("!")
	term.seeNo("TO REVIEW")
	term.press("sed s/price/here/ price.txt\n")
	term.see("here = 3")
	s.write("price.txt", "price = 1 # mine\n")
	term.press("exit\n")
	term.see("would conflict with checkout", "M resolve")
	term.press("A")
	term.see("nothing was written")
	term.press("M")
	term.see("It is price = 3 # mine", "TO REVIEW")

	term.press("A")
	term.see("applied 1 file", "U undo")
	term.seeNo("TO REVIEW")
	s.holds("price.txt", "price = 3 # mine\n")
	term.press("U")
	term.see("took back", "TO REVIEW")
	s.holds("price.txt", "price = 1 # mine\n")

	term.press("Fmake it")
	term.see("message")
	term.press("\r")
	term.see("Make it 3", "/make it")
}

func TestAnOpenDashboardFiresAScheduleThatIsAddedElsewhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Swept."} })
	term := s.open(terminalOptions{})
	term.see("No runs yet")
	for name, at := range map[string]string{"later": "+2h", "soon": "+3s"} {
		_, err := s.fleet.AddSchedule(t.Context(), runtime.ScheduleSpec{Name: name, At: at, Launch: &runtime.LaunchSpec{Agent: "scout", Task: "Sweep", Cwd: s.dir}})
		must(t, err)
	}
	term.see("Swept.", "1 done", "next later")
}

// The dashboard reads the limit from the runtime's own words, so this fails if those change.
func TestARealRunAtItsBudgetIsResumedWithTheKeyThatItsAdviceNames(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) > 0 {
			return scripted.Reply{Text: "All is listed."}
		}
		return scripted.Tool("ls", struct{}{})
	})
	_, err := s.fleet.Launch(t.Context(), runtime.LaunchSpec{Agent: "scout", Task: "List it", Cwd: s.dir, Budget: artifacts.Budget{MaxTurns: 1}})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("press r", "r raise the limit")
	term.press("r9\r")
	term.see("The limit is now 9 turns", "All is listed.")
}
