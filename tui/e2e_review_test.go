package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/runtime"
)

func TestThirtyFilesAreReviewedInTwoRounds(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		round := len(request.UserTexts())
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: fmt.Sprintf("Round %d is done.", round)}
		}
		// In the second round the agent heeds one of the two comments.
		files, edit := "*.go", "s/= 1$/= 2/"
		if round == 2 {
			files, edit = "rate07.go", "s/= 2$/= 7/"
		}
		return scripted.Tool("bash", map[string]string{"command": fmt.Sprintf(`for f in %s; do sed '%s' $f > new && mv new $f; done`, files, edit)})
	})
	source := func(file, rate int) string {
		return fmt.Sprintf("package rates\n\n// Far above %02d.\n%sconst rate%02[1]d = %[3]d\n", file, strings.Repeat("\n", 6), rate)
	}
	for file := 1; file <= 30; file++ {
		s.write(fmt.Sprintf("rate%02d.go", file), source(file, 1))
	}
	s.commit()
	opened := filepath.Join(filepath.Dir(s.dir), "opened")
	s.env = s.env.With("OPENED", opened).With("EDITOR", `record() { echo "$@" > "$OPENED"; echo '// By hand.' >> "$2"; }; record`)
	_, err := s.fleet.Launch(t.Context(), runtime.LaunchSpec{
		Agent: "worker", Name: "rates", Task: "Raise the rates", Cwd: s.dir, WorkSpec: runtime.WorkSpec{Worktree: new(true)},
	})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("TO REVIEW", "30 files")

	term.press("dw")
	term.see("file 1 of 30")
	term.seeNo("TO REVIEW")
	term.press("\r")
	term.see("+ const rate01 = 2")
	term.seeNo("Far above 01")
	term.press("+")
	term.see("Far above 01", "10 lines around")
	term.press("-")
	term.seeNo("Far above 01")
	term.press("      ")
	term.see("6 viewed · file 7 of 30")
	term.press("/RATE07 = 2\rcMake it 7\r ")
	term.see("7 viewed", "1 comment")
	term.press("/rate21 = 2\rcMake it 21\r")
	term.see("2 comments")

	s.awaitDraft("Make it 21")
	must(t, term.cmd.Process.Signal(syscall.SIGKILL))
	<-term.exited
	term = s.open(terminalOptions{})
	term.see("TO REVIEW")
	term.press("dw")
	term.see("2 comments", "7 viewed", "✓ M rate07.go")
	term.press("]" + strings.Repeat("]", 7) + strings.Repeat(" ", 23))
	term.see("Every file is viewed", "30 viewed")
	term.press("C")
	s.awaitRequest(func(request scripted.Request) bool {
		return strings.Contains(request.Last().Text, "rate07.go:10\n> const rate07 = 2\nMake it 7\n\nrate21.go:10\n> const rate21 = 2\nMake it 21")
	})

	term.see("changed since viewed", "29 viewed", "S since review")
	term.press("S")
	term.see("- const rate07 = 2", "+ const rate07 = 7", "sent · Make it 7", "not changed since the review", "sent · line 10: Make it 21", "file 1 of 2")
	term.seeNo("rate01.go")
	term.press("\re")
	term.see("+ // By hand.")
	if got, err := os.ReadFile(opened); !strings.HasPrefix(string(got), "+10 /") || !strings.HasSuffix(string(got), "/rate07.go\n") {
		t.Errorf("the editor was given %q (%v), want line 10 of rate07.go", got, err)
	}
	term.press(" S")
	term.see("30 viewed")
	term.press("h")
	term.see("TO REVIEW")
	term.press("A")
	term.see("applied 30 files")
	s.holds("rate07.go", source(7, 7)+"// By hand.\n")
	s.holds("rate30.go", source(30, 2))
}
