package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/testdata/poll"
)

// No namespace has a date of its own. So these tests leave the clock alone, and change what was written
// before the jump into what the other clock would have written.

func TestCommandsKeepTheirOrderWhenTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	s := newSite(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Done.", Hold: finish} })
	id := s.muster("run", "scout", "the task")
	s.sent("the task")
	runner := s.runner(id)
	s.suspend(runner)
	defer syscall.Kill(runner, syscall.SIGCONT) //nolint:errcheck // A runner that is gone needs none.
	inbox := filepath.Join(s.runDir(id), "inbox")
	awaitCommands := func(count int) (paths []string) {
		poll.Until(s, "the command is in the inbox", func() bool {
			paths, _ = filepath.Glob(filepath.Join(inbox, "*.json")) // The pattern is sound.
			return len(paths) == count
		})
		return paths
	}

	first := s.start("steer", id, "first")
	path := awaitCommands(1)[0]
	_, rest, _ := strings.Cut(filepath.Base(path), ".")
	s.must(os.Rename(path, filepath.Join(inbox, fmt.Sprintf("%020d.%s", time.Now().Add(time.Hour).UnixNano(), rest))))
	second := s.start("steer", id, "second")
	awaitCommands(2)
	s.must(syscall.Kill(runner, syscall.SIGCONT))
	first.exits(0)
	second.exits(0)
	close(finish)
	s.muster("wait", id)
	requests := s.model.Requests()
	if got := requests[len(requests)-1].UserTexts(); !slices.Equal(got, []string{"the task", "first", "second"}) {
		t.Errorf("the model was sent %q", got)
	}
}

func TestARunGoesOnAfterTheClockHasJumped(t *testing.T) {
	t.Parallel()
	// Four years keep a leap day a date.
	for jump, years := range map[string]int{"forwards": -4, "back": 4} {
		t.Run(jump, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, func(request scripted.Request) scripted.Reply {
				switch {
				case len(request.Results()) == 0:
					return bash("echo once >>lines; echo the result")
				case request.Last().Text == "Go on":
					return scripted.Reply{Text: "Finished."}
				}
				return scripted.Reply{Hold: make(chan struct{})}
			})
			id := s.muster("run", "worker", "the task", "--timeout", "1h")
			s.sent("the result")
			s.muster("park", id)
			s.awaitRelease()
			before := *s.get(id).Usage.CostUSD // The first call, and the one that the park has cut.
			s.moveDates(years)

			s.contains(s.muster("list"), id, "parked")
			screen := s.openDashboard()
			screen.see("1 parked")
			s.muster("resume", id, "Go on")
			s.contains(s.muster("wait", id), "Finished.")
			screen.see("1 done", "$0.01 today")
			if worked, lines := s.get(id).Worked, s.read("lines"); worked <= 0 || worked > time.Hour || lines != "once\n" {
				t.Errorf("the run has worked for %v, and its call wrote %q", worked, lines)
			}
			if cost := s.cost(); cost.Today.CostUSD != callCost || cost.LastHourUSD != callCost {
				t.Errorf("today has cost $%v and the last hour $%v, want only the call since the jump", cost.Today.CostUSD, cost.LastHourUSD)
			}
			if kept := s.get(id).Usage.CostUSD; before <= callCost || kept == nil || *kept != before+callCost {
				t.Errorf("the run does not count all three of its calls: %s", s.muster("status", id))
			}
		})
	}
}

// moveDates adds years to every date in the state folder, and in the names of its files.
func (s *site) moveDates(years int) {
	date := regexp.MustCompile(`\b\d{4}-\d\d-\d\d`)
	move := func(text string) string {
		return date.ReplaceAllStringFunc(text, func(day string) string {
			year, _ := strconv.Atoi(day[:4]) // They are digits.
			return strconv.Itoa(year+years) + day[4:]
		})
	}
	s.must(filepath.WalkDir(s.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(filepath.Ext(path), ".json") {
			return err
		}
		text, err := os.ReadFile(path)
		s.must(err)
		s.write(path, move(string(text)))
		return os.Rename(path, filepath.Join(filepath.Dir(path), move(entry.Name())))
	}))
}
