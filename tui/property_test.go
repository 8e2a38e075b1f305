package tui

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/theme"
)

var styleSequence = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// checkFrame holds the frame to its size, and to text and styles alone.
func (d *desk) checkFrame() {
	d.t.Helper()
	bare := styleSequence.ReplaceAllString(d.m.View(), "")
	lines := strings.Split(bare, "\n")
	if len(lines) != d.m.height {
		d.t.Fatalf("%d lines, want %d:\n%s", len(lines), d.m.height, bare)
	}
	for y, line := range lines {
		if cells.Width(line) != d.m.width || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e") {
			d.t.Fatalf("line %d has %d cells, want %d of plain text: %q\n%s", y, cells.Width(line), d.m.width, line, bare)
		}
	}
	if d.m.dialog != nil {
		return
	}
	for _, a := range []area{d.m.screen.list, d.m.screen.run} {
		for _, line := range lines[a.y : a.y+a.height] {
			if edge := cellAt(line, a.x+a.width-1); !slices.Contains([]string{"│", "╮", "╯", "|", "+"}, edge) {
				d.t.Fatalf("the border is broken by %q in %q:\n%s", edge, line, bare)
			}
		}
	}
}

func cellAt(line string, x int) string {
	for line != "" {
		char, width := cells.Next(line)
		if x == 0 && width > 0 {
			return char
		}
		line, x = line[len(char):], x-width
	}
	return ""
}

const wide = "価格を調べる 👩‍👩‍👧‍👦 e\u0301\u0301 1️⃣ 🇯🇵\tタブ"

var awkward = []string{
	wide, "\u0301starts with a mark", "\ufe0f\u200d", "ends joined 👩\u200d", "\x1b]0;title\a\x1b[2J\x1b[31mred", "a\rb\bc\x00\u009b\u202eright",
	"\xff\xfe", "", "\n\n", strings.Repeat("long-", 80), "# Head\n\n- a\n  - b\n\n```go\nx := `価`\n```\n\n| a | 価 |\n|-|-|\n| 1 | 2 |\n\n> &#27;[2J", "Why?\nHow?",
}

// withText puts the text in every field of a run and of its log.
func (d *desk) withText(id, text string, kind artifacts.RequestKind) {
	call := &artifacts.ToolCall{ID: "c", Name: text, Subject: text, Args: text}
	run := asking(sample(id, text, artifacts.Running, 500, text, 1), 900, artifacts.Request{Kind: kind, Message: text, Options: []string{text, text}, Call: call})
	if kind == artifacts.Approval {
		args, _ := json.Marshal(map[string]string{"oldText": "a " + text, "newText": "b " + text, text: text})
		request := &run.Requests[0]
		request.Covers, request.Project, request.Call = text, text, &artifacts.ToolCall{Name: "edit", Subject: text, Args: string(args)}
	}
	run.Agent, run.Driver, run.Model, run.Activity, run.Cwd = text, text, text, text, "/"+cells.Head(text, 100)
	run.Steers = []artifacts.SteerStatus{{Text: text, State: artifacts.ReceiptQueued}}
	run.Work = &artifacts.Work{State: artifacts.WorkOpen, Files: 2, Added: len(text), Gate: &artifacts.Gate{Command: text, Outcome: text}}
	file := runtime.FileDiff{Path: text, Summary: text, Hunks: []runtime.Hunk{hunkOf(99, "+"+text, "-"+text), {Header: text}}}
	d.fleet.diffs[id] = runtime.Diff{Version: cells.Head(text, 99), Files: []runtime.FileDiff{file, file}}
	d.fleet.overlaps = map[string][]runtime.Overlap{id: {{Files: []string{text}, Conflicts: []string{text}}}}
	d.fleet.cost = sampleCost()
	d.fleet.cost.Projects[0].Name, d.fleet.cost.Models[0].Name = text, text
	d.schedule(text, d.now.Add(time.Hour))
	d.update(run)
	d.log(id,
		artifacts.Event{Launch: &artifacts.Launch{Task: text}}, said(text), artifacts.Event{ToolStart: call},
		artifacts.Event{ToolEnd: &artifacts.ToolResult{Call: "c", Output: text, Note: text, Failed: true}},
		artifacts.Event{ToolEnd: &artifacts.ToolResult{Call: "e", Name: "edit", Diff: "+" + text}},
		artifacts.Event{Notice: &artifacts.Notice{Text: text}}, artifacts.Event{Delta: &artifacts.Delta{Text: text}})
}

func TestWideCharactersFitAtEveryWidth(t *testing.T) {
	t.Parallel()
	for _, keys := range [][]string{nil, {"enter", "o"}, {"a", wide}, {"d", "G", "k", "c", wide}, {"d", "w", `\`, "/", "価", "enter"}} {
		d := newDesk(t, 120, 24, deskOptions{theme: theme.Options{Depth: theme.TrueColor}})
		d.withText("w2de", wide+" "+wide, artifacts.Decision)
		d.press(keys...)
		for width := 40; width <= 120; width++ {
			d.send(tea.WindowSizeMsg{Width: width, Height: 24})
			d.checkFrame()
			if screen := d.screen(); strings.Count(screen, "👩‍👩‍👧‍👦")*2 != strings.Count(screen, "👩") || strings.Count(screen, "🇯") != strings.Count(screen, "🇵") {
				t.Fatalf("a character is cut in half at width %d:\n%s", width, screen)
			}
		}
	}
}

func TestAHugeLineInEveryFieldStillDraws(t *testing.T) {
	poll.TakesLong(t)
	t.Parallel()
	d := newDesk(t, 300, 80, deskOptions{})
	d.withText("h2ge", strings.Repeat("0123456789", 1<<20), artifacts.Decision)
	d.see("too long to draw")
	for _, key := range []string{"tab", "tab", "tab", "$", "esc", "a", "esc", "R"} {
		d.press(key)
		d.checkFrame()
	}
}

// session is a user who presses anything, beside a fleet that does anything.
type session struct {
	*desk
	random *rand.Rand
	// meant holds the runs that the user could take a command to be for: those selected or marked
	// when the open dialog was asked for.
	meant []string
	// reading is the request that the inbox shows. chosen says that the user has typed or moved since it came
	// up, and replied is when the inbox last sent an answer and went on.
	reading string
	chosen  bool
	replied time.Time
}

// checkReply holds an answer from the inbox to the request on screen, and to a choice that was made for it.
func (s *session) checkReply(command string, msg tea.Msg) {
	_, clicked := msg.(tea.MouseMsg)
	words := strings.Fields(command)
	switch {
	case words[1] != s.reading:
		s.t.Fatalf("sent %q while %s was being read", command, s.reading)
	case s.now.Sub(s.replied) < 500*time.Millisecond:
		s.t.Fatalf("sent %q only %v after the answer before it", command, s.now.Sub(s.replied))
	case !clicked && msg.(tea.KeyMsg).Type != tea.KeyEnter:
		s.t.Fatalf("%v sent %q, where only Enter or a click may", msg, command)
	case !clicked && !s.chosen && (words[2] == artifacts.Allow || words[2] == artifacts.Always):
		s.t.Fatalf("Enter alone sent %q", command)
	}
	s.replied = s.now
}

func (s *session) noteReading(msg tea.Msg) {
	key, isKey := msg.(tea.KeyMsg)
	s.chosen = s.chosen || !isKey || key.Type != tea.KeyEnter
	if s.m.dialog != s.m.inbox {
		s.reading, s.replied = "", time.Time{}
	} else if s.reading != s.m.inbox.Request() {
		s.reading, s.chosen = s.m.inbox.Request(), false
	}
}

func (s *session) noteMeant() {
	if s.m.dialog != nil {
		return
	}
	s.meant = []string{s.selected()}
	for _, run := range s.m.roster.Marked() {
		s.meant = append(s.meant, run.ID)
	}
}

func (s *session) input(msg tea.Msg) {
	s.noteMeant()
	onScreen, inInbox := s.m.roster.Subject(), s.m.dialog == s.m.inbox
	if s.m.dialog != nil && s.m.dialog.Hints()[0].Label == "run" {
		// The help acts on what is selected when its action is picked.
		s.meant = append(s.meant, s.selected())
	}
	s.send(msg)
	for _, command := range s.fleet.sent {
		words := strings.Fields(command)
		switch {
		case words[0] != "reply" && slices.Contains(s.meant, words[1]):
		case words[0] == "reply" && inInbox:
			s.checkReply(command, msg)
		case words[0] == "reply" && onScreen.Requests[0].ID == words[1]:
		default:
			s.t.Fatalf("sent %q, but the user meant one of %q", command, s.meant)
		}
	}
	s.fleet.sent = nil
	s.noteReading(msg)
}

func pick[T any](s *session, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *session) fleetActs() {
	run, text := pick(s, slices.Concat(sampleRuns(), sampleWork(), sampleWork())...), pick(s, awkward...)
	switch s.random.IntN(5) {
	case 0:
		s.send(runtime.Update{Gone: []string{run.ID}})
	case 1:
		s.withText(run.ID, text, pick(s, artifacts.Decision, artifacts.Approval, artifacts.Interview))
	case 2:
		s.update(run)
		s.log(run.ID, artifacts.Event{Delta: &artifacts.Delta{Text: text}}, said(text))
	default:
		run.State = pick(s, artifacts.Running, artifacts.Parked, artifacts.Lost, artifacts.Done, artifacts.Stopped, artifacts.Unreadable)
		run.Attention, run.Requests, run.Changed, run.Error = "", nil, s.now, &artifacts.Error{Message: text}
		s.update(run)
	}
}

var sessions = flag.Int("sessions", 8, "how many random sessions to run; each is seeded by its number")

func TestRandomSessionsKeepTheFrameAndTheTarget(t *testing.T) {
	t.Parallel()
	names := append(strings.Fields("j k j k g G pgup pgdown enter enter enter enter esc esc esc tab shift+tab up down left right "+
		"backspace ctrl+j ctrl+w ctrl+r ctrl+_ n N a i s S W p r t f x y R * / b . z o [ ] J K ? 1 2 3 Y e d d c c C A M D U m $ F X Z _ u w w + - { } \\"), " ")
	for seed := range *sessions {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			look := theme.Options{Depth: theme.Depth(seed % 4), ASCII: seed%5 == 4}
			s := &session{desk: newDesk(t, 120, 30, deskOptions{theme: look}), random: rand.New(rand.NewPCG(uint64(seed), 0))}
			s.fill()
			s.fillWork()
			if seed%2 == 1 {
				s.goTo("w4rk")
				s.press("d", "c", "A comment", "enter")
			}
			for range 100 {
				switch s.random.IntN(16) {
				case 0:
					width, height := pick(s, 40, 80, 100, 28+s.random.IntN(273)), pick(s, 10, 24, 7+s.random.IntN(74))
					s.send(tea.WindowSizeMsg{Width: width, Height: height})
				case 1, 2:
					s.fleetActs()
				case 3:
					s.input(tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune(pick(s, awkward...))})
				case 4:
					button := pick(s, tea.MouseButtonLeft, tea.MouseButtonWheelUp, tea.MouseButtonWheelDown)
					s.input(tea.MouseMsg{Button: button, X: s.random.IntN(s.m.width), Y: s.random.IntN(s.m.height)})
				default:
					s.now = s.now.Add(300 * time.Millisecond)
					s.input(keyOf(pick(s, names...)))
				}
				s.checkFrame()
			}
		})
	}
}

func TestRandomKeysInTheInboxAnswerOnlyWhatIsBeingRead(t *testing.T) {
	t.Parallel()
	names := append(strings.Fields("enter enter enter 1 2 3 4 up down tab backspace x"), " ")
	for seed := range 2 * *sessions {
		s := &session{desk: busyDesk(t, 120, 30), random: rand.New(rand.NewPCG(uint64(seed), 1))}
		for range 30 {
			s.now = s.now.Add(pick(s, 20*time.Millisecond, 700*time.Millisecond))
			if s.m.dialog == nil {
				s.input(keyOf("i"))
			}
			s.input(keyOf(pick(s, names...)))
		}
	}
}
